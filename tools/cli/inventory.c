#include "tools/cli/inventory.h"

#include "libprofiler/base/device.h"
#include "libprofiler/base/hash.h"
#include "tools/cli/cli.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_NAMES_SHOWN = 30 };

/* A set of texts. It only serves a hint, so what there is no memory for is left out. */
typedef struct name {
    UT_hash_handle hh;
    char *text;
} name;

static void free_name(name *item)
{
    if (item)
        free(item->text);
    free(item);
}

EXECTIME_PRINTF(2, 3) static void add_name(name **names, const char *format, ...)
{
    name *item = calloc(1, sizeof *item);
    va_list arguments;
    va_start(arguments, format);
    bool made = item && vasprintf(&item->text, format, arguments) >= 0;
    va_end(arguments);
    if (!made) {
        free(item);
        return;
    }
    name *twin;
    HASH_FIND_STR(*names, item->text, twin);
    if (!twin)
        HASH_ADD_KEYPTR(hh, *names, item->text, strlen(item->text), item);
    if (!XT_HASH_ADDED(item))
        free_name(item);
}

static int compare_names(const name *a, const name *b)
{
    return strcmp(a->text, b->text);
}

static void note_names(const char *owner, const char *kind, name **set)
{
    char *list = NULL;
    size_t length;
    FILE *stream = open_memstream(&list, &length);
    HASH_SORT(*set, compare_names);
    name *names = *set;
    unsigned shown = 0;
    for (name *item = names; stream && item && shown < MOST_NAMES_SHOWN; item = item->hh.next)
        fprintf(stream, "%s%s", shown++ ? ", " : "", item->text);
    if (stream && shown < HASH_COUNT(names))
        fprintf(stream, " and %u more", HASH_COUNT(names) - shown);
    if (stream && fclose(stream) == 0 && list && names)
        cli_note("%s has these %s: %s", owner, kind, list);
    else if (!names)
        cli_note("%s has no %s", owner, kind);
    free(list);
}

typedef struct inventory {
    const char *backend;
    bool transfers;
    bool stored; /* the backend is */
    name *backends;
    name *kinds; /* its ops or transfers */
} inventory;

static exectime_status *add_entry(void *user, const exectime_entry *entry)
{
    inventory *self = user;
    add_name(&self->backends, "%s", xt_device_label(entry->backend, entry->device).text);
    if (entry->to)
        add_name(&self->backends, "%s", xt_device_label(entry->to, entry->to_device).text);
    if (self->backend && !xt_device_matches(self->backend, entry->backend, entry->device) &&
        !(entry->to && xt_device_matches(self->backend, entry->to, entry->to_device)))
        return NULL;
    self->stored = true;
    const char *suffix = entry->quantized ? " (quantized)" : "";
    if (self->transfers && entry->to)
        add_name(&self->kinds, "%s → %s%s", entry->backend, entry->to, suffix);
    else if (!self->transfers && entry->op)
        add_name(&self->kinds, "%s%s", entry->op, suffix);
    return NULL;
}

void cli_note_inventory(exectime_store *store, const char *backend, bool transfers)
{
    inventory self = {.backend = backend, .transfers = transfers};
    exectime_status *status = exectime_store_visit(store, add_entry, &self);
    if (!status && self.stored)
        note_names(backend ? backend : "the store", transfers ? "transfers" : "ops", &self.kinds);
    else if (!status)
        note_names("the store", "backends", &self.backends);
    exectime_status_free(status);
    XT_HASH_FREE(self.backends, free_name);
    XT_HASH_FREE(self.kinds, free_name);
}
