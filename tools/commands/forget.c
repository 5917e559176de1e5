/* exectime forget */
#include "libprofiler/base/device.h"
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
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
    bool has_names = self->backends.count || self->ops.count || cli_selection()->setting_count;
    if (has_names == (cli_selection()->workload != NULL))
        return xt_error(
            EXECTIME_ERROR_ARGUMENT,
            "say what to forget, with --backend, --op or --setting, or else with --workload");
    return NULL;
}

static const cli_command command = {
    .name = "exectime forget",
    .operands = "STORE (--backend B | --op OP | --setting KEY=VALUE)... | --workload NAME",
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
            CLI_CHOOSE_SETTING_OPTION,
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

typedef struct forgetting {
    exectime_store *store;
    const filters *chosen;
    size_t total;
    xt_device_text last; /* the "id@device" of the entry that was visited last */
} forgetting;

static exectime_status *forget_on(forgetting *self, const char *backend)
{
    const names *ops = &self->chosen->ops;
    for (size_t op = 0; !op || op < ops->count; op++) {
        size_t count;
        XT_TRY(exectime_store_forget(self->store, backend, ops->items[op], &count));
        self->total += count;
    }
    return NULL;
}

/* A selection would also keep the backends that lack the key, and those must stay. */
static bool has_setting(const char *device, const char *setting)
{
    size_t length = strlen(setting);
    for (const char *at = strrchr(device, '['); at; at = strchr(at + 1, ' '))
        if (strncmp(at + 1, setting, length) == 0 && strspn(at + 1 + length, ",]"))
            return true;
    return false;
}

static exectime_status *forget_device_of(void *user, const exectime_entry *entry)
{
    forgetting *self = user;
    xt_device_text backend = xt_device_join(entry->backend, entry->device);
    const names *backends = &self->chosen->backends;
    bool wanted = !backends->count;
    for (size_t i = 0; i < backends->count; i++)
        wanted |= xt_device_matches(backends->items[i], entry->backend, entry->device);
    for (size_t i = 0; i < cli_selection()->setting_count; i++)
        wanted &= has_setting(entry->device, cli_selection()->settings[i]);
    wanted &= strcmp(backend.text, self->last.text) != 0;
    self->last = backend;
    return wanted ? forget_on(self, backend.text) : NULL;
}

static exectime_status *forget(exectime_store *store, const filters *self)
{
    forgetting work = {.store = store, .chosen = self};
    exectime_status *status = NULL;
    if (cli_selection()->setting_count)
        status = exectime_store_visit(store, forget_device_of, &work);
    else
        for (size_t i = 0; !status && (!i || i < self->backends.count); i++)
            status = forget_on(&work, self->backends.items[i]);
    XT_TRY(status);
    size_t total = work.total;
    if (total)
        XT_TRY(exectime_store_save(store));
    cli_print("forgot %zu %s", total, total == 1 ? "entry" : "entries");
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
