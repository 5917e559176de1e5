/* exectime explain */
#include "tools/cli/cli.h"
#include "tools/cli/table.h"

#include <exectime/analysis.h>

#include <string.h>

/* The workload is not chosen as the store opens, since the others show what a device can do. */
enum { FORMAT = CLI_FIRST_KEY, WORKLOAD };

static exectime_status *on_option(void *user, int key, const char *value)
{
    exectime_explain_options *options = user;
    if (key == WORKLOAD)
        return cli_set_once(&options->workload, value);
    options->format = value;
    return NULL;
}

static const cli_command command = {
    .name = "exectime explain",
    .operands = "STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Say why a model is slow, and what to try.",
    .details = "It gives up to five findings, by the time to gain. The exit status is 0 with or "
               "without any.",
    .example = "exectime explain profile.db",
    .options =
        (const cli_option[]){
            {"workload", WORKLOAD, "NAME", "Only the workloads of this name, and their phases"},
            CLI_CHOOSE_SETTING_OPTION,
            CLI_FORMAT_OPTION(FORMAT),
            {0},
        },
    .on_option = on_option,
};

static exectime_status *note_layer(void *user, const exectime_workload *workload,
                                   const exectime_layer *layer)
{
    *(bool *)user |= layer || workload->ops_ns > 0;
    return NULL;
}

static exectime_status *explain(exectime_store *store, const exectime_explain_options *options)
{
    size_t count;
    XT_TRY(exectime_store_explain(store, options, stdout, &count));
    if (count || strcmp(options->format, "json") == 0)
        return NULL;
    bool has_ops = false;
    XT_TRY(exectime_store_visit_workloads(store, note_layer, &has_ops));
    cli_print(has_ops ? "No finding. `exectime dump STORE --by block` shows where the time goes."
                      : "No finding: the store has no run whose ops were timed.");
    return NULL;
}

int cli_explain(int argc, char **argv)
{
    exectime_explain_options options =
        EXECTIME_STRUCT(exectime_explain_options, .format = "table", .colour = cli_wants_colour());
    const char *path = cli_parse(&command, argc, argv, &options).values[0];
    exectime_store *store = NULL;
    exectime_status *status = cli_open_read_only(path, &store);
    if (!status)
        status = explain(store, &options);
    exectime_store_free(store);
    return cli_fail(status);
}
