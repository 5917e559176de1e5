#ifndef XT_REPORT_ENTRY_DATA_H
#define XT_REPORT_ENTRY_DATA_H

#include "analysis/shared/output.h"
#include "store/table.h"

exectime_status *xt_report_write_entries(const xt_table *table, xt_output *output);

/* The best rates of arithmetic and of memory that each op reached on each device. */
exectime_status *xt_report_write_roofs(const xt_table *table, xt_output *output);

#endif
