/* A table as one HTML page, which needs nothing else. Its sources are in page/. */
#ifndef XT_REPORT_H
#define XT_REPORT_H

#include "analysis/compare/compare.h"

#include <stdio.h>

typedef struct xt_report {
    const char *name;
    const xt_table *table;
    const char *baseline_name; /* this and the comparison are NULL without a baseline */
    const xt_comparison *comparison;
} xt_report;

/* A failed write is left in the stream's error flag. */
exectime_status *xt_report_write(const xt_report *report, FILE *stream);

/* The page without its data, line by line, ending in NULL. The build makes it. */
extern const char *const xt_report_page[];

#endif
