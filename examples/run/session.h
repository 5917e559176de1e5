/* What one use of the program asks for, and what it holds open. */
#ifndef RUN_SESSION_H
#define RUN_SESSION_H

#include "executor.h"

#include <exectime/profiler.h>

#define FLUSH_TIMEOUT_NS INT64_C(10000000000)

struct settings {
    const char *model, *store, *device, *trace, *inputs, *outputs;
    bool uses[PLACE_COUNT];
    exectime_executor executor;
    size_t runs, sample_every;
};

struct session {
    struct settings settings;
    struct machine machine;
    exectime_store *store;
    exectime_profiler *profiler;
};

/* Measures every op on every backend, and every transfer in both directions. */
exectime_status *profile(struct session *session);

/* Shows the observer a few runs of the plan and of each backend alone, as they really run. */
exectime_status *observe_plans(struct session *session, exectime_observer *observer);

/* Prints predicted beside measured time, for the plan and for each backend alone. */
exectime_status *compare(struct session *session);

#endif
