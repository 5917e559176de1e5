/* From the time in ops to the latency of a run, by what a device's workloads show of both.
 * Predictions and plans share this rule. The calls that take a table need the store's lock. */
#ifndef XT_LATENCY_H
#define XT_LATENCY_H

#include "store/table.h"

#include <exectime/estimate.h>

/* What the machine did to a device's workloads. */
typedef struct xt_disturbance {
    bool gauged;     /* some workload knows */
    bool stalls;     /* ops waited for a core */
    double slowdown; /* of the ops' times without those stalls; at least 1 */
} xt_disturbance;

xt_disturbance xt_disturbance_of(const xt_table *table, const char *id, const char *device);

/* All the ops of one run, on an undisturbed machine. Start at all zero. */
typedef struct xt_run_ops {
    double ns;
    double calls;
    double launch_ns; /* what the calls themselves take the host */
} xt_run_ops;

/* What an op takes now: its recent time, if that has drifted. */
static inline int64_t xt_current_ns(const exectime_estimate *estimate)
{
    return estimate->drifted ? estimate->recent_ns : estimate->ns;
}

/* `nested` says that the run's ops lie within each other, and that this is a self time. */
void xt_run_ops_add(xt_run_ops *ops, const exectime_estimate *estimate, bool nested,
                    double slowdown);

typedef struct xt_latency {
    double ns;
    double deviation_ns; /* the standard deviation that this step adds */
    size_t workloads;
} xt_latency;

xt_latency xt_latency_of(const xt_table *table, const char *id, const char *device, xt_run_ops ops);

#endif
