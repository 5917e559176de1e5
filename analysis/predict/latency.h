/* From the time in ops to the latency of a run, by what a device's workloads show of both. */
#ifndef XT_PREDICT_LATENCY_H
#define XT_PREDICT_LATENCY_H

#include "store/table.h"

typedef struct xt_run_ops {
    double ns;
    double calls;
    double launch_ns; /* what the calls themselves take the host */
} xt_run_ops;

typedef struct xt_latency {
    double ns;
    double doubt_ns; /* the standard deviation that this step adds */
    size_t workloads;
} xt_latency;

xt_latency xt_latency_of(const xt_table *table, const char *id, const char *device, xt_run_ops ops);

#endif
