/* Runs. One is used again once it has ended and its device ops have all been settled. */
#ifndef XT_RUNS_H
#define XT_RUNS_H

#include "libprofiler/base/fork.h"
#include "libprofiler/base/ticks.h"

/* Bounds what a program that never ends its runs can cost. */
#define XT_MAX_OPEN_RUNS 131072

typedef struct xt_run {
    struct xt_tracker *tracker;
    _Atomic(struct xt_lane *) lanes; /* only ever prepended to, so a search needs no lock */
    uint64_t number;                 /* from 1 */
    xt_moment began;
    atomic_bool is_cancelled;
    atomic_bool is_partial; /* it adds to entries alone: ops warm up, or are the parent's */
    atomic_bool is_body;    /* of an op of another run, as far as is known yet */
    atomic_bool clock_ran_backwards;
    _Atomic uint64_t devices;          /* of the ops that have been looked at so far */
    const struct xt_op_name *first_op; /* set under the lanes' lock */
    const struct xt_span *outer_op;    /* the op that it began in, which may have ended since */
    const struct xt_op_name *outer_first_op;
    atomic_size_t holds;
    struct xt_run *next_spare;
    struct xt_run *next_made;
} xt_run;

typedef struct xt_runs {
    size_t run_size; /* of a struct that begins with an xt_run */
    xt_lock lock;    /* guards the rest */
    uint64_t begun_count;
    atomic_size_t open_count; /* also read, and lowered, without the lock */
    xt_run *spare;
    xt_run *made;
} xt_runs;

void xt_runs_init(xt_runs *runs, size_t run_size);
void xt_runs_release(xt_runs *runs);

/* A run with one hold, or NULL without memory. What follows its xt_run is zero if it is new, and
 * otherwise as it was left. */
xt_run *xt_runs_begin(xt_runs *runs, struct xt_tracker *tracker);

static inline void xt_run_hold(xt_run *run)
{
    atomic_fetch_add_explicit(&run->holds, 1, memory_order_relaxed);
}

void xt_run_let_go(xt_runs *runs, xt_run *run, size_t holds);

#endif
