#include "store/estimate/times.h"

static int64_t launch_ns(const xt_stats *stats)
{
    return xt_is_timed_on_host(stats) ? 0 : xt_stats_host_median(stats);
}

xt_times xt_times_of(const xt_stats *stats, const xt_stats *latest)
{
    xt_times times = {
        .ns = xt_stats_percentile(stats, 50),
        .mean_host_ns = stats->host_ns / (int64_t)stats->count,
        .launch_ns = launch_ns(stats),
        .samples = stats->count,
        .drift = xt_drift_of(latest),
    };
    xt_stats_range(stats, &times.low_ns, &times.high_ns);
    return times;
}

/* The share of the samples, in percent, that are not far slower than the fast ones. */
static unsigned unstalled_percent(const xt_stats *stats)
{
    int64_t fast_ns = xt_stats_percentile(stats, 5);
    int64_t limit_ns =
        xt_add_ns(fast_ns, fast_ns > XT_LEAST_STALL_NS ? fast_ns : XT_LEAST_STALL_NS);
    if (stats->max_ns <= limit_ns || !xt_is_timed_on_host(stats))
        return 100;
    double below = 0;
    for (size_t i = 0; i < stats->times.length; i++)
        if (xt_bucket_floor_ns(stats->times.buckets[i].index) <= limit_ns)
            below += (double)stats->times.buckets[i].count;
    return (unsigned)(100 * below / (double)stats->count);
}

xt_times xt_unstalled_times_of(const xt_stats *stats)
{
    xt_times times = xt_times_of(stats, stats);
    unsigned percent = unstalled_percent(stats);
    if (percent == 100)
        return times;
    times.low_ns = xt_stats_percentile(stats, percent / 10);
    times.ns = times.mean_host_ns = xt_stats_percentile(stats, percent / 2);
    times.high_ns = xt_stats_percentile(stats, percent * 9 / 10);
    times.drift = (xt_drift){.ratio = 1};
    return times;
}

double xt_median_ns(const xt_stats *stats, xt_asking how)
{
    double ns =
        (double)xt_stats_percentile(stats, how.unstalled ? unstalled_percent(stats) / 2 : 50);
    return how.self_time ? ns * xt_self_share(stats) : ns;
}

static int64_t whole_ns(double ns)
{
    return ns > 1 ? xt_ns_from_double(ns + 0.5) : 1;
}

xt_times xt_times_around(double ns, double spread)
{
    return (xt_times){.ns = whole_ns(ns),
                      .low_ns = whole_ns(ns / spread),
                      .high_ns = whole_ns(ns * spread),
                      .mean_host_ns = whole_ns(ns),
                      .drift = {.ratio = 1}};
}
