/* A store as one HTML page, whose sources are in page/. The data go into it as JSON arrays, which
 * page/model.js reads. */
#ifndef XT_REPORT_H
#define XT_REPORT_H

#include "analysis/compare/diff.h"

xt_json_lines xt_report_begin_data(xt_output *output, const char *name);
void xt_report_end_data(const xt_json_lines *lines);

/* An array of integers. NULL without memory. */
json_object *xt_report_numbers(const int64_t *numbers, size_t count);

exectime_status *xt_report_write_entries(const xt_table *table, xt_output *output);

/* The comparison is NULL without a baseline. */
exectime_status *xt_report_write_workloads(const xt_table *table, xt_diff *diff, xt_output *output);

/* The page without its data, line by line, ending in NULL. The build makes it. */
extern const char *const xt_report_page[];

#endif
