/* exectime-run: a small executor that profiles and plans through the public API. Start with
 * executor.c. */
#include "errors.h"
#include "session.h"

#include "tools/cli/cli.h"

#include <exectime/trace.h>

#include <stdlib.h>
#include <string.h>

enum { MAX_COUNT = 1000000 };
enum {
    STORE = CLI_FIRST_KEY,
    BACKENDS,
    DEVICE,
    EXECUTOR,
    RUNS,
    TRACE,
    INPUTS,
    OUTPUTS,
    SAMPLE_EVERY
};

static exectime_status *parse_count(const char *text, size_t *count)
{
    uint64_t parsed;
    TRY(cli_parse_count(text, 1, MAX_COUNT, &parsed));
    *count = (size_t)parsed;
    return NULL;
}

static exectime_status *on_option(void *user, int key, const char *text)
{
    struct settings *settings = user;
    if (key == BACKENDS) {
        settings->uses[HOST] = strstr(text, "cpu");
        settings->uses[OPENCL] = strstr(text, "opencl");
        return NULL;
    }
    if (key == EXECUTOR) {
        settings->executor =
            cli_choice() ? EXECTIME_EXECUTOR_PARALLEL : EXECTIME_EXECUTOR_SEQUENTIAL;
        return NULL;
    }
    if (key == RUNS || key == SAMPLE_EVERY)
        return parse_count(text, key == RUNS ? &settings->runs : &settings->sample_every);
    const char **texts[] = {[0] = &settings->store,
                            [DEVICE - STORE] = &settings->device,
                            [TRACE - STORE] = &settings->trace,
                            [INPUTS - STORE] = &settings->inputs,
                            [OUTPUTS - STORE] = &settings->outputs};
    *texts[key - STORE] = text;
    return NULL;
}

static exectime_status *check(void *user)
{
    return ((struct settings *)user)->store ? NULL : FAIL(ARGUMENT, "--store is required");
}

static const cli_command command = {
    .name = "exectime-run",
    .operands = "MODEL.onnx --store STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Profile an ONNX model on the CPU and on OpenCL, plan it, and run the plan.",
    .details = "The model needs shapes. It is computed in float32, with OpenBLAS on the CPU and "
               "CLBlast on OpenCL. Seeded random weights stand in for absent ones.\n\n"
               "Exit status: 0 done; 2 bad usage, bad input, or a device that failed.",
    .example = "exectime-run model.onnx --store profile.db --executor parallel",
    .options =
        (const cli_option[]){
            {"store", STORE, "STORE", "Add the times to this store (JSON for *.json, else SQLite)"},
            {"backends", BACKENDS, "cpu|opencl|cpu,opencl|opencl,cpu",
             "The backends to use (default: both)"},
            {"device", DEVICE, "NAME",
             "Part of the OpenCL device's name (default: the first GPU, or else the first device)"},
            {"executor", EXECUTOR, "sequential|parallel",
             "One step at a time (the default), or a thread for each backend"},
            {"runs", RUNS, "N", "Runs of each plan to profile, and to measure (default: 20)"},
            {"trace", TRACE, "FILE",
             "Write a timeline of a few runs of each plan, which stay out of the store"},
            {"inputs", INPUTS, "DIR", "Read DIR/input_0.pb and so on (default: random inputs)"},
            {"outputs", OUTPUTS, "DIR", "Write the plan's results as DIR/output_0.pb and so on"},
            {"sample-every", SAMPLE_EVERY, "N",
             "Also measure the cost of timing one run in N, over whole cycles of N runs"},
            {0},
        },
    .on_option = on_option,
    .check = check,
};

static exectime_status *open_session(struct session *session, struct model *model)
{
    const struct settings *settings = &session->settings;
    struct device **devices = session->machine.devices;
    TRY(model_load(settings->model, settings->inputs, model));
    if (model->random_weights)
        cli_note("%s: %zu weights are absent, so seeded random ones stand in", settings->model,
                 model->random_weights);
    TRY(exectime_store_open(settings->store, NULL, &session->store));
    TRY(cpu_open(&devices[HOST]));
    if (settings->uses[OPENCL])
        TRY(opencl_open(settings->device, &devices[OPENCL]));
    TRY(machine_allocate(&session->machine));
    /* Planning starts before any site has registered these devices. */
    for (int place = HOST; place < PLACE_COUNT && devices[place]; place++)
        TRY(exectime_store_register_device(session->store, backend_ids[place],
                                           exectime_backend_device(devices[place]->backend)));
    /* A store that cannot be written should fail now, and not after the work. */
    TRY(exectime_store_save(session->store));

    exectime_profiler_options options =
        EXECTIME_STRUCT(exectime_profiler_options, .warmup_runs = 1);
    return exectime_profiler_new(session->store, &options, &session->profiler);
}

static exectime_status *profile_with_trace(struct session *session)
{
    exectime_trace *trace;
    TRY(exectime_trace_open(session->settings.trace, NULL, &trace));
    exectime_status *status = profile(session);
    if (!status)
        status = observe_plans(session, exectime_trace_observer(trace));
    exectime_status *closing = exectime_trace_close(trace, FLUSH_TIMEOUT_NS);
    if (status)
        exectime_status_free(closing);
    return status ? status : closing;
}

static exectime_status *run(struct session *session, struct model *model)
{
    TRY(open_session(session, model));
    TRY(session->settings.trace ? profile_with_trace(session) : profile(session));
    return compare(session);
}

int main(int argc, char **argv)
{
    struct model model = {0};
    struct session session = {.settings = {.uses = {true, true}, .runs = 20},
                              .machine = {.model = &model}};
    session.settings.model = cli_parse(&command, argc, argv, &session.settings).values[0];
    int exit_status = cli_fail(run(&session, &model));
    exectime_profiler_free(session.profiler);
    exectime_store_free(session.store);
    machine_free(&session.machine);
    model_free(&model);
    return exit_status;
}
