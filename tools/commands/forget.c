/* exectime forget */
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"

#include <exectime/analysis.h>

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { BACKEND = CLI_FIRST_KEY, OP };

/* With no names, the one item is NULL, which matches any. */
typedef struct names {
    const char **items;
    size_t count;
} names;

typedef struct filters {
    names backends;
    names ops;
} filters;

static exectime_status *on_option(void *user, int key, const char *value)
{
    filters *self = user;
    names *list = key == BACKEND ? &self->backends : &self->ops;
    list->items[list->count++] = value;
    return key == BACKEND ? cli_check_backend(value) : NULL;
}

static exectime_status *check(void *user)
{
    const filters *self = user;
    bool has_names = self->backends.count || self->ops.count;
    if (has_names == (cli_selection()->workload != NULL))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "say what to forget, with --backend or --op, or else with --workload");
    return NULL;
}

static const cli_command command = {
    .name = "exectime forget",
    .operands = "STORE (--backend B | --op OP)... | --workload NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Drop stale entries, unsupported marks or a workload from a store.",
    .details =
        "--backend and --op may be repeated. With both, only those ops on those backends go.",
    .example = "exectime forget profile.db --backend opencl",
    .options =
        (const cli_option[]){
            {"backend", BACKEND, "B",
             "ID for all of its devices, or ID@DEVICE; with the transfers from and to it"},
            {"op", OP, "OP", "The op's name"},
            CLI_WORKLOAD_OPTION("A workload's runs and layers; the entries stay"),
            {0},
        },
    .on_option = on_option,
    .check = check,
};

static exectime_status *forget_workload(exectime_store *store, const char *name)
{
    size_t count;
    XT_TRY(exectime_store_forget_workload(store, name, &count));
    if (count)
        XT_TRY(exectime_store_save(store));
    cli_print("forgot %zu workload%s", count, cli_plural(count));
    return NULL;
}

static exectime_status *note_workload(void *found, const exectime_workload *workload,
                                      const exectime_layer *layer)
{
    (void)layer;
    *(bool *)found |= workload->timed_runs > 0;
    return NULL;
}

static exectime_status *forget(exectime_store *store, const filters *self)
{
    size_t total = 0;
    for (size_t backend = 0; !backend || backend < self->backends.count; backend++) {
        for (size_t op = 0; !op || op < self->ops.count; op++) {
            size_t count;
            XT_TRY(exectime_store_forget(store, self->backends.items[backend], self->ops.items[op],
                                         &count));
            total += count;
        }
    }
    if (total)
        XT_TRY(exectime_store_save(store));
    cli_print("forgot %zu %s", total, total == 1 ? "entry" : "entries");
    bool has_runs = false;
    if (total && self->ops.count)
        XT_TRY(exectime_store_visit_workloads(store, note_workload, &has_runs));
    if (has_runs)
        cli_note("workloads keep their runs: before measuring one again, forget it with "
                 "--workload, or the op's time per run will read too low");
    if (!total)
        cli_note_inventory(store, self->backends.items[0], false);
    return NULL;
}

static exectime_status *forget_in_file(const char *path, const filters *self)
{
    if (access(path, F_OK) != 0)
        return xt_system_error(errno, "%s", path);
    /* Under `ulimit -f`, a failed write is then reported and cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
    const char *workload = cli_selection()->workload;
    exectime_store *store;
    XT_TRY(exectime_store_open(path, NULL, &store));
    exectime_status *status = workload ? forget_workload(store, workload) : forget(store, self);
    exectime_store_free(store);
    return status;
}

int cli_forget(int argc, char **argv)
{
    const char **room = calloc(2 * (size_t)argc, sizeof *room);
    if (!room)
        return cli_fail(xt_no_memory());
    filters self = {.backends.items = room, .ops.items = room + argc};
    const char *path = cli_parse(&command, argc, argv, &self).values[0];
    exectime_status *status = forget_in_file(path, &self);
    free(room);
    return cli_fail(status);
}
