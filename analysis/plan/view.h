/* The two forms of what `exectime plan` prints. */
#ifndef XT_PLAN_VIEW_H
#define XT_PLAN_VIEW_H

#include "analysis/shared/output.h"
#include "libprofiler/base/saturate.h"

#include <exectime/plan.h>

/* By exectime_executor. */
static const char *const xt_executor_names[] = {"sequential", "parallel"};

typedef struct xt_alone {
    const char *obstacle; /* why it cannot run the model, or NULL */
    exectime_plan_summary summary;
} xt_alone;

typedef struct xt_plan_view {
    xt_output *output;
    const exectime_graph *graph;
    exectime_plan *plan;
    exectime_plan_options options;
    xt_alone alone[EXECTIME_PLAN_MAX_BACKENDS];
    const exectime_capacity *capacities[EXECTIME_PLAN_MAX_BACKENDS]; /* by backend; NULL for none */
} xt_plan_view;

/* The steps' times added up, by what they rest on. */
typedef struct xt_plan_shares {
    int64_t measured_ns;
    int64_t estimated_ns;
    int64_t default_ns;
} xt_plan_shares;

static inline xt_plan_shares xt_plan_find_shares(const exectime_plan *plan)
{
    xt_plan_shares shares = {0};
    for (size_t i = 0; i < exectime_plan_step_count(plan); i++) {
        const exectime_step *step = exectime_plan_step(plan, i);
        exectime_basis basis = step->estimate->basis;
        int64_t *share = basis == EXECTIME_BASIS_MEASURED  ? &shares.measured_ns
                         : basis == EXECTIME_BASIS_UNKNOWN ? &shares.default_ns
                                                           : &shares.estimated_ns;
        *share = xt_add_ns(*share, step->end_ns - step->start_ns);
    }
    return shares;
}

exectime_status *xt_write_plan_table(const xt_plan_view *view);
void xt_write_plan_json(const xt_plan_view *view);

#endif
