/* exectime plan */
#include "libprofiler/base/arena.h"
#include "tools/cli/bytes.h"
#include "tools/cli/model.h"
#include "tools/commands/plan/stored.h"
#include "tools/commands/plan/view.h"

#include <stdlib.h>

enum { BACKENDS = CLI_FIRST_KEY, CAPACITY, DIM, EXECUTOR, GUESS, HOST, PROFILING, FORMAT };

typedef struct request {
    exectime_plan_options options;
    xt_arena texts;
    const char *backends[EXECTIME_PLAN_MAX_BACKENDS];
    exectime_capacity capacities[EXECTIME_PLAN_MAX_BACKENDS];
    cli_model model;
    bool json;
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
    while (comma && comma[1] == ' ' && memchr(list, '@', (size_t)(comma - list)))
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
    size_t choice;
    switch (key) {
    case BACKENDS:
        return parse_backends(self, value);
    case CAPACITY:
        return parse_capacity(self, value);
    case DIM:
        return cli_model_add_dim(&self->model, value);
    case EXECUTOR:
        XT_TRY(cli_parse_choice(value, cli_executor_names, &choice));
        self->options.executor = (exectime_executor)choice;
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
        return cli_parse_format(value, &self->json);
    }
}

static const cli_command command = {
    .name = "exectime plan",
    .operands = "STORE MODEL.onnx",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Place a model's ops on backends, and predict how long it will take.",
    .details = "With one backend, this is a prediction for a model that need never have run there. "
               "The exit status is 1 if some op's cost is unknown on every backend.",
    .example = "exectime plan profile.db model.onnx --backends cpu,opencl --host cpu",
    .options =
        (const cli_option[]){
            {"backends", BACKENDS, "A,B",
             "The backends to use, each ID or ID@DEVICE (default: all that are stored)"},
            {"capacity", CAPACITY, "B=BYTES",
             "The most weights that a backend can hold, such as gpu=512MiB; may be repeated"},
            CLI_DIM_OPTION(DIM),
            CLI_CHOOSE_SETTING_OPTION,
            {"executor", EXECUTOR, "KIND",
             "sequential (the default): one step at a time; parallel: one op at a time on each "
             "backend, with transfers alongside"},
            {"guess", GUESS, NULL,
             "Guess the cost of an op that never ran on a device from the device's other ops"},
            {"host", HOST, "B",
             "Where inputs start and outputs must end (default: they cost nothing to move)"},
            {"profiling", PROFILING, NULL,
             "Give the placement that measures the most of what is unmeasured, not the fastest"},
            CLI_FORMAT_OPTION(FORMAT),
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
        if (count && cli_same_backend(self->backends[count - 1], stored->names[i]))
            continue;
        if (count == EXECTIME_PLAN_MAX_BACKENDS)
            return too_many_backends();
        self->backends[count] = copy_text(self, stored->names[i], strcspn(stored->names[i], "@"));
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

static exectime_status *plan_alone(exectime_store *store, cli_plan_view *view, size_t backend)
{
    cli_alone *alone = &view->alone[backend];
    exectime_plan_options options = view->options;
    for (size_t i = 0; i < options.capacity_count; i++)
        if (cli_same_backend(options.capacities[i].backend, options.backends[backend]))
            view->capacities[backend] = &options.capacities[i];
    if (options.backend_count == 1 && !options.profiling) {
        alone->summary = *exectime_plan_get_summary(view->plan);
        return NULL;
    }
    options.backends += backend;
    options.backend_count = 1;
    options.capacities = view->capacities[backend];
    options.capacity_count = options.capacities != NULL;
    options.profiling = false;
    exectime_plan *plan;
    exectime_status *status = exectime_plan_new(store, view->graph, &options, &plan);
    if (!status)
        alone->summary = *exectime_plan_get_summary(plan);
    else if (exectime_status_code(status) == EXECTIME_ERROR_UNSUPPORTED)
        alone->obstacle = "an op is unsupported there";
    else if (exectime_status_code(status) == EXECTIME_ERROR_LIMIT)
        alone->obstacle = "the model does not fit there";
    else
        return status;
    exectime_status_free(status);
    exectime_plan_free(plan);
    return NULL;
}

static exectime_status *show_plan(exectime_store *store, request *self, const char *path,
                                  cli_plan_view *view)
{
    cli_stored_backends stored = {0};
    exectime_status *status = cli_stored_backends_find(store, &stored);
    if (!status)
        status = choose_backends(self, &stored);
    cli_stored_backends_release(&stored);
    XT_TRY(status);
    view->options = self->options;
    /* Providers fuse nodes in different ways, so a plan across several has the model's own. */
    if (self->options.backend_count == 1)
        self->model.provider = cli_model_provider(self->backends[0]);
    XT_TRY(cli_read_model(store, path, &self->model, &view->graph));
    XT_TRY(xt_error_within(exectime_plan_new(store, view->graph, &view->options, &view->plan),
                           "planning %s", path));
    for (size_t backend = 0; backend < view->options.backend_count; backend++)
        XT_TRY(plan_alone(store, view, backend));
    return self->json ? cli_print_plan_json(view) : cli_print_plan_table(view);
}

int cli_plan(int argc, char **argv)
{
    request self = {.options = {.struct_size = sizeof self.options,
                                .backends = self.backends,
                                .capacities = self.capacities},
                    .model = {.as_it_stands = true}};
    char **paths = cli_parse(&command, argc, argv, &self).values;
    exectime_store *store = NULL;
    cli_plan_view view = {0};
    exectime_status *status = cli_open_read_only(paths[0], &store);
    if (!status)
        status = show_plan(store, &self, paths[1], &view);
    bool unknown = !status && exectime_plan_get_summary(view.plan)->unknown_ops;
    exectime_plan_free(view.plan);
    exectime_graph_free(view.graph);
    exectime_store_free(store);
    xt_arena_release(&self.texts);
    return unknown ? CLI_FINDING : cli_fail(status);
}
