/* Queries by name, with the choices that predictions need. */
#ifndef XT_EXPECT_H
#define XT_EXPECT_H

#include "store/estimate/times.h"

exectime_status *xt_store_expect(exectime_store *store, const char *backend, const exectime_op *op,
                                 xt_asking how, exectime_estimate *estimate);

#endif
