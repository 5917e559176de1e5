/* What estimates derive from a series: made when first asked for, and kept up to date from then
 * on. Needs the store's lock. */
#ifndef XT_SERIES_CACHE_H
#define XT_SERIES_CACHE_H

#include "store/estimate/cost_law.h"
#include "store/estimate/landmarks.h"
#include "store/estimate/shape_index.h"
#include "store/estimate/size_index.h"

typedef struct xt_device_law {
    xt_cost_law law;        /* of self times */
    const xt_series *first; /* of the device's ops, which their caches link */
} xt_device_law;

typedef struct xt_series_cache {
    xt_series_watcher watcher;
    xt_size_index size_index; /* empty until it is asked for */
    xt_shape_index shape_index;
    xt_landmarks landmarks;
    /* These two hold while the store's count of changes is the same. */
    xt_device_law device_law;
    const xt_series *next_on_device;
    uint_fast64_t store_changes;
} xt_series_cache;

exectime_status *xt_series_cache_of(xt_series *series, xt_series_cache **cache);

/* These two bring their index up to date. */
exectime_status *xt_series_size_index(xt_series *series, xt_size_index **index);
exectime_status *xt_series_shape_index(xt_series *series, const xt_shape_index **index);

#endif
