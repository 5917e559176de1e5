/* The profile observer: it times ops with their backends' timers, and adds them to a store as
 * entries, and as the runs and layers of one workload. */
#ifndef EXECTIME_PROFILER_H
#define EXECTIME_PROFILER_H

#include <exectime/observer.h>
#include <exectime/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may call a profiler, and several at once. A forked child stores only the ops that
 * begin after the fork: those that were open or pending are left to its parent. */
typedef struct exectime_profiler exectime_profiler;

typedef struct exectime_profiler_options {
    size_t struct_size;
    /* Leaves out the first N timed runs that reach each site. Unprepared ops with one backend, name
     * and label count as one site, whatever their sizes. A run in which any op warms up is left out
     * of the workload's latency and layers. Both 0 and EXECTIME_NO_WARMUP leave out none. */
    uint64_t warmup_runs;
    uint64_t sample_every; /* times the first of every N runs, and counts the rest; 0 means 1 */
    uint64_t max_pending;  /* unfinished samples kept before some are dropped; 0 means 16,384 */
    /* Counts runs but keeps no latency, for those that end before their device does. Time them
     * yourself, and give that to exectime_store_record_run with the backends that they used. */
    bool without_latency;
    /* The name of the model, which is copied; NULL for the unnamed workload. Use one profiler for
     * each model. A run's devices are those that its ops used. */
    const char *workload;
    /* Past this many different sizes and shapes, a new one loses its shape and has its size rounded
     * down by at most 1.6%. Counts and totals stay exact. 0 means 32,768. */
    size_t max_shapes;
    /* Any text that tells this model from others, such as a hash of its graph; may be NULL. If the
     * workload's name is another model's on these devices, it becomes "NAME #1a2b3c4d". */
    const char *model;
} exectime_profiler_options;

/* Totals since the profiler was made, over the runs that have ended. */
typedef struct exectime_profiler_counts {
    size_t struct_size;
    uint64_t recorded;
    uint64_t pending;   /* waiting for a device */
    uint64_t dropped;   /* past max_pending, or for lack of memory or of a timer */
    uint64_t untrusted; /* a failed command, a clock that ran backwards, ops ended out of order */
    uint64_t folded_shapes; /* of those recorded, the samples whose shape was past max_shapes */
    uint64_t folded_labels; /* and those whose label was past the cap of 131,072 layers */
    uint64_t open_runs;     /* timed runs that have begun, and are neither ended nor cancelled */
} exectime_profiler_counts;

/* The store must outlive the profiler. Preparing a site registers its devices with the store. */
EXECTIME_API exectime_status *exectime_profiler_new(exectime_store *store,
                                                    const exectime_profiler_options *options,
                                                    exectime_profiler **profiler);

/* Once all runs have ended. Stores what has finished and abandons the rest, without waiting. */
EXECTIME_API void exectime_profiler_free(exectime_profiler *profiler);

/* The observer to give to an executor. It belongs to the profiler. */
EXECTIME_API exectime_observer *exectime_profiler_observer(exectime_profiler *profiler);

/* Takes effect from the next run that begins. A new profiler is enabled. */
EXECTIME_API void exectime_profiler_set_enabled(exectime_profiler *profiler, bool enabled);

/* Waits until the samples of the runs that have ended are in the store. Returns
 * EXECTIME_ERROR_TIMEOUT if some are unfinished (they stay pending), and otherwise
 * EXECTIME_ERROR_TIMER, with the first cause, if any were dropped or untrusted since that was last
 * reported. The good samples are in the store either way. A negative timeout is refused with
 * EXECTIME_ERROR_ARGUMENT; INT64_MAX waits without limit. */
EXECTIME_API exectime_status *exectime_profiler_flush(exectime_profiler *profiler,
                                                      int64_t timeout_ns);

/* Set counts->struct_size first. */
EXECTIME_API exectime_status *exectime_profiler_get_counts(exectime_profiler *profiler,
                                                           exectime_profiler_counts *counts);

#ifdef __cplusplus
}
#endif

#endif
