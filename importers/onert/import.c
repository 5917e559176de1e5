#include "importers/onert/onert.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    *recognised = file->kind == XT_FILE_ONERT;
    return NULL;
}

static exectime_status *read_pairs(xt_file_reading *reading)
{
    xt_warn_of_profile_options(reading, "in onert's format");
    return xt_file_load(&reading->file, reading->lock_timeout_ns, &reading->contents);
}

const xt_importer xt_onert_importer = {probe, read_pairs};

/* Merges the shapes of each size, for the devices that the pairs have. */
static exectime_status *list_sizes(const xt_table *store, const xt_table *pairs, xt_table *sizes)
{
    for (const xt_series *series = store->series; series; series = series->hh.next) {
        const xt_listed_device *device;
        HASH_FIND_STR(xt_device_index_find(pairs->backends, series->key.backend),
                      series->key.device, device);
        for (const xt_entry *entry = series->entries; entry && device && !series->unsupported;
             entry = entry->hh.next)
            XT_TRY(xt_table_add_stats(sizes, &(xt_key){series->key, entry->size, "", 0}, 0,
                                      &entry->stats));
    }
    return NULL;
}

static bool is_exported(const xt_table *sizes, const xt_series *series, const xt_entry *pair)
{
    const xt_series *held = xt_table_find(sizes, &series->key);
    const xt_entry *size = held ? xt_series_find(held, pair->size, "") : NULL;
    return size && pair->stats.count == 1 &&
           pair->stats.total_ns / XT_MICROSECOND == xt_onert_microseconds(&size->stats);
}

static exectime_status *copy_new(const xt_table *pairs, const xt_table *store,
                                 const xt_table *sizes, xt_table *rest)
{
    for (const xt_series *series = pairs->series; series; series = series->hh.next) {
        const xt_series *held = xt_table_find(store, &series->key);
        if (series->unsupported && !(held && held->unsupported))
            XT_TRY(xt_table_mark_unsupported(rest, &series->key));
        for (const xt_entry *pair = series->entries; pair; pair = pair->hh.next)
            if (!is_exported(sizes, series, pair))
                XT_TRY(xt_table_add_stats(rest, &(xt_key){series->key, pair->size, "", 0}, 0,
                                          &pair->stats));
    }
    return NULL;
}

exectime_status *xt_onert_remove_exported(xt_table *pairs, const xt_table *store, uint64_t *removed)
{
    xt_table sizes = {0};
    xt_table rest = {0};
    exectime_status *status = list_sizes(store, pairs, &sizes);
    if (!status)
        status = copy_new(pairs, store, &sizes, &rest);
    size_t exported = pairs->entry_count - rest.entry_count;
    *removed = !status && (!rest.entry_count || exported == sizes.entry_count) ? exported : 0;
    if (*removed) {
        xt_table_release(pairs);
        *pairs = rest;
    } else {
        xt_table_release(&rest);
    }
    xt_table_release(&sizes);
    return status;
}
