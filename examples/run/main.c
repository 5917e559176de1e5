/* exectime-run: a small executor that uses only exectime's public API. Start with executor.c. */
#include "errors.h"
#include "session.h"
#include "terminal.h"

#include <exectime/trace.h>

#include <argp.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_BAD_INPUT = 2, MAX_COUNT = 1000000 };
enum { STORE = 256, BACKENDS, DEVICE, EXECUTOR, RUNS, TRACE, INPUTS, OUTPUTS, SAMPLE_EVERY };

static const struct argp_option option_list[] = {
    {"store", STORE, "STORE", 0, "Add the times to this store (JSON for *.json, else SQLite)", 0},
    {"backends", BACKENDS, "A,B", 0, "cpu, opencl, or both (the default)", 0},
    {"device", DEVICE, "NAME", 0, "Part of the OpenCL device's name (default: the first GPU)", 0},
    {"executor", EXECUTOR, "KIND", 0, "sequential (the default), or parallel", 0},
    {"runs", RUNS, "N", 0, "Runs of each plan to profile, and to measure (default: 20)", 0},
    {"trace", TRACE, "FILE", 0, "Write a timeline of a few runs of each plan", 0},
    {"inputs", INPUTS, "DIR", 0, "Read DIR/input_0.pb and so on (default: random inputs)", 0},
    {"outputs", OUTPUTS, "DIR", 0, "Write the plan's results as DIR/output_0.pb and so on", 0},
    {"sample-every", SAMPLE_EVERY, "N", 0, "Also measure the cost of timing one run in N", 0},
    {0},
};

static void print_version(FILE *stream, struct argp_state *state)
{
    (void)state;
    fprintf(stream, "exectime-run %s\n", exectime_version());
}

static size_t parse_count(struct argp_state *state, const char *option, const char *text)
{
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end || count < 1 || count > MAX_COUNT)
        argp_error(state, "%s takes a number from 1 to %d", option, MAX_COUNT);
    return (size_t)count;
}

static void parse_backends(struct argp_state *state, char *list, bool uses[PLACE_COUNT])
{
    uses[HOST] = uses[OPENCL] = false;
    while (list) {
        enum place place = place_of(strsep(&list, ","));
        if (place == PLACE_COUNT)
            argp_error(state, "--backends takes cpu, opencl or cpu,opencl");
        else
            uses[place] = true;
    }
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct settings *settings = state->input;
    switch (key) {
    case STORE:
        settings->store = text;
        return 0;
    case BACKENDS:
        parse_backends(state, text, settings->uses);
        return 0;
    case DEVICE:
        settings->device = text;
        return 0;
    case EXECUTOR:
        if (strcmp(text, "sequential") != 0 && strcmp(text, "parallel") != 0)
            argp_error(state, "--executor takes sequential or parallel");
        settings->executor =
            *text == 'p' ? EXECTIME_EXECUTOR_PARALLEL : EXECTIME_EXECUTOR_SEQUENTIAL;
        return 0;
    case RUNS:
        settings->runs = parse_count(state, "--runs", text);
        return 0;
    case TRACE:
        settings->trace = text;
        return 0;
    case INPUTS:
        settings->inputs = text;
        return 0;
    case OUTPUTS:
        settings->outputs = text;
        return 0;
    case SAMPLE_EVERY:
        settings->sample_every = parse_count(state, "--sample-every", text);
        return 0;
    case ARGP_KEY_ARG:
        if (settings->model)
            argp_error(state, "give only one model");
        settings->model = text;
        return 0;
    case ARGP_KEY_END:
        if (!settings->model || !settings->store)
            argp_error(state, "a model and --store are required");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .args_doc = "MODEL.onnx --store STORE",
    .doc = "Profile an ONNX model on the CPU and on OpenCL, plan it, and run the plan.\v"
           "Example:\n  exectime-run model.onnx --store profile.db --executor parallel\n\n"
           "Exit status: 0 done; 2 bad usage, bad input, or a device that failed.",
};

static exectime_status *open_session(struct session *session, struct model *model)
{
    const struct settings *settings = &session->settings;
    struct device **devices = session->machine.devices;
    TRY(model_load(settings->model, settings->inputs, model));
    if (model->random_weights)
        say("%s: %zu weights are absent, so seeded random ones stand in", settings->model,
            model->random_weights);
    TRY(exectime_store_open(settings->store, NULL, &session->store));
    TRY(cpu_open(&devices[HOST]));
    if (settings->uses[OPENCL])
        TRY(opencl_open(settings->device, &devices[OPENCL]));
    TRY(machine_allocate(&session->machine));
    /* Plans are asked for before any site exists, and must mean these devices. */
    for (int place = HOST; place < PLACE_COUNT && devices[place]; place++)
        TRY(exectime_store_register_device(session->store, backend_ids[place],
                                           exectime_backend_device(devices[place]->backend)));
    /* A store that cannot be written should fail now, and not after the work. */
    TRY(exectime_store_save(session->store));

    exectime_profiler_options options = {.struct_size = sizeof options, .warmup_runs = 1};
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
    TRY(compare(session));
    return fflush(stdout) == 0 ? NULL : FAIL(IO, "standard output: %s", strerror(errno));
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    argp_program_version_hook = print_version;
    argp_err_exit_status = EXIT_BAD_INPUT;
    struct model model = {0};
    struct session session = {.settings = {.uses = {true, true}, .runs = 20},
                              .machine = {.model = &model}};
    argp_parse(&parser, argc, argv, 0, NULL, &session.settings);

    exectime_status *status = run(&session, &model);
    int exit_status = status ? EXIT_BAD_INPUT : EXIT_SUCCESS;
    if (status)
        say("%s", exectime_status_message(status));
    exectime_status_free(status);
    exectime_profiler_free(session.profiler);
    exectime_store_free(session.store);
    machine_free(&session.machine);
    model_free(&model);
    return exit_status;
}
