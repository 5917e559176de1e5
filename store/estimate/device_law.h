#ifndef XT_DEVICE_LAW_H
#define XT_DEVICE_LAW_H

#include "store/store.h"

#include <exectime/estimate.h>

exectime_status *xt_guess(exectime_store *store, const char *backend, const exectime_op *op,
                          exectime_estimate *estimate);

#endif
