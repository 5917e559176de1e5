/* What samples say of a time, in the form that an estimate is made from. */
#ifndef XT_TIMES_H
#define XT_TIMES_H

#include "libprofiler/base/clock.h"
#include "store/estimate/drift.h"

#include <exectime/estimate.h>

/* A scheduler takes a core away for at least about this long. */
#define XT_LEAST_STALL_NS (500 * XT_MICROSECOND)

/* Only such times can hold a wait for a core. */
static inline bool xt_is_timed_on_host(const xt_stats *stats)
{
    return stats->host_ns == stats->total_ns;
}

typedef struct xt_asking {
    bool guess;     /* for an op that never ran there */
    bool self_time; /* ns, its range and recent_ns leave out the ops nested in this one */
    bool unstalled; /* samples that look as if they waited for a core are left out */
} xt_asking;

typedef struct xt_times {
    int64_t ns;
    int64_t low_ns;
    int64_t high_ns;
    int64_t mean_host_ns;
    int64_t launch_ns; /* the median on the host; 0 where the host's clock is the timer */
    uint64_t samples;
    xt_drift drift;
} xt_times;

/* `latest` is the part of `stats` that tells of drift: all of it, or the entry that ran last. */
xt_times xt_times_of(const xt_stats *stats, const xt_stats *latest);

/* A time that was worked out, on the host's clock, and within a factor of `spread`. */
xt_times xt_times_around(double ns, double spread);

/* The same as xt_times_of, without the samples that stalled. */
xt_times xt_unstalled_times_of(const xt_stats *stats);

double xt_median_ns(const xt_stats *stats, xt_asking how);

/* Sets every field of the estimate. */
static inline void xt_times_answer(const xt_times *times, exectime_basis basis,
                                   exectime_estimate *estimate)
{
    int64_t recent_ns = times->drift.ratio == 1
                            ? times->ns
                            : xt_ns_from_double((double)times->ns * times->drift.ratio + 0.5);
    int64_t running_ns = times->drift.is_clear ? recent_ns : times->ns;
    *estimate = (exectime_estimate){
        .struct_size = sizeof *estimate,
        .basis = basis,
        .ns = times->ns,
        .low_ns = times->low_ns,
        .high_ns = times->high_ns,
        .mean_host_ns = times->mean_host_ns,
        .cost_ns = running_ns > times->launch_ns ? running_ns : times->launch_ns,
        .samples = times->samples,
        .drifted = times->drift.is_clear,
        .recent_ns = recent_ns,
    };
}

#endif
