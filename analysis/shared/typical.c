#include "analysis/shared/typical.h"

#include <math.h>

#define STALLED_FACTOR 1.25

/* A run may call a layer several times, at different sizes. So the sorted samples are cut into one
 * group for each call, and each group gives its own percentile. */
double xt_typical_ns(const xt_stats *times, uint64_t runs, unsigned percent)
{
    double count = (double)times->count;
    double calls = count / (double)(runs ? runs : 1);
    double groups = runs ? round(calls) : 1;
    if (groups <= 1)
        return calls * (double)xt_stats_percentile(times, percent);
    double below = 0, taken = 0, sum = 0;
    for (size_t i = 0; i < times->times.length; i++) {
        const xt_bucket *bucket = &times->times.buckets[i];
        below += (double)bucket->count;
        double reached = fmin(groups, floor(below * groups / count - percent / 100.0) + 1);
        double ns = (double)xt_bucket_middle_ns(bucket->index);
        sum += (reached - taken) * fmin(fmax(ns, (double)times->min_ns), (double)times->max_ns);
        taken = reached;
    }
    return sum * calls / groups;
}

double xt_typical_self_ns(const xt_workload *workload, const xt_layer *layer, unsigned percent)
{
    const xt_stats *times = &layer->stats.times;
    double typical = xt_typical_ns(times, workload->timed_runs, percent);
    if (times->self_ns == times->total_ns)
        return typical;
    /* Only the sum of the self times is kept. Stalls too long to be in it were in nested ops. */
    double runs = workload->timed_runs ? (double)workload->timed_runs : 1;
    double self = (double)times->self_ns / runs, total = (double)times->total_ns / runs;
    double stalls = total - typical;
    if (stalls <= 0)
        return self * typical / total;
    return stalls <= self ? self - stalls : fmin(self, typical);
}

xt_median_run xt_median_run_of(const xt_workload *workload)
{
    const xt_median_run plain = {XT_MEDIAN_RUN, 1};
    const xt_stats *latency = &workload->latency;
    if (!workload->timed_runs || !latency->count)
        return plain;
    double mean_ops = 0, median_ops = 0, quiet_ops = 0;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        mean_ops += (double)layer->stats.times.self_ns / (double)workload->timed_runs;
        median_ops += xt_typical_self_ns(workload, layer, XT_MEDIAN_RUN);
        quiet_ops += xt_typical_self_ns(workload, layer, XT_QUIET_RUN);
    }
    double median = (double)xt_stats_percentile(latency, 50);
    double rare_stalls = fmax(0, (double)latency->total_ns / (double)latency->count - median);
    double in_ops = fmin(median, mean_ops - rare_stalls);
    return quiet_ops > 0 && in_ops > STALLED_FACTOR * median_ops
               ? (xt_median_run){XT_QUIET_RUN, in_ops / quiet_ops}
               : plain;
}
