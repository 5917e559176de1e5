#include "store/conditions.h"

#include "libprofiler/base/error.h"

/* A wait of one of several threads delays a run by an amount that nobody knows, so only a short one
 * is taken off. */
#define SHORT_WAIT_SHARE 0.05

exectime_status *xt_workloads_add_time(xt_workload **workloads, const xt_workload_key *key,
                                       const exectime_run_time *time, bool slowed)
{
    if (time->ns < 0 || time->waited_ns < 0 || time->reference_ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a run's time is negative");
    XT_TRY(slowed
               ? xt_workloads_add_value(workloads, key, XT_METRIC(XT_SLOWED_LATENCY), time->ns, 1)
               : xt_workloads_add_run(workloads, key, time->ns, false));
    int64_t waited_ns = !time->gauged ? 0 : time->waited_ns < time->ns ? time->waited_ns : time->ns;
    int64_t unwaited_ns = time->ns - waited_ns;
    bool tells_latency =
        !slowed && (!time->parallel || (double)waited_ns <= SHORT_WAIT_SHARE * (double)time->ns);
    double speed = time->reference_ns ? XT_STANDARD_REFERENCE_NS / (double)time->reference_ns : 0;
    const struct {
        const char *name;
        bool known;
        int64_t value;
    } figures[] = {
        {XT_GAUGED_LATENCY, time->gauged, time->ns},
        {XT_CORE_WAIT, time->gauged, waited_ns},
        {XT_REFERENCE, time->reference_ns > 0, time->reference_ns},
        {XT_UNWAITED_LATENCY, time->gauged && tells_latency, unwaited_ns},
        {XT_RELATIVE_LATENCY, time->gauged && tells_latency && time->reference_ns,
         xt_ns_from_double((double)unwaited_ns * speed)},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        XT_TRY(xt_workloads_add_value(workloads, key, XT_METRIC(figures[i].name), figures[i].value,
                                      figures[i].known));
    return NULL;
}

const xt_stats *xt_workload_values(const xt_workload *workload, const char *name)
{
    static const xt_stats none;
    const xt_metric *metric = xt_metrics_find(workload->metrics, XT_METRIC(name));
    return metric ? &metric->values : &none;
}

const xt_stats *xt_workload_latency(const xt_workload *workload)
{
    return workload->latency.count ? &workload->latency
                                   : xt_workload_values(workload, XT_SLOWED_LATENCY);
}

/* Stalls are in the layers' means and in the median run, but not in the layers' medians. */
bool xt_workload_looks_stalled(const xt_workload *workload)
{
    const xt_stats *latency = xt_workload_latency(workload);
    if (!latency->count || !workload->timed_runs)
        return false;
    double means_ns = 0, medians_ns = 0;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_stats *times = &layer->stats.times;
        const xt_per_run mean = xt_layer_per_run(workload, layer);
        bool is_one_call = mean.calls == 1 && times->self_ns == times->total_ns;
        means_ns += mean.self_ns;
        medians_ns += is_one_call ? (double)xt_stats_percentile(times, 50) : mean.self_ns;
    }
    double median_ns = (double)xt_stats_percentile(latency, 50);
    double slow_runs_ns = (double)latency->total_ns / (double)latency->count - median_ns;
    return medians_ns > 0 && median_ns > XT_STALLED_FACTOR * medians_ns &&
           means_ns - (slow_runs_ns > 0 ? slow_runs_ns : 0) > XT_STALLED_FACTOR * medians_ns;
}

static int64_t median_of(const xt_workload *workload, const char *name)
{
    const xt_stats *values = xt_workload_values(workload, name);
    return values->count ? xt_stats_percentile(values, 50) : -1;
}

xt_conditions xt_workload_conditions(const xt_workload *workload)
{
    int64_t gauged_ns = xt_workload_values(workload, XT_GAUGED_LATENCY)->total_ns;
    int64_t waited_ns = xt_workload_values(workload, XT_CORE_WAIT)->total_ns;
    double waited_share = gauged_ns ? (double)waited_ns / (double)gauged_ns : 0;
    return (xt_conditions){
        .gauged = gauged_ns > 0,
        .waited_share = waited_share,
        .busy = waited_share >= XT_BUSY_SHARE,
        .reference_ns = median_of(workload, XT_REFERENCE),
        .unwaited_ns = median_of(workload, XT_UNWAITED_LATENCY),
        .slowed = !workload->latency.count && xt_workload_latency(workload)->count,
        .means = xt_workload_values(workload, XT_MEANS)->count > 0,
        .skipped_runs = xt_workload_values(workload, XT_SKIPPED_RUNS)->count,
    };
}
