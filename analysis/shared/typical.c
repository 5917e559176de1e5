#include "analysis/shared/typical.h"

#include "store/conditions.h"
#include "store/estimate/times.h"

#include <math.h>

#define TIME_SLICE_NS 1e6
#define HALVINGS 10
#define FASTEST_CALLS_SPREAD 1.05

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
    const xt_stats *times = &layer->stats.times;
    return (double)times->min_ns > TIME_SLICE_NS && xt_is_timed_on_host(times);
}

static bool has_no_waits_left(const xt_workload *workload)
{
    return xt_workload_values(workload, XT_MEASURED_LATENCY)->count;
}

/* The factor at which the long ops add up to `ns`. Some of them had a sample that did not stall, so
 * it may be less than `most`. */
static double fit_factor(const xt_workload *workload, double ns, double most)
{
    double least = 1;
    for (int i = 0; i < HALVINGS; i++) {
        const xt_stalls tried = {.factor = sqrt(least * most)};
        double sum = 0;
        for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next)
            sum += is_long(layer) ? xt_quiet_self_ns(workload, &tried, layer) : 0;
        *(sum > ns ? &least : &most) = tried.factor;
    }
    return least;
}

xt_stalls xt_stalls_of(const xt_workload *workload)
{
    xt_conditions conditions = xt_workload_conditions(workload);
    if ((conditions.gauged && !conditions.busy) || has_no_waits_left(workload))
        return (xt_stalls){.factor = 1};
    double all_ns = 0, short_ns = 0, quiet_ns = 0;
    bool on_host = true;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        double ns = xt_layer_per_run(workload, layer).self_ns;
        all_ns += ns;
        short_ns += is_long(layer) ? 0 : ns;
        quiet_ns += is_long(layer) ? 0 : xt_typical_self_ns(workload, layer, XT_QUIET_RUN);
        on_host &= xt_is_timed_on_host(&layer->stats.times);
    }
    double by_gauge = 1 / fmax(1 - conditions.waited_share, 0.01);
    const xt_stats *unwaited = xt_workload_values(workload, XT_UNWAITED_LATENCY);
    if (unwaited->total_ns && workload->timed_runs && on_host && all_ns > 0) {
        double ns = fmin(all_ns / by_gauge, (double)unwaited->total_ns / (double)unwaited->count);
        return (xt_stalls){fit_factor(workload, ns - quiet_ns, all_ns / ns), ns, all_ns / ns};
    }
    double factor = fmax(quiet_ns > 0 ? short_ns / quiet_ns : 1, by_gauge);
    return (xt_stalls){.factor = factor > XT_STALLED_FACTOR ? factor : 1};
}

/* A long op may stall in nine calls of ten, and among several calls in a run, those that stalled
 * look like larger ones. So its fastest calls stand for all, if they and the stalls explain its
 * mean.
 */
static double by_fastest_calls(const xt_stalls *stalls, const xt_stats *times, double mean_ns)
{
    double call_ns = fmin((double)xt_stats_percentile(times, XT_QUIET_RUN),
                          FASTEST_CALLS_SPREAD * (double)times->min_ns);
    double calls = mean_ns * (double)times->count / (double)times->total_ns;
    double explained = call_ns * calls * stalls->overall / mean_ns;
    /* Several calls may really differ in size, so that needs better evidence. */
    return explained > (calls < 1.5 ? 0.4 : 0.65) ? call_ns * calls : INFINITY;
}

static double without_stalls(const xt_stalls *stalls, const xt_layer *layer, double fast_ns,
                             double mean_ns)
{
    if (!is_long(layer))
        return fast_ns;
    fast_ns = fmin(fast_ns, by_fastest_calls(stalls, &layer->stats.times, mean_ns));
    if (stalls->factor <= 1)
        return fast_ns;
    /* A call that ran through one slice took at least that long. */
    double least_ns = fast_ns * TIME_SLICE_NS / (double)layer->stats.times.min_ns;
    return fmin(fast_ns, fmax(least_ns, mean_ns / stalls->factor));
}

double xt_quiet_self_ns(const xt_workload *workload, const xt_stalls *stalls, const xt_layer *layer)
{
    return without_stalls(stalls, layer, xt_typical_self_ns(workload, layer, XT_QUIET_RUN),
                          xt_layer_per_run(workload, layer).self_ns);
}

double xt_quiet_total_ns(const xt_workload *workload, const xt_stalls *stalls,
                         const xt_layer *layer)
{
    const xt_stats *times = &layer->stats.times;
    uint64_t runs = xt_layer_timed_runs(workload, layer);
    return without_stalls(stalls, layer, xt_typical_ns(times, runs, XT_QUIET_RUN),
                          (double)times->total_ns / fmax(1, (double)runs));
}

bool xt_medians_mislead(const xt_workload *workload, const xt_stalls *stalls)
{
    xt_conditions conditions = xt_workload_conditions(workload);
    if (conditions.gauged)
        return conditions.busy;
    return xt_workload_latency(workload)->count ? xt_workload_looks_stalled(workload)
                                                : stalls->factor > 1;
}
