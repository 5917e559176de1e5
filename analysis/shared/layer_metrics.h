/* Giving layers' rows what the workload's metrics say of them: waits, memory and kernels. */
#ifndef XT_LAYER_METRICS_H
#define XT_LAYER_METRICS_H

#include "analysis/shared/layer_row.h"

/* A module that has no op gets a row of its own, so `rows` needs room for one for each metric. */
exectime_status *xt_add_layer_metrics(const xt_workload *workload, xt_layer_rows *rows);

#endif
