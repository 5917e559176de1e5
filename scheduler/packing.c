#include "scheduler/packing.h"

#include <string.h>

static uint64_t beyond(uint64_t bytes, uint64_t capacity)
{
    return bytes > capacity ? bytes - capacity : 0;
}

/* The greater of two bounds: what is allowed on one backend alone, and what has to go on some
 * capped one. */
static bool bound_excess(xt_packing *packing)
{
    const xt_problem *problem = packing->problem;
    bool *confined;
    if (!XT_ARENA_NEW(packing->arena, confined, problem->load_count))
        return false;
    uint64_t total = 0;
    xt_place_set homes = 0;
    for (size_t number = 0; number < problem->task_count; number++) {
        const xt_task *task = &problem->tasks[number];
        xt_place_set allowed = task->op->allowed;
        if (!(allowed & (allowed - 1)))
            xt_packing_put(packing, number, xt_first_of(allowed));
        for (size_t i = 0; i < task->load_count && !(allowed & ~problem->capped); i++) {
            total += confined[task->loads[i]] ? 0 : problem->loads[task->loads[i]].bytes;
            confined[task->loads[i]] = true;
            homes |= allowed;
        }
    }
    XT_EACH_PLACE (backend, homes)
        total = beyond(total, problem->capacities[backend]);
    packing->least_excess = total > packing->score.excess ? total : packing->score.excess;
    xt_packing_set(packing, NULL);
    return true;
}

bool xt_packing_init(xt_packing *packing, const xt_problem *problem, xt_arena *arena)
{
    *packing = (xt_packing){.problem = problem, .arena = arena, .best_score = {UINT64_MAX, 0}};
    if (!XT_ARENA_NEW(arena, packing->backends, problem->task_count) ||
        !XT_ARENA_NEW(arena, packing->best, problem->task_count) ||
        !XT_ARENA_NEW(arena, packing->free_units, problem->task_count) ||
        !XT_ARENA_NEW(arena, packing->users, problem->load_count * problem->backend_count) ||
        !XT_ARENA_NEW(arena, packing->readers, problem->flow_count * problem->place_count) ||
        !XT_ARENA_NEW(arena, packing->destinations, problem->flow_count))
        return false;
    memset(packing->backends, XT_UNPLACED, problem->task_count);
    for (size_t flow = 0; flow < problem->flow_count; flow++)
        if (problem->flows[flow].to_host) {
            packing->readers[flow * problem->place_count + problem->host] = 1;
            packing->destinations[flow] = xt_only(problem->host);
        }
    for (size_t task = 0; task < problem->task_count; task++) {
        xt_place_set allowed = problem->tasks[task].op->allowed;
        if (problem->tasks[task].leader == task && allowed & (allowed - 1))
            packing->free_units[packing->free_count++] = task;
    }
    return bound_excess(packing);
}

/* Whether one more, or one fewer, makes the difference between some and none. */
static bool count_turns(uint32_t *count, int sign)
{
    return sign > 0 ? ++*count == 1 : --*count == 0;
}

/* Adds a task on a backend, or with a sign of -1 takes it away. */
static void account(xt_packing *packing, const xt_task *task, size_t backend, int sign)
{
    const xt_problem *problem = packing->problem;
    int64_t cost = task->op->cost[backend];
    for (size_t i = 0; i < task->read_count; i++) {
        const xt_flow *flow = task->reads[i];
        size_t number = (size_t)(flow - problem->flows);
        if (!count_turns(&packing->readers[number * problem->place_count + backend], sign))
            continue;
        packing->destinations[number] ^= xt_only(backend);
        size_t source = xt_flow_source(problem, flow, packing->backends);
        if (source != XT_UNPLACED && flow->readers[0] >= packing->first_task)
            cost += xt_move_cost(problem, flow, source, backend);
    }
    for (size_t i = 0; i < task->write_count; i++)
        XT_EACH_PLACE (to, packing->destinations[task->writes[i] - problem->flows])
            cost += xt_move_cost(problem, task->writes[i], backend, to);
    packing->score.cost += sign * cost;

    uint64_t bytes = 0;
    for (size_t i = 0; i < task->load_count; i++)
        if (count_turns(&packing->users[task->loads[i] * problem->backend_count + backend], sign))
            bytes += problem->loads[task->loads[i]].bytes;
    uint64_t *used = &packing->used[backend];
    packing->score.excess -= beyond(*used, problem->capacities[backend]);
    *used = sign > 0 ? *used + bytes : *used - bytes;
    packing->score.excess += beyond(*used, problem->capacities[backend]);
    packing->work += (int64_t)(2 + task->read_count + task->write_count + task->load_count);
}

void xt_packing_put(xt_packing *packing, size_t task, size_t backend)
{
    size_t before = packing->backends[task];
    if (before == backend)
        return;
    if (before != XT_UNPLACED)
        account(packing, &packing->problem->tasks[task], before, -1);
    if (backend != XT_UNPLACED)
        account(packing, &packing->problem->tasks[task], backend, 1);
    packing->backends[task] = (uint8_t)backend;
}

void xt_packing_move(xt_packing *packing, size_t unit, size_t backend)
{
    for (size_t task = unit; task != XT_NONE; task = packing->problem->tasks[task].next_tied)
        xt_packing_put(packing, task, backend);
}

void xt_packing_set(xt_packing *packing, const uint8_t *backends)
{
    const xt_task *tasks = packing->problem->tasks;
    for (size_t unit = 0; unit < packing->problem->task_count; unit++)
        if (tasks[unit].leader == unit)
            xt_packing_move(packing, unit,
                            backends ? xt_backend_for(tasks[unit].op, backends[unit])
                                     : XT_UNPLACED);
}

void xt_packing_keep_if_best(xt_packing *packing)
{
    if (!xt_score_beats(packing->score, packing->best_score))
        return;
    packing->best_score = packing->score;
    memcpy(packing->best, packing->backends, packing->problem->task_count);
}
