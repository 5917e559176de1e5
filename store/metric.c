#include "store/metric.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "store/key.h"

#define KEY_SIZE (4 * (XT_MAX_NAME_BYTES + 1))

static size_t pack(const xt_metric_key *key, char packed[KEY_SIZE])
{
    const char *texts[] = {key->name, key->label, key->op, key->detail};
    return xt_pack_texts(texts, XT_LENGTH(texts), packed, KEY_SIZE);
}

xt_metric *xt_metrics_find(const xt_metric *metrics, const xt_metric_key *key)
{
    char packed[KEY_SIZE];
    size_t length = pack(key, packed);
    xt_metric *metric;
    HASH_FIND(hh, metrics, packed, length, metric);
    return metric;
}

static void free_metric(xt_metric *metric)
{
    xt_stats_release(&metric->values);
    free(metric);
}

static exectime_status *add_new(xt_metric **metrics, const xt_metric_key *key,
                                const xt_stats *values)
{
    XT_TRY(xt_name_check(key->name, "the metric's name"));
    XT_TRY(xt_text_check(key->label, XT_MAX_NAME_BYTES, "the metric's label"));
    XT_TRY(xt_text_check(key->op, XT_MAX_NAME_BYTES, "the metric's op"));
    XT_TRY(xt_text_check(key->detail, XT_MAX_NAME_BYTES, "the metric's detail"));
    char packed[KEY_SIZE];
    size_t length = pack(key, packed);
    xt_metric *made = calloc(1, sizeof *made + length);
    if (!made)
        return xt_no_memory();
    made->key.name = memcpy(made->packed_key, packed, length);
    made->key.label = made->key.name + strlen(key->name) + 1;
    made->key.op = made->key.label + strlen(key->label) + 1;
    made->key.detail = made->key.op + strlen(key->op) + 1;
    exectime_status *status = xt_stats_merge_times(&made->values, values);
    if (!status) {
        HASH_ADD_KEYPTR(hh, *metrics, made->packed_key, length, made);
        status = XT_HASH_ADDED(made) ? NULL : xt_no_memory();
    }
    if (status)
        free_metric(made);
    return status;
}

exectime_status *xt_metrics_add(xt_metric **metrics, const xt_metric_key *key,
                                const xt_stats *values)
{
    if (!values->count)
        return NULL;
    const xt_metric_key folded = {key->name, XT_FOLDED_LABEL, key->op, ""};
    xt_metric *metric = xt_metrics_find(*metrics, key);
    if (!metric && (key->label[0] || key->detail[0]) && HASH_COUNT(*metrics) >= XT_MAX_METRICS)
        metric = xt_metrics_find(*metrics, key = &folded);
    return metric ? xt_stats_merge_times(&metric->values, values) : add_new(metrics, key, values);
}

void xt_metrics_remove(xt_metric **metrics, xt_metric *metric)
{
    HASH_DEL(*metrics, metric); /* NOLINT(*.Malloc): it misreads uthash's links */
    free_metric(metric);
}

static int compare_keys(const xt_metric *a, const xt_metric *b)
{
    unsigned shorter = a->hh.keylen < b->hh.keylen ? a->hh.keylen : b->hh.keylen;
    return memcmp(a->packed_key, b->packed_key, shorter);
}

void xt_metrics_sort(xt_metric **metrics)
{
    HASH_SORT(*metrics, compare_keys);
}

void xt_metrics_free(xt_metric **metrics)
{
    XT_HASH_FREE(*metrics, free_metric);
}
