/* exectime-dump */
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"
#include "tools/cli/table.h"

#include <exectime/analysis.h>
#include <exectime/import.h>

#include <string.h>

enum { FORMAT = CLI_FIRST_KEY, BACKEND, OP, TOP, BY, DEPTH, FOLD, NO_FOLD };

static exectime_status *parse_size(const char *text, size_t *size)
{
    uint64_t count;
    XT_TRY(cli_parse_count(text, 1, INT64_MAX, &count));
    *size = count < INT32_MAX ? (size_t)count : INT32_MAX;
    return NULL;
}

static exectime_status *on_option(void *user, int key, const char *value)
{
    exectime_list_options *options = user;
    switch (key) {
    case BACKEND:
        XT_TRY(cli_set_once(&options->backend, value));
        return cli_check_backend(value);
    case OP:
        XT_TRY(cli_set_once(&options->op, value));
        return value[0] ? NULL : xt_error(EXECTIME_ERROR_ARGUMENT, "the op's name is empty");
    case TOP:
        return parse_size(value, &options->top);
    case DEPTH:
        return parse_size(value, &options->depth);
    case FOLD:
    case NO_FOLD:
        *(key == FOLD ? &options->fold : &options->unfold) = true;
        return NULL;
    default:
        *(key == FORMAT ? &options->format : &options->by) = value;
        return NULL;
    }
}

static bool is(const char *option, const char *value)
{
    return option && strcmp(option, value) == 0;
}

static exectime_status *check(void *user)
{
    exectime_list_options *options = user;
    options->workload = cli_selection()->workload;
    if (!is(options->format, "onert"))
        return exectime_store_list(NULL, options, NULL, NULL);
    if ((options->by && !is(options->by, "entry")) || options->top || options->depth ||
        options->workload || options->fold)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "onert's format holds every entry, so it takes no "
                                                 "--by, --top, --depth, --fold or --workload");
    return NULL;
}

#define EXAMPLE "profile.db --by block --top 10"

static const cli_command command = {
    .name = "exectime dump",
    .operands = "STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show each workload's latency and where the time goes, or list a store for another "
               "program.",
    .details = "A share is a row's self time over that of all ops on its device, or of its "
               "workload for a layer.",
    .example = "exectime dump " EXAMPLE,
    .options =
        (const cli_option[]){
            {"by", BY, "op|entry|workload|layer|block|kernel",
             "What a row is (default: op for a table, and else entry)"},
            {"top", TOP, "N", "Only the N rows with the most self time"},
            {"depth", DEPTH, "N", "Add up the layers whose labels share their first N parts"},
            {"fold", FOLD, NULL, "One row for repeated layers, in JSON and CSV too"},
            {"no-fold", NO_FOLD, NULL, "A row for each layer, in a table too"},
            {"format", FORMAT, "table|csv|json|folded|prometheus|onert",
             "folded is stacks for a flame graph (default: table)"},
            {"backend", BACKEND, "B", "Only this backend and its transfers: ID or ID@DEVICE"},
            {"op", OP, "OP", "Only this op"},
            CLI_WORKLOAD_OPTION("Only the workloads of this name"),
            CLI_CHOOSE_SETTING_OPTION,
            {0},
        },
    .on_option = on_option,
    .check = check,
};

static void on_warning(void *user, const char *message)
{
    (void)user;
    cli_warn("%s", message);
}

static exectime_status *dump(exectime_store *store, const exectime_list_options *options)
{
    if (is(options->format, "onert")) {
        const exectime_onert_export_options chosen =
            EXECTIME_STRUCT(exectime_onert_export_options, .backend = options->backend,
                            .op = options->op, .warn = on_warning);
        return exectime_store_export_onert(store, &chosen, stdout);
    }
    size_t rows;
    XT_TRY(exectime_store_list(store, options, stdout, &rows));
    if (!rows && (options->backend || options->op)) {
        cli_note("no entry matches");
        cli_note_inventory(store, options->backend, false);
    }
    return NULL;
}

int cli_dump(int argc, char **argv)
{
    cli_command named = command;
    if (strcmp(argv[0], "dump") != 0) {
        named.name = "exectime-dump";
        named.example = "exectime-dump " EXAMPLE;
    }
    exectime_list_options options = EXECTIME_STRUCT(
        exectime_list_options, .colour = cli_wants_colour(), .warn = cli_pass_on_note);
    const char *path = cli_parse(&named, argc, argv, &options).values[0];
    exectime_store *store = NULL;
    exectime_status *status = cli_open_read_only(path, &store);
    if (!status)
        status = dump(store, &options);
    exectime_store_free(store);
    return cli_fail(status);
}
