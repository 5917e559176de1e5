/* The sequential executor's planner. Order does not matter there: the time is a sum of one term for
 * each task and one for each flow, over a variable for each task's backend. */
#include "libprofiler/base/error.h"
#include "scheduler/elimination.h"
#include "scheduler/planners.h"

#include <string.h>

/* A flow whose table would be larger is spelled with a variable for each copy. */
#define MOST_FLOW_CELLS 1024

#define BUDGET_PER_TASK 1000 /* for each unit of effort */

typedef struct builder {
    const xt_problem *problem;
    xt_arena arena;
    xt_sum sum;
    uint8_t *backends;
} builder;

static int64_t flow_cost(const xt_problem *problem, const xt_flow *flow, const uint8_t *backends)
{
    size_t source = xt_flow_source(problem, flow, backends);
    int64_t total = 0;
    XT_EACH_PLACE (destination, xt_flow_destinations(problem, flow, backends))
        total += xt_move_cost(problem, flow, source, destination);
    return total;
}

static int64_t total_cost(const xt_problem *problem, const uint8_t *backends)
{
    int64_t total = 0;
    for (size_t task = 0; task < problem->task_count; task++)
        total += problem->tasks[task].op->cost[backends[task]];
    for (size_t i = 0; i < problem->flow_count; i++)
        total += flow_cost(problem, &problem->flows[i], backends);
    return total;
}

static void place_all(const xt_problem *problem, size_t wish, uint8_t *backends)
{
    for (size_t task = 0; task < problem->task_count; task++)
        backends[task] = xt_backend_for(problem->tasks[task].op, wish);
}

/* The best of all on one backend, and each where it is fastest. */
static void place_simply(const xt_problem *problem, uint8_t *backends)
{
    size_t best = XT_NONE;
    place_all(problem, best, backends);
    int64_t least = total_cost(problem, backends);
    for (size_t backend = problem->backend_count; backend--;) {
        place_all(problem, backend, backends);
        int64_t total = total_cost(problem, backends);
        best = total <= least ? backend : best;
        least = xt_min(least, total);
    }
    place_all(problem, best, backends);
}

/* A task's variable counts through the backends that it is allowed on. */
static uint8_t backend_of(const xt_problem *problem, size_t task, size_t value)
{
    xt_place_set left = problem->tasks[task].op->allowed;
    while (value--)
        left &= left - 1;
    return (uint8_t)xt_first_of(left);
}

/* Its table is zero. NULL without memory. */
static int64_t *add_term(builder *build, const size_t *scope, size_t arity)
{
    xt_term *term = &build->sum.terms[build->sum.term_count++];
    size_t cells = 1;
    for (size_t i = 0; i < arity; i++)
        cells *= build->sum.choices[scope[i]];
    if (!XT_ARENA_NEW(&build->arena, term->scope, arity) ||
        !XT_ARENA_NEW(&build->arena, term->table, cells))
        return NULL;
    term->arity = arity;
    memcpy(term->scope, scope, arity * sizeof *scope);
    return term->table;
}

static exectime_status *add_task(builder *build, size_t task)
{
    const xt_op_costs *op = build->problem->tasks[task].op;
    build->sum.choices[task] = (uint8_t)__builtin_popcountll(op->allowed);
    build->sum.values[task] =
        (uint8_t)__builtin_popcountll(op->allowed & (xt_only(build->backends[task]) - 1));
    int64_t *cell = add_term(build, &task, 1);
    if (!cell)
        return xt_no_memory();
    XT_EACH_PLACE (backend, op->allowed)
        *cell++ = op->cost[backend];
    return NULL;
}

/* Tied tasks are allowed on the same backends, and parting them costs as much as anything can. */
static exectime_status *add_tie(builder *build, size_t task, size_t other)
{
    int64_t *table = add_term(build, (size_t[]){task, other}, 2);
    if (!table)
        return xt_no_memory();
    size_t choices = build->sum.choices[task];
    for (size_t cell = 0; cell < choices * choices; cell++)
        table[cell] = cell / choices == cell % choices ? 0 : build->problem->cost_cap;
    return NULL;
}

/* The tasks of a flow. Returns the cells of their table, or 0 if it is too large. */
static size_t find_scope(const builder *build, const xt_flow *flow, size_t *scope, size_t *arity)
{
    size_t cells = 1;
    *arity = 0;
    if (flow->reader_count >= XT_MAX_SCOPE)
        return 0;
    if (flow->writer != XT_NONE)
        scope[(*arity)++] = flow->writer;
    for (size_t i = 0; i < flow->reader_count; i++)
        scope[(*arity)++] = flow->readers[i];
    for (size_t i = 0; i < *arity && cells <= MOST_FLOW_CELLS; i++)
        cells *= build->sum.choices[scope[i]];
    return cells <= MOST_FLOW_CELLS ? cells : 0;
}

static exectime_status *add_flow_table(builder *build, const xt_flow *flow, const size_t *scope,
                                       size_t arity, size_t cells)
{
    const xt_problem *problem = build->problem;
    int64_t *table = add_term(build, scope, arity);
    if (!table)
        return xt_no_memory();
    for (size_t i = 0; i < arity; i++)
        build->backends[scope[i]] = backend_of(problem, scope[i], 0);
    for (size_t cell = 0; cell < cells; cell++) {
        table[cell] = flow_cost(problem, flow, build->backends);
        for (size_t i = 0; i < arity; i++) {
            xt_place_set allowed = problem->tasks[scope[i]].op->allowed;
            xt_place_set later = allowed & ~(2 * xt_only(build->backends[scope[i]]) - 1);
            build->backends[scope[i]] = (uint8_t)xt_first_of(later ? later : allowed);
            if (later)
                break;
        }
    }
    return NULL;
}

/* A variable that says whether the flow is copied to `place`. The writer pays if so. If not, a
 * reader there pays more than that, so the least sum never leaves a reader without. */
static exectime_status *add_copy(builder *build, const xt_flow *flow, size_t place)
{
    const xt_problem *problem = build->problem;
    xt_sum *sum = &build->sum;
    size_t copy = sum->variable_count++;
    bool certain = flow->to_host && place == problem->host;
    bool hosted = flow->writer == XT_NONE;
    sum->choices[copy] = 2;
    int64_t *cell = add_term(build, (size_t[]){copy, flow->writer}, hosted ? 1 : 2);
    if (!cell)
        return xt_no_memory();
    int64_t dearest = 0;
    XT_EACH_PLACE (from,
                   hosted ? xt_only(problem->host) : problem->tasks[flow->writer].op->allowed) {
        int64_t cost = xt_move_cost(problem, flow, from, place);
        *cell++ = certain ? cost : 0;
        *cell++ = cost;
        dearest = xt_max(dearest, cost);
    }
    for (size_t i = 0; i < flow->reader_count && !certain; i++) {
        size_t reader = flow->readers[i];
        xt_place_set allowed = problem->tasks[reader].op->allowed;
        if (!(allowed & xt_only(place)))
            continue;
        cell = add_term(build, (size_t[]){reader, copy}, 2);
        if (!cell)
            return xt_no_memory();
        cell[__builtin_popcountll(allowed & (xt_only(place) - 1))] = dearest;
        sum->values[copy] |= backend_of(problem, reader, sum->values[reader]) == place;
    }
    return NULL;
}

static exectime_status *add_flow(builder *build, const xt_flow *flow)
{
    size_t scope[XT_MAX_SCOPE];
    size_t arity;
    size_t cells = find_scope(build, flow, scope, &arity);
    if (cells)
        return add_flow_table(build, flow, scope, arity, cells);
    for (size_t place = 0; place < build->problem->place_count; place++)
        XT_TRY(add_copy(build, flow, place));
    return NULL;
}

static exectime_status *improve(builder *build, unsigned effort)
{
    const xt_problem *problem = build->problem;
    xt_sum *sum = &build->sum;
    size_t count = problem->task_count;
    size_t most_variables = count + problem->flow_count * problem->place_count;
    size_t most_terms = most_variables + count + problem->read_count * problem->place_count;
    if (!XT_ARENA_NEW(&build->arena, sum->choices, most_variables) ||
        !XT_ARENA_NEW(&build->arena, sum->values, most_variables) ||
        !XT_ARENA_NEW(&build->arena, sum->terms, most_terms))
        return xt_no_memory();
    sum->variable_count = count;
    for (size_t task = 0; task < count; task++)
        XT_TRY(add_task(build, task));
    for (size_t task = 0; task < count; task++)
        if (problem->tasks[task].next_tied != XT_NONE)
            XT_TRY(add_tie(build, task, problem->tasks[task].next_tied));
    for (size_t i = 0; i < problem->flow_count; i++)
        if (!problem->flows[i].weight)
            XT_TRY(add_flow(build, &problem->flows[i]));
    XT_TRY(xt_sum_minimise(sum, xt_budgeted_tasks(problem) * BUDGET_PER_TASK * effort));
    for (size_t task = 0; task < count; task++)
        build->backends[task] = backend_of(problem, task, sum->values[task]);
    return NULL;
}

exectime_status *xt_plan_sequential(const xt_problem *problem, unsigned effort, uint8_t *backends)
{
    place_simply(problem, backends);
    if (problem->backend_count == 1)
        return NULL;
    builder build = {.problem = problem, .backends = backends};
    exectime_status *status = improve(&build, effort);
    xt_arena_release(&build.arena);
    return status;
}
