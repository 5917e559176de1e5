#ifndef XT_REPORT_PAIR_DATA_H
#define XT_REPORT_PAIR_DATA_H

#include "analysis/shared/output.h"
#include "store/table.h"

/* The table's workloads side by side: with each other, and with those of a baseline, which may be
 * NULL. */
exectime_status *xt_report_write_pairs(const xt_table *table, const xt_table *baseline,
                                       xt_output *output);

#endif
