/* exectime plan */
#include "libprofiler/base/error.h"
#include "store/store.h"
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"
#include "tools/commands/plan/view.h"

enum { BACKENDS = CLI_FIRST_KEY, EXECUTOR, HOST, PROFILING, FORMAT };

typedef struct request {
    exectime_plan_options options;
    char *backend_list; /* cut up into `backends` */
    const char *backends[XT_MAX_BACKENDS];
    bool json;
} request;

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
    free(self->backend_list);
    char *rest = self->backend_list = strdup(text);
    if (!rest)
        return xt_no_memory();
    for (self->options.backend_count = 0; rest;) {
        char *name = rest;
        rest = find_separator(name);
        if (rest)
            *rest++ = '\0';
        name += strspn(name, " ");
        XT_TRY(cli_check_backend(name));
        if (self->options.backend_count == XT_MAX_BACKENDS)
            return xt_error(EXECTIME_ERROR_LIMIT, "a plan can use at most %d", XT_MAX_BACKENDS);
        self->backends[self->options.backend_count++] = name;
    }
    return NULL;
}

static exectime_status *on_option(void *user, int key, const char *value)
{
    request *self = user;
    size_t choice;
    switch (key) {
    case BACKENDS:
        return parse_backends(self, value);
    case EXECUTOR:
        XT_TRY(cli_parse_choice(value, cli_executor_names, &choice));
        self->options.executor = (exectime_executor)choice;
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
            {"backends", BACKENDS, "A,B", 0,
             "The backends to use, each ID or ID@DEVICE (default: all that are stored)", 0},
            {"executor", EXECUTOR, "KIND", 0,
             "sequential (the default): one step at a time; parallel: one op at a time on each "
             "backend, with transfers alongside",
             0},
            {"host", HOST, "B", 0,
             "Where inputs start and outputs must end (default: they cost nothing to move)", 0},
            {"profiling", PROFILING, NULL, 0,
             "Give the placement that measures the most of what is unmeasured, not the fastest", 0},
            CLI_FORMAT_OPTION(FORMAT),
            {0},
        },
    .on_option = on_option,
};

/* A misspelt name would otherwise only make a plan quietly worse. */
static void warn_if_not_stored(const xt_table *table, const char *backend)
{
    for (const xt_series *series = table->series; series; series = series->hh.next)
        if (xt_filter_matches(&(xt_filter){.backend = backend}, &series->key))
            return;
    cli_warn("nothing is stored for backend %s", backend);
}

static exectime_status *plan_alone(exectime_store *store, cli_plan_view *view, size_t backend)
{
    if (view->backend_count == 1 && !view->options.profiling) {
        view->alone[backend] = (cli_alone){true, *exectime_plan_get_summary(view->plan)};
        return NULL;
    }
    const char *name = exectime_plan_backend(view->plan, backend);
    exectime_plan_options options = view->options;
    options.backends = &name;
    options.backend_count = 1;
    options.profiling = false;
    exectime_plan *plan;
    exectime_status *status = exectime_plan_new(store, view->graph, &options, &plan);
    if (exectime_status_code(status) == EXECTIME_ERROR_UNSUPPORTED) {
        exectime_status_free(status);
        return NULL;
    }
    XT_TRY(status);
    view->alone[backend] = (cli_alone){true, *exectime_plan_get_summary(plan)};
    exectime_plan_free(plan);
    return NULL;
}

static exectime_status *show_plan(exectime_store *store, const request *self, const char *model,
                                  cli_plan_view *view)
{
    static const char *const cpu = "cpu";
    exectime_plan_options *options = &view->options;
    *options = self->options;
    options->backends = self->backends;
    if (!options->backend_count && !store->table.backends) {
        /* An empty store knows no op. That is a finding, and needs some backend to show it on. */
        options->backends = options->host ? &options->host : &cpu;
        options->backend_count = 1;
    }
    for (size_t i = 0; i < options->backend_count; i++)
        warn_if_not_stored(&store->table, options->backends[i]);
    if (options->host && store->table.backends)
        warn_if_not_stored(&store->table, options->host);
    XT_TRY(exectime_graph_read_onnx(model, &view->graph));
    XT_TRY(xt_error_within(exectime_plan_new(store, view->graph, options, &view->plan),
                           "planning %s", model));
    view->backend_count =
        options->backend_count ? options->backend_count : HASH_COUNT(store->table.backends);
    for (size_t backend = 0; backend < view->backend_count; backend++)
        XT_TRY(plan_alone(store, view, backend));
    return self->json ? cli_print_plan_json(view) : cli_print_plan_table(view);
}

int cli_plan(int argc, char **argv)
{
    request self = {.options = {.struct_size = sizeof self.options}};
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
    free(self.backend_list);
    return unknown ? CLI_FINDING : cli_fail(status);
}
