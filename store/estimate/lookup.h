/* Finding the series that answers a query, or NULL if none does. Needs the store's lock. */
#ifndef XT_LOOKUP_H
#define XT_LOOKUP_H

#include "store/store.h"

exectime_status *xt_lookup_op(exectime_store *store, const char *backend, const exectime_op *op,
                              xt_series **series);
/* Any op that was measured on the backend's device. */
exectime_status *xt_lookup_any_op(exectime_store *store, const char *backend, xt_series **series);
exectime_status *xt_lookup_transfer(exectime_store *store, const char *from, const char *to,
                                    bool quantized, xt_series **series);

#endif
