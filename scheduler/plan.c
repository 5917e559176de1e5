#include "scheduler/plan.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/base/sized.h"
#include "scheduler/planners.h"

#include <stdlib.h>

static exectime_status *count_bytes(exectime_plan *plan, xt_problem *problem,
                                    const uint8_t *backends)
{
    xt_place_set *homes;
    if (!XT_ARENA_NEW(&problem->arena, homes, problem->load_count))
        return xt_no_memory();
    for (size_t task = 0; task < problem->task_count; task++)
        for (size_t i = 0; i < problem->tasks[task].load_count; i++)
            homes[problem->tasks[task].loads[i]] |= xt_only(backends[task]);
    for (size_t load = 0; load < problem->load_count; load++)
        XT_EACH_PLACE (backend, homes[load])
            plan->bytes_used[backend] =
                xt_add_count(plan->bytes_used[backend], problem->loads[load].bytes);
    return NULL;
}

static bool measures_something(const exectime_plan *plan)
{
    for (size_t i = 0; i < plan->step_count; i++) {
        exectime_basis basis = plan->by_start[i]->estimate->basis;
        if (basis != EXECTIME_BASIS_MEASURED && basis != EXECTIME_BASIS_UNSUPPORTED)
            return true;
    }
    return false;
}

static exectime_status *fill_plan(exectime_plan *plan, xt_problem *problem,
                                  const exectime_plan_options *options)
{
    XT_TRY(xt_problem_find_places(problem, options, &plan->arena));
    XT_TRY(xt_problem_link_tasks(problem));
    XT_TRY(xt_problem_look_up_costs(problem));
    plan->summary.struct_size = sizeof plan->summary;
    plan->backends = problem->places;
    plan->backend_count = problem->place_count;
    xt_schedule schedule;
    if (!xt_schedule_init(&schedule, problem, &problem->arena))
        return xt_no_memory();
    XT_TRY(xt_plan_within_limits(problem, options, &schedule, &plan->summary));
    XT_TRY(count_bytes(plan, problem, schedule.backends));
    XT_TRY(xt_plan_add_steps(plan, problem, &schedule, options->executor));
    /* What fits alone may not fit with the rest, and would keep the rounds going for ever. */
    if (problem->capped && !measures_something(plan))
        plan->summary.unmeasured_ops = plan->summary.unmeasured_transfers = 0;
    return NULL;
}

exectime_status *exectime_plan_new(exectime_store *store, const exectime_graph *graph,
                                   const exectime_plan_options *options, exectime_plan **plan)
{
    if (plan)
        *plan = NULL;
    if (!store || !graph || !plan)
        return xt_null_argument(__func__);
    exectime_plan_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_plan_options"));
    if (own.executor != EXECTIME_EXECUTOR_SEQUENTIAL && own.executor != EXECTIME_EXECUTOR_PARALLEL)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "there is no executor %d", (int)own.executor);
    exectime_plan *made = calloc(1, sizeof *made);
    if (!made)
        return xt_no_memory();
    xt_problem problem = {.store = store, .graph = graph, .guess = own.guess};
    exectime_status *status = fill_plan(made, &problem, &own);
    xt_arena_release(&problem.arena);
    if (status)
        exectime_plan_free(made);
    else
        *plan = made;
    return status;
}

void exectime_plan_free(exectime_plan *plan)
{
    if (plan)
        xt_arena_release(&plan->arena);
    free(plan);
}

const exectime_plan_summary *exectime_plan_get_summary(const exectime_plan *plan)
{
    return plan ? &plan->summary : NULL;
}

const char *exectime_plan_backend(const exectime_plan *plan, size_t number)
{
    return plan && number < plan->backend_count ? plan->backends[number] : NULL;
}

uint64_t exectime_plan_bytes_used(const exectime_plan *plan, size_t backend)
{
    return plan && backend < XT_MAX_BACKENDS ? plan->bytes_used[backend] : 0;
}

size_t exectime_plan_step_count(const exectime_plan *plan)
{
    return plan ? plan->step_count : 0;
}

const exectime_step *exectime_plan_step(const exectime_plan *plan, size_t number)
{
    return number < exectime_plan_step_count(plan) ? plan->by_start[number] : NULL;
}

const exectime_step *exectime_plan_node_step(const exectime_plan *plan, size_t node)
{
    return plan && node < plan->node_count ? plan->by_node[node] : NULL;
}
