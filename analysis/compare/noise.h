/* Telling a change from noise. A time's noise is how far chance alone could have moved it. */
#ifndef XT_NOISE_H
#define XT_NOISE_H

#include "analysis/shared/typical.h"

#include <math.h>
#include <stdbool.h>

/* On each side, to judge anything: the fewest whose quartiles are not their extremes. */
#define XT_COMPARE_MIN_SAMPLES 5

/* Between two processes, light entries and layers often move by more than any useful threshold. So
 * a change counts only if it is this share of the whole. */
#define XT_LEAST_SHARE 0.01

/* A layer or a block fails a comparison by itself only if it loses this share of the run. */
#define XT_FAILING_SHARE 0.03

typedef struct xt_time_change {
    double old_ns;
    double new_ns;
    double noise_ns;
} xt_time_change;

static inline bool xt_is_slower(xt_time_change change, double factor)
{
    return change.new_ns > change.old_ns * factor &&
           change.new_ns - change.old_ns > change.noise_ns;
}

static inline bool xt_is_faster(xt_time_change change, double factor)
{
    return xt_is_slower((xt_time_change){change.new_ns, change.old_ns, change.noise_ns}, factor);
}

/* The medians of the self times, and of the whole times where nothing is nested. */
xt_time_change xt_median_change(const xt_stats *before, const xt_stats *after);

typedef struct xt_estimate {
    double ns;
    double noise_ns;
} xt_estimate;

static inline xt_time_change xt_estimate_change(xt_estimate before, xt_estimate after)
{
    return (xt_time_change){before.ns, after.ns, hypot(before.noise_ns, after.noise_ns)};
}

/* The mean self time, in which no sample counts for more than twice the 90th percentile, or twice
 * the second slowest. So it follows a slow tail, but not one stall. */
xt_estimate xt_capped_mean(const xt_stats *stats);

/* A layer's self time in the run of that rank, in percent. */
xt_estimate xt_ranked_time(const xt_workload *workload, const xt_layer *layer, unsigned percent);

/* The same without stalls. */
xt_estimate xt_quiet_time(const xt_workload *workload, const xt_stalls *stalls,
                          const xt_layer *layer);

#endif
