#include "store/table.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <stddef.h>

_Static_assert(offsetof(xt_entry, shape) == offsetof(xt_entry, size) + sizeof(uint64_t),
               "an entry's size and shape are hashed as one run of bytes");

static void free_entry(xt_entry *entry)
{
    xt_stats_release(&entry->stats);
    free(entry);
}

static void free_series(xt_series *series)
{
    XT_HASH_FREE(series->entries, free_entry);
    if (series->watcher)
        series->watcher->free(series->watcher);
    free(series);
}

void xt_table_release(xt_table *table)
{
    XT_HASH_FREE(table->series, free_series);
    xt_device_index_free(&table->backends);
    xt_workloads_free(&table->workloads);
    table->entry_count = 0;
}

xt_series *xt_table_find(const xt_table *table, const xt_series_key *key)
{
    char packed[XT_PACKED_KEY_SIZE];
    size_t length = xt_series_key_pack(key, packed);
    xt_series *series;
    HASH_FIND(hh, table->series, packed, length, series);
    return series;
}

xt_entry *xt_series_find(const xt_series *series, uint64_t size, const char *shape)
{
    char on_stack[512];
    size_t length = sizeof size + strlen(shape);
    char *packed = length < sizeof on_stack ? on_stack : malloc(length + 1);
    if (!packed)
        return NULL;
    memcpy(packed, &size, sizeof size);
    stpcpy(packed + sizeof size, shape);
    xt_entry *entry;
    HASH_FIND(hh, series->entries, packed, length, entry);
    if (packed != on_stack)
        free(packed);
    return entry;
}

static exectime_status *index_devices(xt_table *table, const xt_series_key *key)
{
    XT_TRY(xt_device_index_add(&table->backends, key->backend, key->device));
    exectime_status *status =
        key->transfer ? xt_device_index_add(&table->backends, key->name, key->to_device) : NULL;
    if (status)
        xt_device_index_remove(&table->backends, key->backend, key->device);
    return status;
}

static exectime_status *add_series(xt_table *table, const xt_series_key *key, xt_series **added)
{
    char packed[XT_PACKED_KEY_SIZE];
    size_t length = xt_series_key_pack(key, packed);
    xt_series *series = calloc(1, sizeof *series + length);
    if (!series)
        return xt_no_memory();
    series->key = xt_series_key_unpack(memcpy(series->packed_key, packed, length));
    HASH_ADD_KEYPTR(hh, table->series, series->packed_key, length, series);
    if (!XT_HASH_KEEP(series))
        return xt_no_memory();
    exectime_status *status = index_devices(table, key);
    if (status) {
        HASH_DEL(table->series, series);
        free(series);
        return status;
    }
    *added = series;
    return NULL;
}

static void remove_series(xt_table *table, xt_series *series)
{
    xt_device_index_remove(&table->backends, series->key.backend, series->key.device);
    if (series->key.transfer)
        xt_device_index_remove(&table->backends, series->key.name, series->key.to_device);
    table->entry_count -= HASH_COUNT(series->entries);
    HASH_DEL(table->series, series);
    free_series(series);
}

static exectime_status *add_entry(xt_table *table, xt_series *series, const xt_key *key,
                                  const xt_stats *stats, xt_entry **added)
{
    size_t shape_length = strlen(key->shape);
    xt_entry *entry = calloc(1, sizeof *entry + shape_length + 1);
    if (!entry)
        return xt_no_memory();
    entry->size = key->size;
    memcpy(entry->shape, key->shape, shape_length + 1);
    exectime_status *status = xt_stats_merge(&entry->stats, stats);
    if (!status) {
        const char *packed = (const char *)entry + offsetof(xt_entry, size);
        HASH_ADD_KEYPTR(hh, series->entries, packed, sizeof entry->size + shape_length, entry);
        status = XT_HASH_ADDED(entry) ? NULL : xt_no_memory();
    }
    if (status) {
        free_entry(entry);
        return status;
    }
    table->entry_count++;
    *added = entry;
    return NULL;
}

/* `*series` is the key's series, or NULL while the table lacks it. */
static exectime_status *add_to_series(xt_table *table, xt_series **series, const xt_key *key,
                                      uint64_t work, const xt_stats *stats, bool key_is_checked)
{
    xt_entry *entry = *series ? xt_series_find(*series, key->size, key->shape) : NULL;
    if (entry) {
        XT_TRY(xt_stats_merge(&entry->stats, stats));
    } else {
        if (!key_is_checked)
            XT_TRY(xt_key_check(key));
        if (!*series)
            XT_TRY(add_series(table, &key->series, series));
        exectime_status *status = add_entry(table, *series, key, stats, &entry);
        if (status) {
            if (!(*series)->entries && !(*series)->unsupported)
                remove_series(table, *series);
            return status;
        }
    }
    if (work > entry->work)
        entry->work = work > INT64_MAX ? INT64_MAX : work;
    if (key->bytes > entry->bytes)
        entry->bytes = key->bytes > INT64_MAX ? INT64_MAX : key->bytes;
    if ((*series)->watcher)
        (*series)->watcher->added((*series)->watcher, entry, stats);
    return NULL;
}

exectime_status *xt_table_add_stats(xt_table *table, const xt_key *key, uint64_t work,
                                    const xt_stats *stats)
{
    if (!stats->count)
        return NULL;
    xt_series *series = xt_table_find(table, &key->series);
    return add_to_series(table, &series, key, work, stats, false);
}

exectime_status *xt_table_add_sample(xt_table *table, const xt_key *key, uint64_t work,
                                     const xt_sample *sample)
{
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(sample, xt_wall_clock_us(), &room);
    return xt_table_add_stats(table, key, work, &stats);
}

exectime_status *xt_table_mark_unsupported(xt_table *table, const xt_series_key *key)
{
    XT_TRY(xt_series_key_check(key));
    xt_series *series = xt_table_find(table, key);
    if (!series)
        XT_TRY(add_series(table, key, &series));
    series->unsupported = true;
    return NULL;
}

exectime_status *xt_table_add_series(xt_table *table, const xt_series_key *key,
                                     const xt_series *source)
{
    XT_TRY(source->unsupported ? xt_table_mark_unsupported(table, key) : xt_series_key_check(key));
    xt_series *series = xt_table_find(table, key);
    for (const xt_entry *entry = source->entries; entry; entry = entry->hh.next)
        XT_TRY(add_to_series(table, &series,
                             &(xt_key){*key, entry->size, entry->shape, entry->bytes}, entry->work,
                             &entry->stats, true));
    return NULL;
}

exectime_status *xt_table_merge(xt_table *into, const xt_table *from)
{
    for (const xt_series *source = from->series; source; source = source->hh.next)
        XT_TRY(xt_table_add_series(into, &source->key, source));
    return xt_workloads_merge(&into->workloads, from->workloads);
}

static exectime_status *move_entries(xt_table *into, xt_table *from, xt_series *source)
{
    if (source->unsupported)
        XT_TRY(xt_table_mark_unsupported(into, &source->key));
    xt_series *series = xt_table_find(into, &source->key);
    xt_entry *entry, *next;
    HASH_ITER (hh, source->entries, entry, next) {
        xt_key key = {source->key, entry->size, entry->shape, entry->bytes};
        XT_TRY(add_to_series(into, &series, &key, entry->work, &entry->stats, true));
        HASH_DEL(source->entries, entry); /* NOLINT(*.Malloc): it misreads uthash's links */
        free_entry(entry);
        from->entry_count--;
    }
    return NULL;
}

exectime_status *xt_table_move(xt_table *into, xt_table *from)
{
    XT_TRY(xt_workloads_move(&into->workloads, &from->workloads));
    if (!into->series) {
        from->workloads = into->workloads;
        *into = *from;
        *from = (xt_table){0};
    }
    exectime_status *status = NULL;
    for (xt_series *source = from->series; !status && source; source = source->hh.next)
        status = move_entries(into, from, source);
    if (!status)
        xt_table_release(from);
    return status;
}

size_t xt_table_remove(xt_table *table, const xt_filter *filter)
{
    size_t removed = 0;
    for (xt_series *series = table->series, *next; series; series = next) {
        next = series->hh.next;
        if (xt_filter_matches(filter, &series->key)) {
            removed += series->entries ? HASH_COUNT(series->entries) : 1;
            remove_series(table, series);
        }
    }
    size_t workloads = xt_workloads_remove(&table->workloads, filter);
    return filter->workload ? workloads : removed;
}
