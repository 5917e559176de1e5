/* Planning under capacities and ties. A plan that is made without them stands if it happens to keep
 * them. Otherwise a packing decides where the weights go. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"
#include "scheduler/packing.h"
#include "scheduler/planners.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_held_by_lack_of_costs(const xt_packing *packing, size_t task)
{
    const xt_problem *problem = packing->problem;
    const xt_op_costs *op = problem->tasks[task].op;
    size_t backend = packing->backends[task];
    return packing->used[backend] > problem->capacities[backend] &&
           problem->tasks[task].load_count && op->allowed == op->known &&
           op->known != op->supported;
}

static exectime_status *report_overflow(const xt_packing *packing, bool proven)
{
    const xt_problem *problem = packing->problem;
    char needs[1024] = "";
    size_t full = 0;
    XT_EACH_PLACE (backend, problem->capped) {
        uint64_t used = packing->used[backend];
        if (used <= problem->capacities[backend])
            continue;
        size_t length = strlen(needs);
        snprintf(needs + length, sizeof needs - length,
                 "%s%" PRIu64 " bytes (%s) on %s, which has %" PRIu64, full++ ? ", and " : "", used,
                 xt_size_text(used).text, problem->places[backend], problem->capacities[backend]);
    }
    /* Where several overflow, only the sum is the least: their shares could be others. */
    char more[96] = "";
    if (full > 1)
        snprintf(more, sizeof more, "%" PRIu64 " more bytes (%s), for example ",
                 packing->score.excess, xt_size_text(packing->score.excess).text);
    bool held = false;
    for (size_t task = 0; task < problem->task_count; task++)
        held |= is_held_by_lack_of_costs(packing, task);
    return xt_error(EXECTIME_ERROR_LIMIT, "the graph does not fit: %s %s%s%s",
                    proven ? "it needs at least" : "the closest placement found needs", more, needs,
                    held ? ". Some of those ops would go elsewhere if they were measured there"
                         : "");
}

/* Leaves the packing at the best that is found. */
static exectime_status *pack(xt_packing *packing)
{
    const xt_problem *problem = packing->problem;
    XT_TRY(xt_pack_greedily(packing));
    if (packing->free_count && problem->capped && !packing->least_excess)
        XT_TRY(xt_pack_by_prices(packing));
    xt_pack_by_trades(packing);
    bool proven = problem->task_count <= XT_MAX_EXACTLY_PACKED && xt_pack_exactly(packing);
    xt_packing_set(packing, packing->best);
    uint64_t excess = packing->score.excess;
    return excess ? report_overflow(packing, proven || excess == packing->least_excess) : NULL;
}

/* Makes the packing look for what the profiling mode wished, above all where that measures an op.
 */
static exectime_status *reward_wishes(xt_problem *problem, const uint8_t *wishes)
{
    for (size_t number = 0; number < problem->task_count; number++) {
        const xt_op_costs *op = problem->tasks[number].op;
        bool measures = op->estimates[wishes[number]].basis != EXECTIME_BASIS_MEASURED;
        xt_task *task = &problem->tasks[number];
        XT_TRY(xt_problem_confine(problem, number, op->allowed));
        if (!XT_ARENA_NEW(&problem->arena, task->op->cost, problem->backend_count))
            return xt_no_memory();
        XT_EACH_PLACE (backend, op->allowed)
            task->op->cost[backend] = backend == wishes[number] ? 0 : measures ? 1000 : 1;
        xt_op_allow(task->op, op->allowed);
    }
    for (size_t i = 0; i < problem->flow_count; i++)
        memset(problem->flows[i].move->cost, 0,
               problem->place_count * problem->place_count * sizeof(int64_t));
    return NULL;
}

/* Allows each task where its loads are, or where there is room for a copy of them too. Then no
 * choice that the parallel planner makes can overflow. Tied tasks stay where they are. */
static exectime_status *confine_to_room(xt_problem *problem, xt_packing *packing)
{
    for (size_t number = 0; number < problem->task_count; number++) {
        const xt_task *task = &problem->tasks[number];
        xt_place_set allowed = xt_only(packing->backends[number]);
        bool tied = task->leader != number || task->next_tied != XT_NONE;
        XT_EACH_PLACE (backend, tied ? 0 : task->op->allowed) {
            uint32_t *users = packing->users + backend;
            uint64_t bytes = packing->used[backend];
            for (size_t i = 0; i < task->load_count; i++)
                if (!users[task->loads[i] * problem->backend_count])
                    bytes += problem->loads[task->loads[i]].bytes;
            if (bytes > problem->capacities[backend])
                continue;
            for (size_t i = 0; i < task->load_count; i++)
                users[task->loads[i] * problem->backend_count]++;
            packing->used[backend] = bytes;
            allowed |= xt_only(backend);
        }
        XT_TRY(xt_problem_confine(problem, number, allowed));
    }
    return NULL;
}

/* Takes from each unit the backends where it has no room, beside the units that have no choice. */
static exectime_status *confine_to_possible(xt_problem *problem)
{
    xt_packing packing;
    if (!xt_packing_init(&packing, problem, &problem->arena))
        return xt_no_memory();
    xt_packing_set(&packing, NULL);
    for (size_t unit = 0; unit < problem->task_count; unit++) {
        xt_place_set allowed = problem->tasks[unit].op->allowed;
        if (problem->tasks[unit].leader == unit && !(allowed & (allowed - 1)))
            xt_packing_move(&packing, unit, xt_first_of(allowed));
    }
    for (size_t i = 0; i < packing.free_count; i++) {
        size_t unit = packing.free_units[i];
        xt_place_set possible = 0;
        XT_EACH_PLACE (backend, problem->tasks[unit].op->allowed) {
            xt_packing_move(&packing, unit, backend);
            possible |= packing.score.excess ? 0 : xt_only(backend);
        }
        xt_packing_move(&packing, unit, XT_UNPLACED);
        for (size_t task = unit; possible && task != XT_NONE; task = problem->tasks[task].next_tied)
            XT_TRY(xt_problem_confine(problem, task, possible));
    }
    return NULL;
}

static exectime_status *plan_freely(xt_problem *problem, const exectime_plan_options *options,
                                    xt_schedule *schedule, exectime_plan_summary *summary)
{
    for (size_t task = 0; options->profiling && task < problem->task_count; task++)
        xt_op_allow(problem->tasks[task].op, problem->tasks[task].op->supported);
    XT_TRY(xt_problem_add_limits(problem, options));
    if (!options->profiling)
        return options->executor == EXECTIME_EXECUTOR_PARALLEL
                   ? xt_plan_parallel(problem, schedule)
                   : xt_plan_sequential(problem, XT_FULL_EFFORT, schedule->backends);
    if (problem->capped)
        XT_TRY(confine_to_possible(problem));
    xt_plan_profiling(problem, schedule->backends, summary);
    return NULL;
}

exectime_status *xt_plan_within_limits(xt_problem *problem, const exectime_plan_options *options,
                                       xt_schedule *schedule, exectime_plan_summary *summary)
{
    XT_TRY(plan_freely(problem, options, schedule, summary));
    if (!options->capacity_count && !options->group_count)
        return NULL;
    if (options->profiling)
        XT_TRY(reward_wishes(problem, schedule->backends));
    xt_packing packing;
    if (!xt_packing_init(&packing, problem, &problem->arena))
        return xt_no_memory();
    xt_packing_set(&packing, schedule->backends);
    xt_packing_keep_if_best(&packing);
    bool parallel = options->executor == EXECTIME_EXECUTOR_PARALLEL && !options->profiling;
    if (!packing.score.excess && !memcmp(packing.best, schedule->backends, problem->task_count) &&
        (parallel || problem->task_count > XT_MAX_EXACTLY_PACKED))
        return NULL;
    XT_TRY(pack(&packing));
    memcpy(schedule->backends, packing.best, problem->task_count);
    if (!parallel)
        return NULL;
    xt_schedule_time(schedule, problem);
    XT_TRY(confine_to_room(problem, &packing));
    return xt_plan_parallel(problem, schedule);
}
