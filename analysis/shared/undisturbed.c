#include "analysis/shared/undisturbed.h"

#include "analysis/shared/sums.h"
#include "analysis/shared/typical.h"
#include "libprofiler/base/error.h"
#include "store/conditions.h"
#include "store/estimate/times.h"

#include <math.h>

/* If the fast samples explain less of the time than this, the runs themselves differ, as a server's
 * requests do. */
#define LEAST_EXPLAINED 0.75

static double mean_of(const xt_stats *stats)
{
    return (double)stats->total_ns / (double)stats->count;
}

/* Gives the samples these means. Those that stalled are moved to the mean. */
static exectime_status *set_means(xt_stats *stats, double ns, double self_ns)
{
    if (!xt_is_timed_on_host(stats) || ns >= mean_of(stats))
        return NULL;
    xt_stats made = {0};
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < stats->times.length; i++) {
        const xt_bucket *bucket = &stats->times.buckets[i];
        double middle =
            fmin(fmax((double)xt_bucket_middle_ns(bucket->index), (double)stats->min_ns),
                 (double)stats->max_ns);
        int64_t each = xt_ns_from_double(middle > ns + XT_LEAST_STALL_NS ? ns : middle);
        xt_sample_room room;
        xt_stats same =
            xt_stats_of_samples(&(xt_sample){each, each, each}, bucket->count, 0, &room);
        status = xt_stats_merge(&made, &same);
    }
    made.total_ns = made.host_ns = xt_ns_from_double(ns * (double)made.count);
    made.self_ns = stats->self_ns == stats->total_ns
                       ? made.total_ns
                       : xt_ns_from_double(fmin(self_ns, ns) * (double)made.count);
    xt_stats_release(stats);
    *stats = made;
    return status;
}

static exectime_status *change_layers(xt_workload *workload)
{
    const xt_stalls stalls = xt_stalls_of(workload);
    double quiet_ns = 0, mean_ns = 0;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        quiet_ns += xt_quiet_self_ns(workload, &stalls, layer);
        mean_ns += xt_layer_per_run(workload, layer).self_ns;
    }
    /* How far each layer's time is from its fast samples, towards its mean. */
    double part = quiet_ns < LEAST_EXPLAINED * stalls.ops_ns
                      ? (stalls.ops_ns - quiet_ns) / (mean_ns - quiet_ns)
                      : 0;
    for (xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        xt_stats *times = &layer->stats.times;
        const xt_per_run mean = xt_layer_per_run(workload, layer);
        double self_ns = xt_quiet_self_ns(workload, &stalls, layer);
        self_ns = (self_ns + part * (mean.self_ns - self_ns)) / mean.calls;
        double ns = xt_quiet_total_ns(workload, &stalls, layer) / mean.calls;
        XT_TRY(set_means(times, fmax(self_ns, ns + part * (mean_of(times) - ns)), self_ns));
    }
    return NULL;
}

static exectime_status *change_runs(xt_workload *workload, const xt_conditions *conditions)
{
    XT_TRY(xt_metrics_add(&workload->metrics, XT_METRIC(XT_MEASURED_LATENCY),
                          xt_workload_latency(workload)));
    if (conditions->unwaited_ns < 0)
        return NULL;
    for (xt_metric *metric = workload->metrics; metric; metric = metric->hh.next) {
        double ns = mean_of(&metric->values) * (1 - conditions->waited_share);
        XT_TRY(strcmp(metric->key.name, "token") == 0 ? set_means(&metric->values, ns, ns) : NULL);
    }
    xt_stats_reset(&workload->latency);
    return xt_stats_merge(&workload->latency, xt_workload_values(workload, XT_UNWAITED_LATENCY));
}

/* An entry follows the layers of its op that have its bytes and work. Any other has one shape, so
 * its fast samples stand for all. */
static exectime_status *change_entries(xt_series *series, const xt_table *layers)
{
    xt_series_key key = series->key;
    key.quantized = false;
    const xt_series *of_layers = xt_table_find(layers, &key);
    for (xt_entry *entry = series->entries; of_layers && entry; entry = entry->hh.next) {
        uint64_t bytes = xt_entry_bytes(entry);
        const xt_entry *like = bytes ? xt_series_find(of_layers, bytes, "") : NULL;
        const xt_stats *model = like && like->work == entry->work ? &like->stats : NULL;
        double ns =
            model ? mean_of(model) : (double)xt_stats_percentile(&entry->stats, XT_QUIET_RUN);
        XT_TRY(set_means(&entry->stats, ns, ns * xt_self_share(model ? model : &entry->stats)));
    }
    return NULL;
}

static exectime_status *change_table(xt_table *table, xt_table *layers)
{
    for (xt_workload *workload = table->workloads; workload; workload = workload->hh.next) {
        const xt_conditions conditions = xt_workload_conditions(workload);
        if (!conditions.busy)
            continue;
        XT_TRY(change_layers(workload));
        XT_TRY(change_runs(workload, &conditions));
        XT_TRY(xt_table_add_layers(layers, workload));
    }
    for (xt_series *series = table->series; series; series = series->hh.next)
        XT_TRY(change_entries(series, layers));
    return NULL;
}

exectime_status *xt_leave_waits_out(xt_table *table)
{
    xt_table layers = {0};
    exectime_status *status = change_table(table, &layers);
    xt_table_release(&layers);
    return status;
}
