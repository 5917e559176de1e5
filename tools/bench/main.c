#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"
#include "tools/cli/cli.h"
#include "tools/cli/table.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef XT_HAVE_OPENCL
exectime_status *bench_opencl(bench *results)
{
    (void)results;
    cli_warn("this build has no OpenCL");
    return NULL;
}
#endif

static const struct {
    const char *name;
    exectime_status *(*run)(bench *results);
} groups[] = {{"observer", bench_observer}, {"store", bench_store}, {"import", bench_import},
              {"model", bench_model},       {"plan", bench_plan},   {"opencl", bench_opencl}};

typedef struct request {
    bench results;
    bool json;
} request;

enum { KEY_FORMAT = CLI_FIRST_KEY, KEY_DEVICE, KEY_TRACY, KEY_QUICK };

static const cli_option options[] = {
    CLI_FORMAT_OPTION(KEY_FORMAT),
    {"device", KEY_DEVICE, "NAME", "Part of the OpenCL device's name (default: the first GPU)"},
    {"tracy", KEY_TRACY, "LIBRARY",
     "Also time a zone of this libTracyClient.so, in a network namespace of its own"},
    {"quick", KEY_QUICK, NULL, "Only check that the benchmarks run: the figures mean nothing"},
    {0},
};

static exectime_status *on_option(void *user, int key, const char *value)
{
    request *asked = user;
    if (key == KEY_FORMAT)
        return cli_parse_format(value, &asked->json);
    if (key == KEY_DEVICE)
        asked->results.device = value;
    else if (key == KEY_TRACY)
        asked->results.tracy = value;
    else
        asked->results.quick = true;
    return NULL;
}

static const cli_command command = {
    .name = "exectime-bench",
    .operands = "[GROUP...]",
    .max_operands = SIZE_MAX,
    .summary = "Measures what exectime itself costs on this machine.",
    .details =
        "The groups are observer, store, import, model, plan and opencl; the default is all. "
        "Figures that are compared are measured in turn, and are medians.",
    .example = "exectime-bench observer --format json",
    .options = options,
    .on_option = on_option,
};

static exectime_status *run_groups(bench *results, cli_operands names)
{
    bool chosen[XT_LENGTH(groups)] = {false};
    for (size_t i = 0; i < names.count; i++) {
        size_t group = 0;
        while (group < XT_LENGTH(groups) && strcmp(groups[group].name, names.values[i]) != 0)
            group++;
        if (group == XT_LENGTH(groups))
            return xt_error(EXECTIME_ERROR_ARGUMENT, "\"%s\" is not a group", names.values[i]);
        chosen[group] = true;
    }
    for (size_t group = 0; group < XT_LENGTH(groups); group++) {
        if (chosen[group] || !names.count) {
            cli_note("measuring %s", groups[group].name);
            XT_TRY(xt_error_within(groups[group].run(results), "%s", groups[group].name));
        }
    }
    return NULL;
}

static exectime_status *print_table(json_object *figures)
{
    static const xt_column columns[] = {{"Figure", XT_LEFT}, {"Value", XT_RIGHT}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    json_object_iter figure;
    json_object_object_foreachC (figures, figure) {
        xt_text_table_add(&table, "%s", figure.key);
        xt_text_table_add(&table, "%s", json_object_get_string(figure.val));
    }
    return cli_table_print(&table);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int main(int argc, char **argv)
{
    request asked = {0};
    cli_operands names = cli_parse(&command, argc, argv, &asked);
    char folder[] = "/tmp/exectime-bench-XXXXXX";
    asked.results.folder = mkdtemp(folder);
    if (!asked.results.folder)
        return cli_fail(xt_system_error(errno, "%s", folder));
    json_object *figures = asked.results.figures = json_object_new_object();
    exectime_status *status = figures ? run_groups(&asked.results, names) : xt_no_memory();
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (!status)
        status = asked.json ? cli_print_json(json_object_get(figures)) : print_table(figures);
    json_object_put(figures);
    return cli_fail(status);
}
