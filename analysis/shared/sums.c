#include "analysis/shared/sums.h"

#include "libprofiler/base/error.h"

exectime_status *xt_table_sum_by_op(const xt_table *table, xt_table *sums)
{
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        const xt_key key = {.series = series->key, .shape = ""};
        for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
            XT_TRY(xt_table_add_stats(sums, &key, 0, &entry->stats));
        if (series->unsupported)
            XT_TRY(xt_table_mark_unsupported(sums, &series->key));
    }
    return NULL;
}

static xt_series_key series_of(const xt_layer *layer)
{
    return (xt_series_key){layer->key.backend, layer->key.device, layer->key.op, "", false, false};
}

exectime_status *xt_table_add_layers(xt_table *entries, const xt_workload *workload)
{
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_layer_stats *stats = &layer->stats;
        const xt_key key = {series_of(layer), stats->bytes / stats->times.count, "", 0};
        XT_TRY(xt_table_add_stats(entries, &key, stats->work / stats->times.count, &stats->times));
    }
    return NULL;
}

exectime_status *xt_table_of_layers(const xt_table *table, xt_table *entries)
{
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next)
        XT_TRY(xt_table_add_layers(entries, workload));
    return NULL;
}

static size_t pack_whole_key(const xt_series_key *key, char packed[XT_PACKED_KEY_SIZE])
{
    xt_series_key forth = *key;
    forth.quantized = false;
    if (!key->transfer) {
        forth.name = "";
        return xt_series_key_pack(&forth, packed);
    }
    const xt_series_key back = {key->name, key->to_device, key->backend, key->device, true, false};
    return xt_series_key_pack(xt_series_key_compare(&forth, &back) < 0 ? &forth : &back, packed);
}

static xt_device_total *find_whole(const xt_device_total *wholes, const xt_series_key *key)
{
    char packed[XT_PACKED_KEY_SIZE];
    size_t length = pack_whole_key(key, packed);
    xt_device_total *whole;
    HASH_FIND(hh, wholes, packed, length, whole);
    return whole;
}

static void add_workload(xt_device_total *wholes, const xt_workload *workload)
{
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_series_key key = series_of(layer);
        xt_device_total *whole = find_whole(wholes, &key);
        if (whole && whole->workload != workload) {
            whole->workload = whole->has_workloads ? NULL : workload;
            whole->has_workloads = true;
        }
    }
}

static exectime_status *add_series(xt_device_total **wholes, const xt_series *series)
{
    char packed[XT_PACKED_KEY_SIZE];
    size_t length = pack_whole_key(&series->key, packed);
    xt_device_total *whole;
    HASH_FIND(hh, *wholes, packed, length, whole);
    if (!whole && (whole = calloc(1, sizeof *whole + length))) {
        whole->key = xt_series_key_unpack(memcpy(whole->packed_key, packed, length));
        HASH_ADD_KEYPTR(hh, *wholes, whole->packed_key, length, whole);
        whole = XT_HASH_KEEP(whole);
    }
    if (!whole)
        return xt_no_memory();
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
        whole->self_ns += (double)entry->stats.self_ns;
    return NULL;
}

static int compare_wholes(const xt_device_total *a, const xt_device_total *b)
{
    int order = a->key.transfer - b->key.transfer;
    order = order ? order : (a->self_ns < b->self_ns) - (a->self_ns > b->self_ns);
    return order ? order : xt_series_key_compare(&a->key, &b->key);
}

exectime_status *xt_device_totals_new(const xt_table *table, const xt_workload *workloads,
                                      xt_device_total **wholes)
{
    *wholes = NULL;
    for (const xt_series *series = table->series; series; series = series->hh.next)
        XT_TRY(add_series(wholes, series));
    for (const xt_workload *workload = workloads; workload; workload = workload->hh.next)
        add_workload(*wholes, workload);
    HASH_SORT(*wholes, compare_wholes);
    size_t rank = 0;
    for (xt_device_total *whole = *wholes; whole; whole = whole->hh.next)
        whole->rank = rank++;
    return NULL;
}

void xt_device_totals_free(xt_device_total *wholes)
{
    XT_HASH_FREE(wholes, free);
}

const xt_device_total *xt_device_total_of(const xt_device_total *wholes, const xt_series *series)
{
    return find_whole(wholes, &series->key);
}
