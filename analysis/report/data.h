/* The report's data go into its page as JSON arrays, which page/model.js reads. */
#ifndef XT_REPORT_DATA_H
#define XT_REPORT_DATA_H

#include "analysis/shared/output.h"

xt_json_lines xt_report_begin_data(xt_output *output, const char *name);
void xt_report_end_data(const xt_json_lines *lines);

/* An array of integers. NULL without memory. */
json_object *xt_report_numbers(const int64_t *numbers, size_t count);

#endif
