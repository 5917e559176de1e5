#include "store/estimate/times.h"

int64_t xt_launch_ns(const xt_stats *stats)
{
    return stats->host_ns == stats->total_ns ? 0 : xt_stats_host_median(stats);
}

double xt_self_share(const xt_stats *stats)
{
    return stats->self_ns < stats->total_ns ? (double)stats->self_ns / (double)stats->total_ns : 1;
}

xt_times xt_times_of(const xt_stats *stats, const xt_stats *latest)
{
    xt_times times = {
        .ns = xt_stats_percentile(stats, 50),
        .mean_host_ns = stats->host_ns / (int64_t)stats->count,
        .launch_ns = xt_launch_ns(stats),
        .samples = stats->count,
        .drift = xt_drift_of(latest),
    };
    xt_stats_range(stats, &times.low_ns, &times.high_ns);
    return times;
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
