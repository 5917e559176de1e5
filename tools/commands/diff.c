/* exectime diff: what got slower or faster between two stores. */
#include "libprofiler/base/input.h"
#include "tools/cli/cli.h"
#include "tools/cli/table.h"

#include <exectime/analysis.h>

#include <string.h>

enum { OPTION_THRESHOLD = CLI_FIRST_KEY, OPTION_FORMAT };

typedef struct settings {
    double threshold; /* negative for the default */
    bool json;
} settings;

static exectime_status *on_option(void *user, int key, const char *value)
{
    settings *chosen = user;
    return key == OPTION_THRESHOLD ? cli_parse_decimal(value, &chosen->threshold)
                                   : cli_parse_format(value, &chosen->json);
}

static int compare_stores(exectime_store *before, exectime_store *after, const settings *chosen)
{
    const exectime_diff_options options =
        EXECTIME_STRUCT(exectime_diff_options, .format = chosen->json ? "json" : "table",
                        .workload = cli_selection()->workload,
                        .threshold_percent = chosen->threshold < 0 ? NULL : &chosen->threshold,
                        .colour = cli_wants_colour(), .warn = cli_pass_on_note);
    exectime_verdict verdict;
    exectime_status *status = exectime_store_diff(before, after, &options, stdout, &verdict);
    if (status)
        return cli_fail(status);
    return verdict == EXECTIME_VERDICT_PASS ? CLI_DONE : CLI_FINDING;
}

int cli_diff(int argc, char **argv)
{
    static const cli_option options[] = {
        {"threshold", OPTION_THRESHOLD, "PERCENT",
         "How much a time must grow to be a regression (default: 25)"},
        CLI_FORMAT_OPTION(OPTION_FORMAT),
        CLI_WORKLOAD_OPTION("Judge only the workloads of this name"),
        CLI_CHOOSE_SETTING_OPTION,
        {0},
    };
    static const cli_command command = {
        .name = "exectime diff",
        .operands = "OLD NEW",
        .min_operands = 2,
        .max_operands = 2,
        .summary = "List what got slower or faster between two stores, by the time lost.",
        .details = "Each workload is judged by its time per run, and the blocks and layers that "
                   "slowed are named. The exit status is 1 for a regression, and "
                   "where too little can be judged.",
        .example = "exectime diff old.db profile.db --threshold 10",
        .options = options,
        .on_option = on_option,
    };
    settings chosen = {.threshold = -1};
    cli_operands paths = cli_parse(&command, argc, argv, &chosen);

    if (xt_is_standard_input(paths.values[0]) && xt_is_standard_input(paths.values[1]))
        return cli_fail(xt_error(EXECTIME_ERROR_ARGUMENT, "only one store can be standard input"));
    exectime_store *before = NULL;
    exectime_store *after = NULL;
    exectime_status *status = cli_open_read_only(paths.values[0], &before);
    if (!status)
        status = cli_open_read_only(paths.values[1], &after);
    int exit_status = status ? cli_fail(status) : compare_stores(before, after, &chosen);
    exectime_store_free(before);
    exectime_store_free(after);
    return exit_status;
}
