/* A plan with its executor, and the times that it took. */
#ifndef RUN_TRIAL_H
#define RUN_TRIAL_H

#include "session.h"

/* The plan over all backends, and then each backend alone. */
enum { MAX_TRIALS = 1 + PLACE_COUNT };

struct trial {
    const char *name;
    exectime_plan *plan;
    struct executor *executor;
    double *times_ns; /* one for each of the settings' runs */
};

/* Plans over the backends in `uses`, and runs the plan once as its sites' warm-up. Free a trial
 * after a failure too. */
exectime_status *trial_new(struct session *session, const bool uses[PLACE_COUNT], bool profiling,
                           exectime_observer *observer, struct trial *trial);
exectime_status *trials_new(struct session *session, exectime_observer *observer,
                            struct trial trials[MAX_TRIALS], size_t *count);
void trials_free(struct trial *trials, size_t count);

/* Times each trial `runs` times, taking turns. Each time is the mean of `cycle` inferences. */
exectime_status *trials_time(const char *activity, struct trial *trials, size_t count, size_t runs,
                             size_t cycle);

double trial_median_ns(struct trial *trial, size_t runs);

#endif
