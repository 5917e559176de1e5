#include "analysis/shared/typical.h"

#include "store/conditions.h"

#include <math.h>

#define TIME_SLICE_NS 1e6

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
    uint64_t runs = xt_layer_timed_runs(workload, layer);
    double typical = xt_typical_ns(times, runs, percent);
    if (times->self_ns == times->total_ns)
        return typical;
    /* Only the sum of the self times is kept. Stalls too long to be in it were in nested ops. */
    double divisor = runs ? (double)runs : 1;
    double self = (double)times->self_ns / divisor, total = (double)times->total_ns / divisor;
    double stalls = total - typical;
    if (stalls > 0 && stalls <= self)
        return self - stalls;
    return stalls > 0 && self < typical ? self : self * typical / total;
}

static bool is_long(const xt_layer *layer)
{
    return (double)layer->stats.times.min_ns > TIME_SLICE_NS;
}

xt_stalls xt_stalls_of(const xt_workload *workload)
{
    xt_conditions conditions = xt_workload_conditions(workload);
    if (conditions.gauged && !conditions.busy)
        return (xt_stalls){1};
    double mean = 0, quiet = 0;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        mean += is_long(layer) ? 0 : xt_layer_per_run(workload, layer).self_ns;
        quiet += is_long(layer) ? 0 : xt_typical_self_ns(workload, layer, XT_QUIET_RUN);
    }
    double factor = fmax(quiet > 0 ? mean / quiet : 1, 1 / fmax(1 - conditions.waited_share, 0.01));
    return (xt_stalls){factor > XT_STALLED_FACTOR ? factor : 1};
}

double xt_quiet_self_ns(const xt_workload *workload, const xt_stalls *stalls, const xt_layer *layer)
{
    double quiet = xt_typical_self_ns(workload, layer, XT_QUIET_RUN);
    const xt_stats *times = &layer->stats.times;
    if (!is_long(layer) || stalls->factor <= 1)
        return quiet;
    /* A call that ran through one slice took at least that long. */
    double least = quiet * TIME_SLICE_NS / (double)times->min_ns;
    return fmin(quiet, fmax(least, xt_layer_per_run(workload, layer).self_ns / stalls->factor));
}

bool xt_medians_mislead(const xt_workload *workload, const xt_stalls *stalls)
{
    xt_conditions conditions = xt_workload_conditions(workload);
    if (conditions.gauged)
        return conditions.busy;
    return xt_workload_latency(workload)->count ? xt_workload_looks_stalled(workload)
                                                : stalls->factor > 1;
}
