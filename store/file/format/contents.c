#include "store/file/format/contents.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

void xt_contents_release(xt_contents *contents)
{
    xt_sources_free(&contents->origin.sources);
    xt_table_release(&contents->table);
    contents->origin.id[0] = '\0';
}

exectime_status *xt_origin_set_id(xt_origin *origin, const char *id)
{
    XT_TRY(xt_id_check(id, "the store's id"));
    stpcpy(origin->id, id);
    return NULL;
}

exectime_status *xt_origin_invent_id(xt_origin *origin)
{
    uint64_t bits[2];
    if (TEMP_FAILURE_RETRY(getrandom(bits, sizeof bits, 0)) != sizeof bits)
        return xt_system_error(errno, "cannot make a random id");
    snprintf(origin->id, sizeof origin->id, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return NULL;
}

exectime_status *xt_file_version_check(int64_t version)
{
    if (version > XT_FILE_VERSION)
        return xt_error(EXECTIME_ERROR_VERSION,
                        "the store comes from a newer version of exectime: its format is %" PRId64
                        ", and release " XT_VERSION " knows formats up to %d",
                        version, XT_FILE_VERSION);
    if (version < 1)
        return xt_error(EXECTIME_ERROR_FORMAT, "there is no format version %" PRId64, version);
    return NULL;
}

exectime_status *xt_damaged(exectime_status *cause)
{
    exectime_code code = exectime_status_code(cause);
    if (code != EXECTIME_ERROR_FORMAT && code != EXECTIME_ERROR_ARGUMENT)
        return cause;
    exectime_status *status =
        xt_error(EXECTIME_ERROR_FORMAT, "the store is damaged: %s", exectime_status_message(cause));
    exectime_status_free(cause);
    return status;
}

size_t xt_pair_count(const xt_stats *stats, xt_pair_list list)
{
    const size_t counts[] = {stats->times.length, stats->host_times.length, stats->recent.length};
    return counts[list];
}

xt_pair xt_pair_at(const xt_stats *stats, xt_pair_list list, size_t position)
{
    if (list == XT_RECENT_TIMES) {
        xt_dated_sample sample = stats->recent.samples[position];
        return (xt_pair){(uint64_t)xt_dated_when_us(sample),
                         (uint64_t)xt_bucket_floor_ns(xt_dated_bucket(sample))};
    }
    xt_bucket bucket = (list == XT_TIMES ? stats->times : stats->host_times).buckets[position];
    return (xt_pair){(uint64_t)xt_bucket_floor_ns(bucket.index), bucket.count};
}

static exectime_status *append_recent(xt_recent *recent, uint64_t when_us, uint32_t index)
{
    if (when_us > XT_MAX_WHEN_US || recent->length == XT_RECENT_SAMPLES)
        return xt_error(EXECTIME_ERROR_FORMAT, "the recent times are too many, or too late");
    XT_TRY(xt_recent_reserve(recent, 1));
    recent->samples[recent->length++] = xt_date_sample((int64_t)when_us, index);
    return NULL;
}

exectime_status *xt_pair_append(xt_stats *stats, xt_pair_list list, xt_pair pair)
{
    uint64_t floor_ns = list == XT_RECENT_TIMES ? pair.second : pair.first;
    uint32_t index = xt_bucket_index((int64_t)(floor_ns & INT64_MAX));
    if ((uint64_t)xt_bucket_floor_ns(index) != floor_ns)
        return xt_error(EXECTIME_ERROR_FORMAT, "no bucket of a histogram begins at %" PRIu64 " ns",
                        floor_ns);
    if (list == XT_RECENT_TIMES)
        return append_recent(&stats->recent, pair.first, index);
    xt_histogram *histogram = list == XT_TIMES ? &stats->times : &stats->host_times;
    XT_TRY(xt_histogram_reserve(histogram, histogram->length + 1));
    histogram->buckets[histogram->length++] = (xt_bucket){.index = index, .count = pair.second};
    return NULL;
}

exectime_status *xt_stats_check_unless_empty(const xt_stats *stats)
{
    return stats->count || stats->total_ns || stats->times.length ? xt_stats_check(stats) : NULL;
}

exectime_status *xt_workloads_load_runs(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_stats *latency, uint64_t timed_runs)
{
    const xt_workload *known = xt_workloads_find(*workloads, key);
    if (known && (known->latency.count || known->timed_runs))
        return xt_error(EXECTIME_ERROR_FORMAT, "an earlier workload has the same key");
    XT_TRY(xt_stats_check_unless_empty(latency));
    XT_TRY(xt_workloads_add_runs(workloads, key, latency, timed_runs));
    /* One without runs must keep its model for the layers and metrics that follow. */
    xt_workload *kept;
    return key->model ? xt_workloads_find_or_add(workloads, key, &kept) : NULL;
}

exectime_status *xt_workloads_load_layer(xt_workload **workloads, const xt_workload_key *key,
                                         const xt_layer_key *layer, const xt_layer_stats *stats)
{
    const xt_workload *known = xt_workloads_find(*workloads, key);
    if (known && xt_workload_find_layer(known, layer))
        return xt_error(EXECTIME_ERROR_FORMAT, "an earlier layer has the same key");
    XT_TRY(xt_stats_check(&stats->times));
    return xt_workloads_add_layer(workloads, key, layer, stats);
}

exectime_status *xt_workloads_load_metric(xt_workload **workloads, const xt_workload_key *key,
                                          const xt_metric_key *metric, const xt_stats *values)
{
    const xt_workload *known = xt_workloads_find(*workloads, key);
    /* Past the cap, the metrics that are folded share a key. */
    if (known && xt_metrics_find(known->metrics, metric) &&
        HASH_COUNT(known->metrics) < XT_MAX_METRICS)
        return xt_error(EXECTIME_ERROR_FORMAT, "an earlier metric has the same key");
    XT_TRY(xt_stats_check(values));
    return xt_workloads_add_metric(workloads, key, metric, values);
}

exectime_status *xt_table_load_entry(xt_table *table, const xt_key *key, uint64_t work,
                                     const xt_stats *stats)
{
    size_t before = table->entry_count;
    XT_TRY(xt_stats_check(stats));
    XT_TRY(xt_table_add_stats(table, key, work, stats));
    if (table->entry_count == before)
        return xt_error(EXECTIME_ERROR_FORMAT, "an earlier entry has the same key");
    return NULL;
}

const char *xt_kind_name(const xt_series_key *key)
{
    return key->transfer ? "transfer" : "op";
}

exectime_status *xt_kind_parse(const char *name, xt_series_key *key)
{
    key->transfer = strcmp(name, "op") != 0;
    if (strcmp(name, xt_kind_name(key)) != 0)
        return xt_error(EXECTIME_ERROR_FORMAT, "\"kind\" is neither \"op\" nor \"transfer\"");
    return NULL;
}
