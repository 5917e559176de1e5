/* The planners. Each stops after an amount of work, never of time, so that its result repeats. */
#ifndef XT_PLANNERS_H
#define XT_PLANNERS_H

#include "scheduler/schedule.h"

/* Budgets grow with the graph, between these two sizes. */
static inline int64_t xt_budgeted_tasks(const xt_problem *problem)
{
    return xt_min(xt_max((int64_t)problem->task_count, 300), 2000);
}

/* The placement with the least sum of ops and transfers that `effort` finds, from 1 up. It knows
 * nothing of capacities, and may break a tie where it is not exact. */
exectime_status *xt_plan_sequential(const xt_problem *problem, unsigned effort, uint8_t *backends);
#define XT_FULL_EFFORT 120

exectime_status *xt_plan_parallel(const xt_problem *problem, xt_schedule *best);

/* Counts what is unmeasured into the summary, and places tasks to measure the most of it. */
void xt_plan_profiling(xt_problem *problem, uint8_t *backends, exectime_plan_summary *summary);

/* Runs the planner that the options ask for, and keeps its result within capacities and ties. */
exectime_status *xt_plan_within_limits(xt_problem *problem, const exectime_plan_options *options,
                                       xt_schedule *schedule, exectime_plan_summary *summary);

/* The stages of xt_plan_parallel. Each replaces `best` only with a better schedule. */

/* HEFT and PEFT in their common variants, each single backend, and the given placement. */
exectime_status *xt_try_lists(const xt_problem *problem, const uint8_t *placement,
                              xt_schedule *best);

/* For `work_weight`, see xt_window. */
exectime_status *xt_try_annealing(const xt_problem *problem, int64_t work_weight,
                                  xt_schedule *best);

/* Branch and bound: the optimum, if its budget lasts. `tails` is from xt_optimistic_tails. */
#define XT_MAX_SEARCHED_TASKS 20
exectime_status *xt_try_all(const xt_problem *problem, const int64_t *tails, xt_schedule *best);

/* What a list scheduler takes a transfer between two different backends to cost. */
typedef enum xt_move_rule {
    XT_MOVE_EXACT,
    XT_MOVE_MEAN,          /* over the pairs of different backends */
    XT_MOVE_MEAN_WITH_STAY /* over all pairs, of which some cost nothing */
} xt_move_rule;

/* Fills tails[task * backend_count + backend] with the least time from the task's end there to the
 * graph's, were no backend ever busy: PEFT's optimistic cost table. Exact moves give a bound. */
void xt_optimistic_tails(const xt_problem *problem, xt_move_rule rule, int64_t *tails);

#endif
