#include "analysis/compare/noise.h"

#include "libprofiler/base/clock.h"

#include <math.h>
#include <stdlib.h>

/* Of a long op's time that was worked out from how much others stalled. */
#define STALL_NOISE 0.25

/* How far a rank may be off, in percent: a quartile for few samples, and then two standard errors.
 */
static unsigned rank_reach(uint64_t count)
{
    return (unsigned)fmin(25, ceil(100 / sqrt(fmax(1, (double)count))));
}

/* How far the true median may be from the measured one, upwards or downwards. */
static double median_noise(const xt_stats *stats, bool upwards)
{
    unsigned reach = rank_reach(stats->count);
    int64_t bound = xt_stats_percentile(stats, upwards ? 50 + reach : 50 - reach);
    return (double)llabs(bound - xt_stats_percentile(stats, 50)) * xt_self_share(stats);
}

/* One tick of such a clock proves nothing. */
static bool in_microseconds(const xt_stats *stats)
{
    return stats->min_ns % XT_MICROSECOND == 0 && stats->max_ns % XT_MICROSECOND == 0 &&
           stats->total_ns % XT_MICROSECOND == 0;
}

xt_time_change xt_median_change(const xt_stats *before, const xt_stats *after)
{
    int64_t old_ns = xt_stats_percentile(before, 50);
    int64_t new_ns = xt_stats_percentile(after, 50);
    double noise = median_noise(before, new_ns > old_ns) + median_noise(after, new_ns <= old_ns);
    if (in_microseconds(before) && in_microseconds(after))
        noise = fmax(noise, XT_MICROSECOND);
    return (xt_time_change){(double)old_ns * xt_self_share(before),
                            (double)new_ns * xt_self_share(after), noise};
}

xt_estimate xt_capped_mean(const xt_stats *stats)
{
    double count = (double)stats->count;
    unsigned percent = stats->count < 10 ? (unsigned)(100 - 100 / count) : 90;
    double cap_ns = 2 * (double)xt_stats_percentile(stats, percent);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < stats->times.length; i++) {
        const xt_bucket *bucket = &stats->times.buckets[i];
        double ns = fmin((double)xt_bucket_middle_ns(bucket->index), cap_ns);
        sum += ns * (double)bucket->count;
        squares += ns * ns * (double)bucket->count;
    }
    double variance = fmax(0, squares - sum * sum / count) / fmax(1, count - 1);
    double mean = ((double)stats->max_ns <= cap_ns ? (double)stats->total_ns : sum) / count;
    double noise = stats->count < XT_COMPARE_MIN_SAMPLES ? mean : 2 * sqrt(variance / count);
    if (in_microseconds(stats))
        noise = fmax(noise, 0.75 * XT_MICROSECOND);
    return (xt_estimate){mean * xt_self_share(stats), noise * xt_self_share(stats)};
}

xt_estimate xt_ranked_time(const xt_workload *workload, const xt_layer *layer, unsigned percent)
{
    const xt_stats *times = &layer->stats.times;
    double ns = xt_typical_self_ns(workload, layer, percent);
    unsigned reach = rank_reach(xt_layer_timed_runs(workload, layer));
    /* Downwards only, since a stall adds time and never takes any. */
    double noise = ns - xt_typical_self_ns(workload, layer, percent > reach ? percent - reach : 0);
    if (times->count < XT_COMPARE_MIN_SAMPLES)
        noise = ns;
    if (in_microseconds(times))
        noise = fmax(noise, 0.75 * XT_MICROSECOND * xt_layer_per_run(workload, layer).calls);
    return (xt_estimate){ns, fmax(noise, 0)};
}

xt_estimate xt_quiet_time(const xt_workload *workload, const xt_stalls *stalls,
                          const xt_layer *layer)
{
    xt_estimate fast = xt_ranked_time(workload, layer, XT_QUIET_RUN);
    double ns = xt_quiet_self_ns(workload, stalls, layer);
    return ns < (1 - STALL_NOISE) * fast.ns ? (xt_estimate){ns, STALL_NOISE * ns} : fast;
}
