#include "analysis/compare/pairing.h"

#include "libprofiler/base/error.h"

#include <stdlib.h>

static const char *only_device(const xt_table *table, const char *id)
{
    const xt_listed_device *device = xt_device_index_find(table->backends, id);
    return device && !device->hh.next ? device->name : NULL;
}

/* Where each table has one device for an id, the two stand for each other. */
static const char *device_in(const xt_table *other, const xt_table *own, const char *id,
                             const char *device)
{
    const char *counterpart = only_device(own, id) ? only_device(other, id) : NULL;
    return counterpart ? counterpart : device;
}

/* All NULL if the other table lacks the row. */
static xt_row find_in(const xt_table *other, const xt_table *own, xt_row row)
{
    xt_series_key key = row.series->key;
    key.device = device_in(other, own, key.backend, key.device);
    if (key.transfer)
        key.to_device = device_in(other, own, key.name, key.to_device);
    const xt_series *series = xt_table_find(other, &key);
    if (!series || series->unsupported != row.series->unsupported)
        return (xt_row){0};
    if (series->unsupported)
        return (xt_row){series, NULL};
    const xt_entry *entry = xt_series_find(series, row.entry->size, row.entry->shape);
    return (xt_row){entry ? series : NULL, entry};
}

/* A mark outranks samples, so a series that has one is a single row. */
static exectime_status *list_rows(const xt_table *table, xt_row **rows, size_t *count)
{
    size_t listed;
    XT_TRY(xt_table_rows(table, rows, &listed));
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        xt_row row = (*rows)[i];
        if (!row.series->unsupported)
            (*rows)[(*count)++] = row;
        else if (!*count || (*rows)[*count - 1].series != row.series)
            (*rows)[(*count)++] = (xt_row){row.series, NULL};
    }
    return NULL;
}

static exectime_status *list_device_changes(const xt_table *old_table, const xt_table *new_table,
                                            xt_comparison *comparison)
{
    comparison->device_changes =
        calloc(HASH_COUNT(new_table->backends) + 1, sizeof(xt_device_change));
    if (!comparison->device_changes)
        return xt_no_memory();
    for (const xt_device_index *backend = new_table->backends; backend;
         backend = backend->hh.next) {
        xt_device_change change = {backend->id, only_device(old_table, backend->id),
                                   only_device(new_table, backend->id)};
        if (change.old_device && change.new_device &&
            strcmp(change.old_device, change.new_device) != 0)
            comparison->device_changes[comparison->device_change_count++] = change;
    }
    return NULL;
}

exectime_status *xt_pair_rows(const xt_table *old_table, const xt_table *new_table,
                              xt_comparison *comparison)
{
    XT_TRY(list_device_changes(old_table, new_table, comparison));
    size_t most = old_table->entry_count + HASH_COUNT(old_table->series) + new_table->entry_count +
                  HASH_COUNT(new_table->series);
    xt_change *changes = comparison->changes = calloc(most + 1, sizeof *changes);
    if (!changes)
        return xt_no_memory();

    xt_row *rows;
    size_t count;
    XT_TRY(list_rows(new_table, &rows, &count));
    for (size_t i = 0; i < count; i++)
        changes[comparison->change_count++] =
            (xt_change){.old_row = find_in(old_table, new_table, rows[i]), .new_row = rows[i]};
    free(rows);

    XT_TRY(list_rows(old_table, &rows, &count));
    for (size_t i = 0; i < count; i++)
        if (!find_in(new_table, old_table, rows[i]).series)
            changes[comparison->change_count++] = (xt_change){.old_row = rows[i]};
    free(rows);
    return NULL;
}
