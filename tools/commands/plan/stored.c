#include "tools/commands/plan/stored.h"

#include "libprofiler/base/array.h"
#include "tools/cli/cli.h"

#include <stdlib.h>
#include <string.h>

#define MOST_NAMES_SHOWN 30

static exectime_status *add_name(cli_stored_backends *stored, const char *id, const char *name)
{
    const xt_device_text text = xt_device_join(id, name);
    /* Entries come in order, so the latest devices are the likeliest. */
    for (size_t i = stored->count; i--;)
        if (xt_device_matches(text.text, stored->devices[i].id, stored->devices[i].name))
            return NULL;
    XT_TRY(XT_RESERVE(stored->devices, stored->capacity, stored->count + 1));
    stored->devices[stored->count++] = xt_device_parse(text.text);
    return NULL;
}

static exectime_status *add_entry(void *stored, const exectime_entry *entry)
{
    XT_TRY(add_name(stored, entry->backend, entry->device));
    return entry->to ? add_name(stored, entry->to, entry->to_device) : NULL;
}

static int compare_devices(const void *left, const void *right)
{
    const xt_device *a = left;
    const xt_device *b = right;
    int order = strcmp(a->id, b->id);
    return order ? order : strcmp(a->name, b->name);
}

exectime_status *cli_stored_backends_find(exectime_store *store, cli_stored_backends *stored)
{
    XT_TRY(exectime_store_visit(store, add_entry, stored));
    if (stored->count)
        qsort(stored->devices, stored->count, sizeof *stored->devices, compare_devices);
    return NULL;
}

void cli_warn_if_not_stored(const cli_stored_backends *stored, const char *backend)
{
    for (size_t i = 0; i < stored->count; i++)
        if (xt_device_matches(backend, stored->devices[i].id, stored->devices[i].name))
            return;
    cli_warn("nothing is stored for backend %s", backend);
    char list[4096] = "";
    for (size_t i = 0; i < stored->count && i < MOST_NAMES_SHOWN; i++) {
        const xt_device *device = &stored->devices[i];
        size_t length = strlen(list);
        if (snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "",
                     xt_device_label(device->id, device->name).text) < 0)
            break;
    }
    if (stored->count)
        cli_note("the store has these backends: %s%s", list,
                 stored->count > MOST_NAMES_SHOWN ? " and more" : "");
    else
        cli_note("the store has no backends");
}
