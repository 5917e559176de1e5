/* What a workload's numbers are worth: how its runs were timed, and what the machine did to them.
 * All of it is kept as metrics. */
#ifndef XT_CONDITIONS_H
#define XT_CONDITIONS_H

#include "store/workload.h"

#include <exectime/samples.h>

#define XT_SLOWED_LATENCY "slowed_latency"
#define XT_SKIPPED_RUNS "skipped_runs"
#define XT_MEANS "means"
#define XT_GAUGED_LATENCY "gauged_latency"
#define XT_CORE_WAIT "core_wait"
#define XT_REFERENCE "reference"
#define XT_UNWAITED_LATENCY "unwaited_latency"
#define XT_RELATIVE_LATENCY "relative_latency"

/* The relative latency is a run's unwaited latency, if the reference had taken this long. */
#define XT_STANDARD_REFERENCE_NS 1e6

/* A machine on which runs wait for this share of their time is busy. */
#define XT_BUSY_SHARE 0.1

/* Without a gauge, ops stalled if their means are this many times their undisturbed times. */
#define XT_STALLED_FACTOR 1.25

/* Adds a run's latency and its conditions. */
exectime_status *xt_workloads_add_time(xt_workload **workloads, const xt_workload_key *key,
                                       const exectime_run_time *time, bool slowed);

/* The values of a figure of the whole workload; empty if it has none. */
const xt_stats *xt_workload_values(const xt_workload *workload, const char *name);

/* Of the runs that timing their ops did not slow, if there are any, and else of the others. */
const xt_stats *xt_workload_latency(const xt_workload *workload);

/* For a workload that was not gauged: whether nearly every run stalled in one op or another. Its
 * latency then tells of the machine more than of the model. */
bool xt_workload_looks_stalled(const xt_workload *workload);

typedef struct xt_conditions {
    bool gauged;         /* the next two are known */
    double waited_share; /* of its runs' time, they waited this much for a core */
    bool busy;
    int64_t reference_ns; /* the median; -1 if it was not timed */
    int64_t unwaited_ns;  /* the median latency without the waits; -1 if that is not known */
    bool slowed;          /* its latency includes the cost of timing ops */
    bool means;           /* its times are means, whose scatter is not known */
    uint64_t skipped_runs;
} xt_conditions;

xt_conditions xt_workload_conditions(const xt_workload *workload);

#endif
