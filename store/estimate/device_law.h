/* What all of a device's ops show together: its fixed overhead, bandwidth and peak rate. */
#ifndef XT_DEVICE_LAW_H
#define XT_DEVICE_LAW_H

#include "store/estimate/series_cache.h"
#include "store/store.h"

/* Of the device that has this op. It is kept until the store changes. Needs the store's lock. */
exectime_status *xt_device_law_of(exectime_store *store, xt_series *series,
                                  const xt_device_law **law);

/* An op that mostly holds others shows nothing of the device, nor does one with no size. */
bool xt_shows_the_device(const xt_shape_point *point);

#endif
