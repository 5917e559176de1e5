/* Sorting ops into runs, to leave out those of the warm-up: the runs that began first.
 *
 * A run's event comes after its ops, and runs on several threads overlap. So while a thread's run
 * could still be a warm-up, its samples wait in a table of their own. */
#ifndef XT_ORT_RUNS_H
#define XT_ORT_RUNS_H

#include "importers/onnxruntime/keys.h"

/* How many runs can overtake one that began before them and still be told from the warm-up. */
#define XT_ORT_MAX_HELD_RUNS 64

typedef struct xt_ort_held_run {
    xt_ort_span span;
    xt_table samples;
} xt_ort_held_run;

/* Set `warmup`, and leave the rest zero. */
typedef struct xt_ort_runs {
    uint64_t warmup;
    uint64_t ended;
    xt_table kept;

    struct xt_ort_thread *threads;
    uint64_t dropped;                               /* warm-up runs that are no longer held */
    xt_ort_held_run held[XT_ORT_MAX_HELD_RUNS + 1]; /* the warm-up so far, by start */
    size_t held_count;
} xt_ort_runs;

/* `device_ns` is negative for an op whose time is its span. A sample that is sure to be kept goes
 * to the key's batch. */
exectime_status *xt_ort_runs_add_op(xt_ort_runs *runs, xt_ort_key *key, const xt_ort_span *span,
                                    int64_t device_ns);

exectime_status *xt_ort_runs_end_run(xt_ort_runs *runs, const xt_ort_span *span);

/* Completes `kept`. With `or_warmup`, that is the warm-up if there was nothing else. */
exectime_status *xt_ort_runs_finish(xt_ort_runs *runs, bool or_warmup);

void xt_ort_runs_release(xt_ort_runs *runs);

#endif
