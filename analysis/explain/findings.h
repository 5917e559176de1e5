/* What makes workloads slow, and what to try. docs/commands/explain.md gives the rules. */
#ifndef XT_FINDINGS_H
#define XT_FINDINGS_H

#include "analysis/explain/rules.h"

#include <json.h>

#define XT_MOST_FINDINGS 5

/* It points into the table. */
typedef struct xt_findings {
    xt_finding *items; /* by the time to gain, the most first */
    size_t count;
    size_t capacity;
    xt_arena texts;
} xt_findings;

/* Of the workloads of this name and their phases, or of all for NULL. The table's other workloads
 * show what its devices can do. Release them, after a failure too. */
exectime_status *xt_findings_of(const xt_table *table, const char *workload, xt_findings *findings);
void xt_findings_release(xt_findings *findings);

/* Whether a workload's name is `wanted`, or "WANTED: PHASE". */
bool xt_is_phase_of(const char *name, const char *wanted);

/* NULL without memory. */
json_object *xt_finding_to_json(const xt_finding *finding);

#endif
