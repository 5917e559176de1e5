#ifndef XT_REPORT_WORKLOAD_DATA_H
#define XT_REPORT_WORKLOAD_DATA_H

#include "analysis/compare/diff.h"

/* The comparison is NULL without a baseline. */
exectime_status *xt_report_write_workloads(const xt_table *table, xt_diff *diff, xt_output *output);

#endif
