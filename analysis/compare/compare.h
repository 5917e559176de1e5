/* Which entries got slower or faster between two tables. docs/diff.md gives the rules. */
#ifndef XT_COMPARE_H
#define XT_COMPARE_H

#include "analysis/compare/changes.h"
#include "analysis/compare/noise.h"

#define XT_DEFAULT_THRESHOLD_PERCENT 25.0

/* A change counts past `factor`, if it is `least_share` of its backend's time. Release the
 * comparison, after a failure too. */
exectime_status *xt_compare(const xt_table *old_table, const xt_table *new_table, double factor,
                            double least_share, xt_comparison *comparison);
void xt_comparison_release(xt_comparison *comparison);

#endif
