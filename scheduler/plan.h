/* A finished plan from the inside. */
#ifndef XT_PLAN_H
#define XT_PLAN_H

#include "scheduler/schedule.h"

struct exectime_plan {
    xt_arena arena; /* owns all of the arrays and names */
    exectime_plan_summary summary;
    const char **backends;
    size_t backend_count;
    uint64_t bytes_used[XT_MAX_BACKENDS];
    exectime_step *steps; /* as they were made: each after what it needs */
    size_t step_count;
    const exectime_step **by_start;
    const exectime_step **by_node;
    size_t node_count;
};

/* Spells out a schedule's backends and order as steps, with their transfers and times. */
exectime_status *xt_plan_add_steps(exectime_plan *plan, xt_problem *problem,
                                   const xt_schedule *schedule, exectime_executor executor);

#endif
