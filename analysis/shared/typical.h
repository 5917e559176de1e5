/* A layer's time in a typical run, which a few preempted samples do not move. */
#ifndef XT_TYPICAL_H
#define XT_TYPICAL_H

#include "store/workload.h"

/* The rank of the run that stands for all, in percent. A busy machine only ever adds time, so a
 * fast run shows what the layer itself costs. */
#define XT_MEDIAN_RUN 50
#define XT_QUIET_RUN 10

/* The time of all calls in one of `runs` runs, nested ops included. */
double xt_typical_ns(const xt_stats *times, uint64_t runs, unsigned percent);

/* A layer's self time in such a run. Where the runs are not known, in all of them. */
double xt_typical_self_ns(const xt_workload *workload, const xt_layer *layer, unsigned percent);

/* The latency as it was measured, in a workload whose waits were left out: see undisturbed.h. */
#define XT_MEASURED_LATENCY "measured_latency"

/* What a busy machine did to a workload, as its short ops or its gauge show. */
typedef struct xt_stalls {
    double factor;  /* how many times longer its long ops took */
    double ops_ns;  /* what all ops of a run take without waits; 0 if that is not known */
    double overall; /* the ops' mean time over their time without waits; 0 if not known */
} xt_stalls;

xt_stalls xt_stalls_of(const xt_workload *workload);

/* A layer's self time in a run that nothing disturbs. An op that lasts longer than the system's
 * time slices has no such sample on a busy machine, so its time is worked out from the stalls. */
double xt_quiet_self_ns(const xt_workload *workload, const xt_stalls *stalls,
                        const xt_layer *layer);

/* The same with the ops nested in it. */
double xt_quiet_total_ns(const xt_workload *workload, const xt_stalls *stalls,
                         const xt_layer *layer);

/* Whether so many runs stalled that the median of a long op is chance. */
bool xt_medians_mislead(const xt_workload *workload, const xt_stalls *stalls);

#endif
