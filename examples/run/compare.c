#include "errors.h"
#include "tensors.h"
#include "tools/cli/cli.h"
#include "trial.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static exectime_status *write_outputs(const struct machine *machine, const char *folder)
{
    const struct model *model = machine->model;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return FAIL(IO, "%s: %s", folder, strerror(errno));
    for (size_t i = 0; i < model->output_count; i++) {
        char *path;
        if (asprintf(&path, "%s/output_%zu.pb", folder, i) < 0)
            return NO_MEMORY();
        size_t value = model->outputs[i];
        exectime_status *status =
            write_tensor(path, model->values[value].tensor, machine->buffers[HOST][value]);
        free(path);
        TRY(status);
    }
    return NULL;
}

/* The largest difference, as a share of the largest expected value. */
static double difference(const float *expected, const float *actual, size_t count)
{
    double largest = 0, worst = 0;
    for (size_t i = 0; i < count; i++) {
        double gap = fabs((double)expected[i] - actual[i]);
        if (expected[i] != actual[i] && !(isnan(expected[i]) && isnan(actual[i])))
            worst = fmax(worst, isnan(gap) ? INFINITY : gap);
        if (isfinite(expected[i]))
            largest = fmax(largest, fabsf(expected[i]));
    }
    return worst > 0 ? worst / largest : 0;
}

/* Runs each trial from a clean state, and compares its outputs with the first one's. */
static exectime_status *check_outputs(struct session *session, struct trial *trials, size_t count,
                                      float *kept, double *worst)
{
    const struct model *model = session->machine.model;
    for (size_t i = 0; i < count; i++) {
        TRY(machine_reset(&session->machine));
        TRY(executor_run(trials[i].executor, false));
        if (i == 0 && session->settings.outputs)
            TRY(write_outputs(&session->machine, session->settings.outputs));
        for (size_t output = 0, at = 0; output < model->output_count; output++) {
            const float *actual = session->machine.buffers[HOST][model->outputs[output]];
            size_t length = model->values[model->outputs[output]].size / sizeof *actual;
            if (i == 0)
                memcpy(&kept[at], actual, length * sizeof *actual);
            *worst = fmax(*worst, difference(&kept[at], actual, length));
            at += length;
        }
    }
    return NULL;
}

static void print_trial(struct trial *trial, size_t runs)
{
    size_t ops[PLACE_COUNT] = {0}, transfers = 0;
    for (size_t i = 0; i < exectime_plan_step_count(trial->plan); i++) {
        const exectime_step *step = exectime_plan_step(trial->plan, i);
        transfers += step->kind == EXECTIME_STEP_TRANSFER;
        if (step->kind == EXECTIME_STEP_OP)
            ops[place_of(exectime_plan_backend(trial->plan, step->backend))]++;
    }
    double predicted = (double)exectime_plan_get_summary(trial->plan)->makespan_ns;
    double measured = trial_median_ns(trial, runs);
    printf("%-6s  %7zu  %10zu  %9zu  %9.3f ms  %9.3f ms  %+6.1f%%\n", trial->name, ops[HOST],
           ops[OPENCL], transfers, predicted / 1e6, measured / 1e6,
           100 * (predicted / measured - 1));
}

static exectime_status *compare_plans(struct session *session, struct trial *trials, size_t *count)
{
    const struct model *model = session->machine.model;
    size_t runs = session->settings.runs, size = 1;
    TRY(trials_new(session, NULL, trials, count));
    TRY(trials_time("measuring", trials, *count, runs, 1));
    for (size_t i = 0; i < model->output_count; i++)
        size += model->values[model->outputs[i]].size;
    float *kept = malloc(size);
    double worst = 0;
    exectime_status *status =
        kept ? check_outputs(session, trials, *count, kept, &worst) : NO_MEMORY();
    free(kept);
    TRY(status);

    for (int place = HOST; place < PLACE_COUNT && session->machine.devices[place]; place++)
        cli_print("%s: %s", backend_ids[place],
                  exectime_backend_device(session->machine.devices[place]->backend));
    if (*count > 1)
        printf("The outputs of these runs differ by %.1e of their largest value.\n", worst);
    printf("\n%-6s  cpu ops  opencl ops  transfers     predicted      measured    error\n", "run");
    for (size_t i = 0; i < *count; i++)
        print_trial(&trials[i], runs);
    return NULL;
}

/* A median of single runs would hide the timed one, so each time is the mean of a whole cycle. */
static exectime_status *compare_sampling(struct session *session, struct trial trials[2],
                                         exectime_store **store, exectime_profiler **profiler)
{
    const struct settings *settings = &session->settings;
    exectime_profiler_options options =
        EXECTIME_STRUCT(exectime_profiler_options, .sample_every = settings->sample_every);
    TRY(exectime_store_open(NULL, NULL, store));
    TRY(exectime_profiler_new(*store, &options, profiler));
    TRY(trial_new(session, settings->uses, false, NULL, &trials[0]));
    TRY(trial_new(session, settings->uses, false, exectime_profiler_observer(*profiler),
                  &trials[1]));
    TRY(trials_time("measuring the profiler's cost", trials, 2, settings->runs,
                    settings->sample_every));
    TRY(exectime_profiler_flush(*profiler, FLUSH_TIMEOUT_NS));
    exectime_profiler_counts counts = EXECTIME_STRUCT(exectime_profiler_counts, );
    TRY(exectime_profiler_get_counts(*profiler, &counts));
    double bare = trial_median_ns(&trials[0], settings->runs);
    double observed = trial_median_ns(&trials[1], settings->runs);
    printf("\nno observer: %.3f ms\nobserved 1 in %zu: %.3f ms, %+.2f%% (%llu samples)\n",
           bare / 1e6, settings->sample_every, observed / 1e6, 100 * (observed / bare - 1),
           (unsigned long long)counts.recorded);
    return NULL;
}

exectime_status *compare(struct session *session)
{
    struct trial trials[MAX_TRIALS], pair[2] = {{0}};
    size_t count;
    exectime_status *status = compare_plans(session, trials, &count);
    trials_free(trials, count);

    exectime_store *store = NULL;
    exectime_profiler *profiler = NULL;
    if (!status && session->settings.sample_every)
        status = compare_sampling(session, pair, &store, &profiler);
    trials_free(pair, 2);
    exectime_profiler_free(profiler);
    exectime_store_free(store);
    return status;
}
