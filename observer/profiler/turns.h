/* Which runs are timed, and which of those count as runs. One that begins and ends inside an op, on
 * that op's thread, is the op's body: it is timed if the op is, and is no run of its own. */
#ifndef XT_TURNS_H
#define XT_TURNS_H

#include "observer/spans/tracker.h"

/* All zero times every run. */
typedef struct xt_turns {
    uint64_t every;
    atomic_uint_fast64_t run_count;
    /* A skipped run's bodies look like runs, and must not use up turns. So each timed body adds
     * every - 1 to this, and that many later runs are skipped without counting. Below zero, the
     * next run is timed out of turn. */
    _Atomic int64_t skips_owed;
} xt_turns;

/* NULL if it is not to be timed, or there is no run to be had. */
xt_run *xt_turns_begin_run(xt_turns *turns, xt_tracker *tracker);

static inline uint64_t xt_turns_skipped(xt_turns *turns)
{
    uint64_t runs = turns->run_count;
    return runs ? runs - 1 - (runs - 1) / turns->every : 0;
}

/* Once its ops are closed. Settles whether it was a body. */
void xt_turns_end_run(xt_turns *turns, xt_run *run);

#endif
