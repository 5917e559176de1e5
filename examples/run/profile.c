#include "errors.h"
#include "tools/cli/cli.h"
#include "trial.h"

enum { EXPLORING_RUNS = 3, TRACED_RUNS = 3 };

static exectime_status *compile_kernels(struct machine *machine)
{
    const char *activity = "compiling OpenCL kernels (slow only the first time)";
    struct device *device = machine->devices[OPENCL];
    size_t count = machine->model->node_count;
    for (size_t node = 0; node < count; node++) {
        cli_progress("%s: %zu of %zu", activity, node + 1, count);
        TRY(compute_node(machine, node, OPENCL));
        TRY(device->finish(device));
    }
    cli_progress_end();
    return NULL;
}

/* Some lost samples are no reason to give up the rest. */
static exectime_status *keep_samples(struct session *session)
{
    exectime_status *status = exectime_profiler_flush(session->profiler, FLUSH_TIMEOUT_NS);
    if (exectime_status_code(status) != EXECTIME_ERROR_TIMER)
        TRY(status);
    if (status)
        cli_warn("%s", exectime_status_message(status));
    exectime_status_free(status);
    return exectime_store_save(session->store);
}

/* One round of the profiling mode. Lowers *unmeasured, or sets it to 0 when nothing is to gain. */
static exectime_status *explore(struct session *session, struct trial *trial, size_t *unmeasured)
{
    TRY(trial_new(session, session->settings.uses, true,
                  exectime_profiler_observer(session->profiler), trial));
    const exectime_plan_summary *summary = exectime_plan_get_summary(trial->plan);
    size_t left = summary->unmeasured_ops + summary->unmeasured_transfers;
    if (left >= *unmeasured)
        cli_warn("%zu ops and transfers could not be measured", left);
    if ((*unmeasured = left < *unmeasured ? left : 0) == 0)
        return NULL;
    char activity[128];
    snprintf(activity, sizeof activity, "profiling (%zu ops and %zu transfers unmeasured)",
             summary->unmeasured_ops, summary->unmeasured_transfers);
    size_t runs = session->settings.runs;
    TRY(trials_time(activity, trial, 1, runs < EXPLORING_RUNS ? runs : EXPLORING_RUNS, 1));
    return keep_samples(session);
}

static exectime_status *run_plans(struct session *session, exectime_observer *observer,
                                  const char *activity, size_t runs)
{
    struct trial trials[MAX_TRIALS];
    size_t count;
    exectime_status *status = trials_new(session, observer, trials, &count);
    if (!status)
        status = trials_time(activity, trials, count, runs, 1);
    trials_free(trials, count);
    return status;
}

exectime_status *observe_plans(struct session *session, exectime_observer *observer)
{
    size_t runs = session->settings.runs;
    return run_plans(session, observer, "tracing", runs < TRACED_RUNS ? runs : TRACED_RUNS);
}

exectime_status *profile(struct session *session)
{
    if (session->settings.uses[OPENCL])
        TRY(compile_kernels(&session->machine));
    for (size_t unmeasured = SIZE_MAX; unmeasured > 0;) {
        struct trial trial;
        exectime_status *status = explore(session, &trial, &unmeasured);
        trials_free(&trial, 1);
        TRY(status);
    }
    /* The profiling mode's placements switch backends far more often than a good plan does, with
     * cold caches. So most samples are taken from the plans that will really run. */
    TRY(run_plans(session, exectime_profiler_observer(session->profiler),
                  "profiling the plan and each backend alone", session->settings.runs));
    return keep_samples(session);
}
