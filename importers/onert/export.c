#include "importers/onert/onert.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/sized.h"
#include "store/file/onert/rules.h"
#include "store/rows.h"
#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

typedef struct writer {
    json_object *root;
    exectime_onert_export_options options;
} writer;

static exectime_status *add_only_device(xt_device_index **index, const char *id, const char *device)
{
    const xt_listed_device *known = xt_device_index_find(*index, id);
    if (known && strcmp(known->name, device) != 0)
        return xt_error(EXECTIME_ERROR_AMBIGUOUS,
                        "onert's format names no devices, so it cannot hold both %s and %s: "
                        "choose one as the backend",
                        xt_device_join(id, known->name).text, xt_device_join(id, device).text);
    return known ? NULL : xt_device_index_add(index, id, device);
}

static exectime_status *check_devices(const xt_row *rows, size_t count)
{
    xt_device_index *index = NULL;
    exectime_status *status = NULL;
    for (size_t i = 0; i < count && !status; i++) {
        const xt_series_key *key = &rows[i].series->key;
        status = add_only_device(&index, key->backend, key->device);
        if (!status && key->transfer)
            status = add_only_device(&index, key->name, key->to_device);
    }
    xt_device_index_free(&index);
    return status;
}

static bool needs_escapes(const char *name)
{
    for (; *name; name++)
        if (*name == '"' || *name == '\\' || (unsigned char)*name < ' ')
            return true;
    return false;
}

static bool has_plain_names(const xt_series_key *key)
{
    return !needs_escapes(key->backend) && !needs_escapes(key->name);
}

/* Finds or adds a member that is an object or an array. NULL without memory, or without a parent.
 */
static json_object *member(json_object *parent, const char *name, json_object *(*make)(void))
{
    json_object *child = json_object_object_get(parent, name);
    if (child || !parent)
        return child;
    child = make();
    if (child && json_object_object_add(parent, name, child) == 0)
        return child;
    json_object_put(child);
    return NULL;
}

static json_object *append(json_object *array, json_object *element)
{
    if (array && element && json_object_array_add(array, element) == 0)
        return element;
    json_object_put(element);
    return NULL;
}

/* A destination that onert does not know must be a backend of the file, to read as a transfer. */
static exectime_status *add_backends(writer *file, const xt_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const xt_series_key *key = &rows[i].series->key;
        if (!has_plain_names(key))
            continue;
        bool name_destination = key->transfer && !xt_onert_has_backend(key->name);
        if (!member(file->root, key->backend, json_object_new_object) ||
            (name_destination && !member(file->root, key->name, json_object_new_object)))
            return xt_no_memory();
    }
    return NULL;
}

static const char *why_unwritable(const writer *file, const xt_series_key *key, uint64_t size,
                                  int64_t microseconds)
{
    if (!has_plain_names(key))
        return "onert cannot read a name with a quote, a backslash or a control character";
    if (!key->transfer &&
        (xt_onert_has_backend(key->name) || json_object_object_get(file->root, key->name)))
        return "an op that is named like a backend would be read as a transfer";
    if (size > UINT32_MAX)
        return "onert's sizes end at 4294967295 bytes";
    if (microseconds >= XT_ONERT_UNSUPPORTED)
        return "onert's times end at 2147483646 microseconds";
    return NULL;
}

static void warn_of(const writer *file, const xt_series_key *key, uint64_t size, const char *why)
{
    char message[3 * XT_MAX_NAME_BYTES];
    snprintf(message, sizeof message, "left out %s%s%s%s at size %" PRIu64 ": %s", key->backend,
             key->transfer ? " -> " : "/", key->name, key->quantized ? " (quantized)" : "", size,
             why);
    if (file->options.warn)
        file->options.warn(file->options.user, message);
}

static exectime_status *add_pair(writer *file, const xt_series *series, uint64_t size,
                                 int64_t microseconds)
{
    const xt_series_key *key = &series->key;
    const char *why = why_unwritable(file, key, size, microseconds);
    if (why) {
        warn_of(file, key, size, why);
        return NULL;
    }
    microseconds = series->unsupported ? XT_ONERT_UNSUPPORTED : microseconds;
    json_object *backend = json_object_object_get(file->root, key->backend);
    json_object *op = member(backend, key->name, json_object_new_object);
    json_object *pairs = member(op, key->quantized ? "1" : "0", json_object_new_array);
    json_object *pair = append(pairs, json_object_new_array_ext(2));
    if (!append(pair, json_object_new_uint64(size)) ||
        !append(pair, json_object_new_int64(microseconds)))
        return xt_no_memory();
    return NULL;
}

/* The shapes of one size make one pair, as they make one answer to a query by size. */
static exectime_status *add_size(writer *file, const xt_row *rows, size_t count)
{
    if (rows->series->unsupported)
        return add_pair(file, rows->series, 0, 0);
    xt_stats merged = {0};
    exectime_status *status = NULL;
    for (size_t i = 0; i < count && !status; i++)
        status = xt_stats_merge(&merged, &rows[i].entry->stats);
    if (!status)
        status = add_pair(file, rows->series, rows->entry->size, xt_onert_microseconds(&merged));
    xt_stats_release(&merged);
    return status;
}

static bool share_a_pair(xt_row a, xt_row b)
{
    return a.series == b.series && (a.series->unsupported || a.entry->size == b.entry->size);
}

static exectime_status *write_rows(writer *file, const xt_row *rows, size_t count, FILE *out)
{
    XT_TRY(check_devices(rows, count));
    XT_TRY(add_backends(file, rows, count));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && share_a_pair(rows[first], rows[end]))
            end++;
        XT_TRY(add_size(file, rows + first, end - first));
    }
    const char *text = xt_json_text(file->root, false);
    if (!text)
        return xt_no_memory();
    return fprintf(out, "%s\n", text) < 0 ? xt_system_error(errno, "cannot write") : NULL;
}

static exectime_status *write_table(writer *file, const xt_table *table, FILE *out)
{
    const xt_filter filter = {.backend = file->options.backend, .op = file->options.op};
    xt_row *rows;
    size_t count;
    XT_TRY(xt_table_rows(table, &rows, &count));
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++)
        if (xt_filter_matches(&filter, &rows[i].series->key))
            rows[wanted++] = rows[i];
    file->root = json_object_new_object();
    exectime_status *status = file->root ? write_rows(file, rows, wanted, out) : xt_no_memory();
    json_object_put(file->root);
    free(rows);
    return status;
}

exectime_status *exectime_store_export_onert(exectime_store *store,
                                             const exectime_onert_export_options *options,
                                             FILE *file)
{
    if (!store || !file)
        return xt_null_argument(__func__);
    writer document;
    XT_TRY(xt_sized_read(&document.options, sizeof document.options, options,
                         "exectime_onert_export_options"));
    xt_table table = {0};
    exectime_status *status = xt_store_snapshot(store, &table);
    if (!status)
        status = write_table(&document, &table, file);
    xt_table_release(&table);
    return status;
}
