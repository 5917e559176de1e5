#include "trial.h"

#include "errors.h"
#include "tools/cli/cli.h"

#include <stdlib.h>
#include <time.h>

enum { RUNS_PER_TURN = 5 };

exectime_status *trial_new(struct session *session, const bool uses[PLACE_COUNT], bool profiling,
                           exectime_observer *observer, struct trial *trial)
{
    const char *backends[PLACE_COUNT];
    exectime_plan_options options = EXECTIME_STRUCT(
        exectime_plan_options, .backends = backends, .executor = session->settings.executor,
        .profiling = profiling, .host = backend_ids[HOST]);
    for (int place = HOST; place < PLACE_COUNT; place++)
        if (uses[place])
            backends[options.backend_count++] = backend_ids[place];
    *trial = (struct trial){.name = options.backend_count > 1 ? "plan" : backends[0]};
    TRY(exectime_plan_new(session->store, session->machine.model->graph, &options, &trial->plan));
    if (!(trial->times_ns = calloc(session->settings.runs, sizeof *trial->times_ns)))
        return NO_MEMORY();
    TRY(executor_new(&session->machine, trial->plan, options.executor, observer, &trial->executor));
    if (observer == exectime_profiler_observer(session->profiler))
        executor_hold_queues(trial->executor);
    return executor_run(trial->executor, true);
}

exectime_status *trials_new(struct session *session, exectime_observer *observer,
                            struct trial trials[MAX_TRIALS], size_t *count)
{
    const bool *uses = session->settings.uses;
    *count = 1;
    TRY(trial_new(session, uses, false, observer, &trials[0]));
    for (int place = HOST; place < PLACE_COUNT && uses[HOST] && uses[OPENCL]; place++) {
        bool alone[PLACE_COUNT] = {place == HOST, place == OPENCL};
        exectime_status *status = trial_new(session, alone, false, observer, &trials[(*count)++]);
        /* The store may say that this backend cannot run one of the ops. */
        if (exectime_status_code(status) != EXECTIME_ERROR_UNSUPPORTED || trials[*count - 1].plan) {
            TRY(status);
        } else {
            exectime_status_free(status);
            --*count;
        }
    }
    return NULL;
}

void trials_free(struct trial *trials, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        executor_free(trials[i].executor);
        exectime_plan_free(trials[i].plan);
        free(trials[i].times_ns);
    }
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static exectime_status *take_turn(struct trial *trial, size_t first, size_t end, size_t cycle)
{
    /* The turn before has left caches cold and this plan's threads asleep. */
    TRY(executor_run(trial->executor, false));
    for (size_t run = first; run < end; run++) {
        double start = now_ns();
        for (size_t i = 0; i < cycle; i++)
            TRY(executor_run(trial->executor, true));
        trial->times_ns[run] = (now_ns() - start) / (double)cycle;
    }
    return NULL;
}

exectime_status *trials_time(const char *activity, struct trial *trials, size_t count, size_t runs,
                             size_t cycle)
{
    size_t length = cycle > 1 ? 1 : RUNS_PER_TURN;
    for (size_t first = 0; first < runs; first += length) {
        cli_progress("%s: %zu of %zu", activity, first + 1, runs);
        /* The order rotates, so that no trial always follows the same other one. */
        for (size_t i = 0; i < count; i++)
            TRY(take_turn(&trials[(i + first / length) % count], first,
                          first + length < runs ? first + length : runs, cycle));
    }
    cli_progress_end();
    return NULL;
}

static int compare_times(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double trial_median_ns(struct trial *trial, size_t runs)
{
    qsort(trial->times_ns, runs, sizeof *trial->times_ns, compare_times);
    return trial->times_ns[(runs - 1) / 2];
}
