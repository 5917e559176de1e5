#include "tools/commands/plan/stored.h"

#include "libprofiler/base/array.h"
#include "tools/cli/cli.h"

#include <stdlib.h>
#include <string.h>

#define MOST_NAMES_SHOWN 30

bool cli_same_backend(const char *a, const char *b)
{
    size_t length = strcspn(a, "@");
    return length == strcspn(b, "@") && strncmp(a, b, length) == 0 &&
           (!a[length] || !b[length] || strcmp(a, b) == 0);
}

static exectime_status *add_name(cli_stored_backends *stored, const char *id, const char *device)
{
    char *name;
    XT_TRY(XT_RESERVE(stored->names, stored->capacity, stored->count + 1));
    if (asprintf(&name, "%s@%s", id, device) < 0)
        return xt_no_memory();
    /* Entries come in order, so the latest names are the likeliest. */
    for (size_t i = stored->count; i--;)
        if (strcmp(stored->names[i], name) == 0) {
            free(name);
            return NULL;
        }
    stored->names[stored->count++] = name;
    return NULL;
}

static exectime_status *add_entry(void *stored, const exectime_entry *entry)
{
    XT_TRY(add_name(stored, entry->backend, entry->device));
    return entry->to ? add_name(stored, entry->to, entry->to_device) : NULL;
}

static int compare_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    size_t a_length = strcspn(a, "@");
    size_t b_length = strcspn(b, "@");
    int order = strncmp(a, b, a_length < b_length ? a_length : b_length);
    if (order || a_length == b_length)
        return strcmp(a, b);
    return a_length < b_length ? -1 : 1;
}

exectime_status *cli_stored_backends_find(exectime_store *store, cli_stored_backends *stored)
{
    XT_TRY(exectime_store_visit(store, add_entry, stored));
    if (stored->count)
        qsort(stored->names, stored->count, sizeof *stored->names, compare_names);
    return NULL;
}

void cli_stored_backends_release(cli_stored_backends *stored)
{
    for (size_t i = 0; i < stored->count; i++)
        free(stored->names[i]);
    free(stored->names);
}

void cli_warn_if_not_stored(const cli_stored_backends *stored, const char *backend)
{
    for (size_t i = 0; i < stored->count; i++)
        if (cli_same_backend(stored->names[i], backend))
            return;
    cli_warn("nothing is stored for backend %s", backend);
    char list[4096] = "";
    for (size_t i = 0; i < stored->count && i < MOST_NAMES_SHOWN; i++) {
        const char *name = stored->names[i];
        size_t shown = strlen(name) - (strchr(name, '@')[1] == '\0');
        size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%.*s", i ? ", " : "", (int)shown, name);
    }
    if (stored->count)
        cli_note("the store has these backends: %s%s", list,
                 stored->count > MOST_NAMES_SHOWN ? " and more" : "");
    else
        cli_note("the store has no backends");
}
