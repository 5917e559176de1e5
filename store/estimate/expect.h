/* Queries by name, with the choices that predictions need. */
#ifndef XT_EXPECT_H
#define XT_EXPECT_H

#include <exectime/estimate.h>

typedef struct xt_asking {
    bool guess;     /* for an op that never ran there */
    bool self_time; /* ns, its range and recent_ns leave out the ops nested in this one */
} xt_asking;

exectime_status *xt_store_expect(exectime_store *store, const char *backend, const exectime_op *op,
                                 xt_asking how, exectime_estimate *estimate);

#endif
