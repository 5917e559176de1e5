/* exectime plan */
#include "libprofiler/base/arena.h"
#include "libprofiler/base/device.h"
#include "tools/cli/bytes.h"
#include "tools/cli/model.h"
#include "tools/cli/table.h"
#include "tools/commands/plan/stored.h"

#include <exectime/plan.h>

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

enum { BACKENDS = CLI_FIRST_KEY, CAPACITY, DIM, EXECUTOR, GUESS, HOST, PROFILING, FORMAT };

typedef enum format { TABLE, JSON, ONNXRUNTIME } format;

typedef struct request {
    exectime_plan_options options;
    xt_arena texts;
    const char *backends[EXECTIME_PLAN_MAX_BACKENDS];
    exectime_capacity capacities[EXECTIME_PLAN_MAX_BACKENDS];
    cli_model model;
    format format;
} request;

/* NULL without memory. */
static char *copy_text(request *self, const char *text, size_t length)
{
    char *copy;
    return XT_ARENA_NEW(&self->texts, copy, length + 1) ? memcpy(copy, text, length) : NULL;
}

static exectime_status *too_many_backends(void)
{
    return xt_error(EXECTIME_ERROR_LIMIT, "a plan can use at most %d backends: name fewer",
                    EXECTIME_PLAN_MAX_BACKENDS);
}

/* A device's name may have a comma before a space, as in "gpu@llvmpipe (LLVM 15, 256 bits)". */
static char *find_separator(char *list)
{
    char *comma = strchr(list, ',');
    const char *name = xt_device_name_in(list);
    while (comma && comma[1] == ' ' && name && name <= comma)
        comma = strchr(comma + 1, ',');
    return comma;
}

static exectime_status *parse_backends(request *self, const char *text)
{
    char *rest = copy_text(self, text, strlen(text));
    if (!rest)
        return xt_no_memory();
    for (self->options.backend_count = 0; rest;) {
        char *name = rest;
        rest = find_separator(name);
        if (rest)
            *rest++ = '\0';
        name += strspn(name, " ");
        XT_TRY(cli_check_backend(name));
        if (self->options.backend_count == EXECTIME_PLAN_MAX_BACKENDS)
            return too_many_backends();
        self->backends[self->options.backend_count++] = name;
    }
    return NULL;
}

static exectime_status *parse_capacity(request *self, const char *text)
{
    /* A device's settings have this sign too. */
    const char *equals = strrchr(text, '=');
    if (!equals)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "\"%s\" is not BACKEND=BYTES", text);
    if (self->options.capacity_count == EXECTIME_PLAN_MAX_BACKENDS)
        return too_many_backends();
    exectime_capacity *capacity = &self->capacities[self->options.capacity_count++];
    capacity->backend = copy_text(self, text, (size_t)(equals - text));
    XT_TRY(capacity->backend ? cli_check_backend(capacity->backend) : xt_no_memory());
    return cli_parse_bytes(equals + 1, &capacity->bytes);
}

static exectime_status *on_option(void *user, int key, const char *value)
{
    request *self = user;
    switch (key) {
    case BACKENDS:
        return parse_backends(self, value);
    case CAPACITY:
        return parse_capacity(self, value);
    case DIM:
        return cli_model_add_dim(&self->model, value);
    case EXECUTOR:
        self->options.executor = (exectime_executor)cli_choice();
        return NULL;
    case GUESS:
        self->options.guess = true;
        return NULL;
    case HOST:
        self->options.host = value;
        return cli_check_backend(value);
    case PROFILING:
        self->options.profiling = true;
        return NULL;
    default:
        self->format = (format)cli_choice();
        return NULL;
    }
}

static const cli_command command = {
    .name = "exectime plan",
    .operands = "STORE MODEL",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Choose a backend for each node of a model.",
    .details = "The exit status is 1 if some op's cost is unknown on every backend.",
    .example = "exectime plan profile.db model.onnx --backends cpu,opencl --host cpu",
    .options =
        (const cli_option[]){
            {"backends", BACKENDS, "A,B",
             "The backends to use, each ID or ID@DEVICE (default: all that are stored)"},
            {"capacity", CAPACITY, "B=BYTES",
             "The most weights that a backend can hold, such as gpu=512MiB; may be repeated"},
            CLI_DIM_OPTION(DIM),
            CLI_CHOOSE_SETTING_OPTION,
            {"executor", EXECUTOR, "sequential|parallel",
             "sequential (the default): one step at a time; parallel: one op at a time on each "
             "backend, with transfers alongside"},
            {"guess", GUESS, NULL,
             "Guess the cost of an op that never ran on a device from the device's other ops"},
            {"host", HOST, "B",
             "Where inputs start and outputs must end (default: they cost nothing to move)"},
            {"profiling", PROFILING, NULL,
             "Give the placement that measures the most of what is unmeasured, not the fastest"},
            {"format", FORMAT, "table|json|onnxruntime",
             "onnxruntime prints the session option that makes ONNX Runtime follow the plan, for "
             "--option of profile and compare"},
            {0},
        },
    .on_option = on_option,
};

static exectime_status *choose_backends(request *self, const cli_stored_backends *stored)
{
    exectime_plan_options *options = &self->options;
    bool named = options->backend_count > 0;
    for (size_t i = 0; i < stored->count && !named; i++) {
        size_t count = options->backend_count;
        const char *id = stored->devices[i].id;
        if (count && strcmp(self->backends[count - 1], id) == 0)
            continue;
        if (count == EXECTIME_PLAN_MAX_BACKENDS)
            return too_many_backends();
        self->backends[count] = copy_text(self, id, strlen(id));
        if (!self->backends[options->backend_count++])
            return xt_no_memory();
    }
    /* An empty store knows no op. That is a finding, and needs some backend to show it on. */
    if (!options->backend_count)
        self->backends[options->backend_count++] = options->host ? options->host : "cpu";
    for (size_t i = 0; i < options->backend_count; i++)
        cli_warn_if_not_stored(stored, self->backends[i]);
    if (options->host && stored->count)
        cli_warn_if_not_stored(stored, options->host);
    return NULL;
}

/* The request as `_plan.py` reads it. */
static void restate(const request *self, cli_words *words)
{
    const exectime_plan_options *options = &self->options;
    for (size_t i = 0; i < options->backend_count; i++)
        cli_words_add(words, "--backend=%s", options->backends[i]);
    for (size_t i = 0; i < options->capacity_count; i++)
        cli_words_add(words, "--capacity=%s=%" PRIu64, options->capacities[i].backend,
                      options->capacities[i].bytes);
    if (options->host)
        cli_words_add(words, "--host=%s", options->host);
    cli_words_add(words, "--parallel=%d", options->executor == EXECTIME_EXECUTOR_PARALLEL);
    cli_words_add(words, "--guess=%d", options->guess);
    cli_words_add(words, "--profiling=%d", options->profiling);
    cli_words_add(words, "--json=%d", self->format == JSON);
    cli_words_add(words, "--onnxruntime=%d", self->format == ONNXRUNTIME);
}

/* Whether the backends are ONNX Runtime's CPU and one more of its providers. */
static bool shares_one_session(const exectime_plan_options *options)
{
    size_t cpus = 0;
    size_t providers = 0;
    for (size_t i = 0; i < options->backend_count; i++) {
        const xt_device device = xt_device_parse(options->backends[i]);
        cpus += strcmp(device.id, "CPUExecutionProvider") == 0;
        providers += fnmatch("*ExecutionProvider", device.id, 0) == 0;
    }
    return options->backend_count == 2 && providers == 2 && cpus == 1;
}

static exectime_status *show_plan(exectime_store *store, request *self, size_t *unknown_ops)
{
    cli_stored_backends stored = {0};
    exectime_status *status = cli_stored_backends_find(store, &stored);
    if (!status)
        status = choose_backends(self, &stored);
    free(stored.devices);
    XT_TRY(status);
    /* Runtimes fuse nodes in different ways, so a plan across several has the model's own. */
    self->model.backend = self->backends[0];
    self->model.own_nodes = self->options.backend_count > 1 && !shares_one_session(&self->options);
    self->model.needs_runtime = self->format == ONNXRUNTIME;
    restate(self, &self->model.request);
    exectime_graph *graph;
    XT_TRY(cli_read_model(store, &self->model, &graph));
    status = exectime_plan_write(store, graph, &self->options, self->format == JSON,
                                 cli_wants_colour(), stdout, unknown_ops);
    exectime_graph_free(graph);
    return xt_error_within(status, "planning %s", self->model.path);
}

int cli_plan(int argc, char **argv)
{
    request self = {0};
    self.options = EXECTIME_STRUCT(exectime_plan_options, .backends = self.backends,
                                   .capacities = self.capacities);
    char **paths = cli_parse(&command, argc, argv, &self).values;
    exectime_store *store = NULL;
    size_t unknown_ops = 0;
    exectime_status *status = cli_model_start(&self.model, "plan", paths[0], paths[1], &store);
    if (!status)
        status = show_plan(store, &self, &unknown_ops);
    exectime_store_free(store);
    cli_words_release(&self.model.request);
    xt_arena_release(&self.texts);
    return !status && unknown_ops ? CLI_FINDING : cli_fail(status);
}
