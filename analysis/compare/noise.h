/* Telling a change from noise. A time's doubt is how far noise alone could have moved it. */
#ifndef XT_NOISE_H
#define XT_NOISE_H

#include "store/stats.h"

#include <stdbool.h>

/* On each side, to judge anything: the fewest whose quartiles are not their extremes. */
#define XT_COMPARE_MIN_SAMPLES 5

/* Between two processes, light entries and layers often move by more than any useful threshold. So
 * a change counts only if it is this share of the whole. */
#define XT_LEAST_SHARE 0.01

typedef struct xt_time_change {
    double old_ns;
    double new_ns;
    double doubt_ns;
} xt_time_change;

static inline bool xt_is_slower(xt_time_change change, double factor)
{
    return change.new_ns > change.old_ns * factor &&
           change.new_ns - change.old_ns > change.doubt_ns;
}

static inline bool xt_is_faster(xt_time_change change, double factor)
{
    return xt_is_slower((xt_time_change){change.new_ns, change.old_ns, change.doubt_ns}, factor);
}

/* The part of the samples' time that was not in nested ops. */
double xt_unnested_share(const xt_stats *stats);

/* The medians of the self times, and of the whole times where nothing is nested. */
xt_time_change xt_median_change(const xt_stats *before, const xt_stats *after);

typedef struct xt_mean {
    double ns;
    double doubt_ns;
} xt_mean;

/* The mean self time, in which no sample counts for more than twice the 90th percentile, or twice
 * the second slowest. So it follows a slow tail, but not one stall. */
xt_mean xt_capped_mean(const xt_stats *stats);

#endif
