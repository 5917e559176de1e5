#include "analysis/compare/noise.h"

#include "libprofiler/base/clock.h"

#include <math.h>
#include <stdlib.h>

double xt_unnested_share(const xt_stats *stats)
{
    return stats->total_ns ? (double)stats->self_ns / (double)stats->total_ns : 1;
}

/* How far the true median may be from the measured one, upwards or downwards: as far as a quartile
 * for few samples, and then two standard errors of its rank. */
static double median_doubt(const xt_stats *stats, bool upwards)
{
    unsigned reach = (unsigned)fmin(25, ceil(100 / sqrt((double)stats->count)));
    int64_t bound = xt_stats_percentile(stats, upwards ? 50 + reach : 50 - reach);
    return (double)llabs(bound - xt_stats_percentile(stats, 50)) * xt_unnested_share(stats);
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
    double doubt = median_doubt(before, new_ns > old_ns) + median_doubt(after, new_ns <= old_ns);
    if (in_microseconds(before) && in_microseconds(after))
        doubt = fmax(doubt, XT_MICROSECOND);
    return (xt_time_change){(double)old_ns * xt_unnested_share(before),
                            (double)new_ns * xt_unnested_share(after), doubt};
}

xt_mean xt_capped_mean(const xt_stats *stats)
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
    double doubt = stats->count < XT_COMPARE_MIN_SAMPLES ? mean : 2 * sqrt(variance / count);
    if (in_microseconds(stats))
        doubt = fmax(doubt, 0.75 * XT_MICROSECOND);
    return (xt_mean){mean * xt_unnested_share(stats), doubt * xt_unnested_share(stats)};
}
