#include "analysis/views/summary.h"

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

exectime_status *xt_device_totals_new(const xt_table *table, xt_device_total **wholes)
{
    *wholes = NULL;
    for (const xt_series *series = table->series; series; series = series->hh.next)
        XT_TRY(add_series(wholes, series));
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
    char packed[XT_PACKED_KEY_SIZE];
    size_t length = pack_whole_key(&series->key, packed);
    const xt_device_total *whole;
    HASH_FIND(hh, wholes, packed, length, whole);
    return whole;
}

int xt_row_compare_totals(const void *left, const void *right)
{
    const xt_row *a = left;
    const xt_row *b = right;
    int64_t a_ns = a->entry ? a->entry->stats.total_ns : -1;
    int64_t b_ns = b->entry ? b->entry->stats.total_ns : -1;
    int order = (a_ns < b_ns) - (a_ns > b_ns);
    return order ? order : xt_row_compare_keys(a, b);
}
