#include "store/rows.h"

#include "libprofiler/base/error.h"

int xt_row_compare_keys(const void *left, const void *right)
{
    const xt_row *a = left;
    const xt_row *b = right;
    int order =
        a->series == b->series ? 0 : xt_series_key_compare(&a->series->key, &b->series->key);
    if (order || !a->entry || !b->entry)
        return order;
    if (a->entry->size != b->entry->size)
        return a->entry->size < b->entry->size ? -1 : 1;
    return strcmp(a->entry->shape, b->entry->shape);
}

exectime_status *xt_table_rows(const xt_table *table, xt_row **rows, size_t *count)
{
    *count = 0;
    *rows = calloc(table->entry_count + HASH_COUNT(table->series) + 1, sizeof **rows);
    if (!*rows)
        return xt_no_memory();
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        if (!series->entries)
            (*rows)[(*count)++] = (xt_row){series, NULL};
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            (*rows)[(*count)++] = (xt_row){series, entry};
    }
    qsort(*rows, *count, sizeof **rows, xt_row_compare_keys);
    return NULL;
}

exectime_entry xt_row_describe(xt_row row)
{
    const xt_series_key *key = &row.series->key;
    exectime_entry described = EXECTIME_STRUCT(
        exectime_entry, .backend = key->backend, .device = key->device,
        .op = key->transfer ? NULL : key->name, .to = key->transfer ? key->name : NULL,
        .to_device = key->transfer ? key->to_device : NULL, .quantized = key->quantized,
        .unsupported = row.series->unsupported);
    if (!row.entry)
        return described;
    const xt_stats *stats = &row.entry->stats;
    described.shape = row.entry->shape[0] ? row.entry->shape : NULL;
    described.size = row.entry->size;
    described.work = row.entry->work;
    described.bytes = xt_entry_bytes(row.entry);
    described.count = stats->count;
    described.total_ns = stats->total_ns;
    described.self_ns = stats->self_ns;
    described.host_ns = stats->host_ns;
    described.min_ns = stats->min_ns;
    described.median_ns = xt_stats_percentile(stats, 50);
    described.p90_ns = xt_stats_percentile(stats, 90);
    described.max_ns = stats->max_ns;
    described.last_run_us = xt_recent_last_us(&stats->recent);
    return described;
}
