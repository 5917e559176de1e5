#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "scheduler/plan.h"

#include <stdlib.h>

/* The steps that have brought a flow to other places. */
typedef struct copy {
    struct copy *next;
    const exectime_step *step;
} copy;

typedef struct writer {
    exectime_plan *plan;
    xt_problem *problem;
    const uint8_t *backends;
    bool parallel;
    exectime_estimate *estimates; /* by step */
    copy **copies;                /* by flow */
    int64_t idle_from[XT_MAX_BACKENDS];
} writer;

/* Under the sequential executor, a step also waits for all before it. */
static const exectime_step *add_step(writer *out, exectime_step step,
                                     const exectime_estimate *estimate, int64_t cost)
{
    exectime_plan *plan = out->plan;
    out->estimates[plan->step_count] = *estimate;
    step.struct_size = sizeof step;
    step.estimate = &out->estimates[plan->step_count];
    step.start_ns = out->parallel ? step.start_ns : plan->summary.makespan_ns;
    step.end_ns = xt_add_ns(step.start_ns, cost);
    plan->summary.makespan_ns = xt_max(plan->summary.makespan_ns, step.end_ns);
    if (estimate->basis == EXECTIME_BASIS_UNKNOWN && step.kind == EXECTIME_STEP_TRANSFER)
        plan->summary.default_transfers++;
    exectime_step *added = &plan->steps[plan->step_count];
    *added = step;
    plan->by_start[plan->step_count++] = added;
    if (step.node != SIZE_MAX)
        plan->by_node[step.node] = added;
    return added;
}

/* Moves a flow to a place unless it is there, and says from when it is. */
static exectime_status *bring(writer *out, const xt_flow *flow, size_t to, int64_t *arrival)
{
    xt_problem *problem = out->problem;
    size_t from = xt_flow_source(problem, flow, out->backends);
    *arrival =
        flow->writer == XT_NONE ? 0 : out->plan->by_node[problem->tasks[flow->writer].node]->end_ns;
    if (from == to || flow->weight)
        return NULL;
    copy **link = &out->copies[flow - problem->flows];
    while (*link && (*link)->step->backend != to)
        link = &(*link)->next;
    if (!*link) {
        exectime_estimate estimate;
        int64_t cost;
        XT_TRY(xt_problem_expect_move(problem, flow, from, to, &estimate, &cost));
        /* The planners found no way round it, so the executor will have to. */
        if (estimate.basis == EXECTIME_BASIS_UNSUPPORTED)
            estimate.basis = EXECTIME_BASIS_UNKNOWN;
        if (!XT_ARENA_NEW(&problem->arena, *link, 1))
            return xt_no_memory();
        exectime_step step = {.kind = EXECTIME_STEP_TRANSFER,
                              .node = SIZE_MAX,
                              .value = flow->value,
                              .backend = to,
                              .from = from,
                              .start_ns = *arrival};
        (*link)->step = add_step(out, step, &estimate, cost);
    }
    *arrival = (*link)->step->end_ns;
    return NULL;
}

static exectime_step node_step(exectime_step_kind kind, const xt_task *task, size_t backend)
{
    return (exectime_step){
        .kind = kind, .node = task->node, .value = SIZE_MAX, .backend = backend, .from = backend};
}

static exectime_status *add_task(writer *out, size_t number)
{
    const xt_task *task = &out->problem->tasks[number];
    size_t backend = out->backends[number];
    exectime_step step = node_step(EXECTIME_STEP_OP, task, backend);
    step.start_ns = out->idle_from[backend];
    int64_t arrival;
    for (size_t i = 0; i < task->read_count; i++) {
        XT_TRY(bring(out, task->reads[i], backend, &arrival));
        step.start_ns = xt_max(step.start_ns, arrival);
    }
    const exectime_estimate *estimate = &task->op->estimates[backend];
    out->idle_from[backend] = add_step(out, step, estimate, estimate->cost_ns)->end_ns;
    out->plan->summary.unknown_ops += estimate->basis == EXECTIME_BASIS_UNKNOWN;
    for (size_t i = 0; i < task->write_count; i++)
        if (task->writes[i]->to_host)
            XT_TRY(bring(out, task->writes[i], out->problem->host, &arrival));
    return NULL;
}

/* Its time is certain, and its backend is a formality. */
static void add_constant(writer *out, const xt_task *task)
{
    const exectime_estimate nothing =
        EXECTIME_STRUCT(exectime_estimate, .basis = EXECTIME_BASIS_MEASURED);
    size_t backend = task->op->allowed ? xt_first_of(task->op->allowed) : 0;
    add_step(out, node_step(EXECTIME_STEP_CONSTANT, task, backend), &nothing, 0);
}

static size_t count_transfers(const xt_problem *problem, const uint8_t *backends)
{
    size_t count = 0;
    for (size_t i = 0; i < problem->flow_count; i++) {
        const xt_flow *flow = &problem->flows[i];
        xt_place_set source = xt_only(xt_flow_source(problem, flow, backends));
        count +=
            (size_t)__builtin_popcountll(xt_flow_destinations(problem, flow, backends) & ~source);
    }
    return count;
}

static int compare_starts(const void *left, const void *right)
{
    const exectime_step *a = *(const exectime_step *const *)left;
    const exectime_step *b = *(const exectime_step *const *)right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a > b) - (a < b);
}

exectime_status *xt_plan_add_steps(exectime_plan *plan, xt_problem *problem,
                                   const xt_schedule *schedule, exectime_executor executor)
{
    writer out = {.plan = plan,
                  .problem = problem,
                  .backends = schedule->backends,
                  .parallel = executor == EXECTIME_EXECUTOR_PARALLEL};
    plan->node_count = problem->task_count + problem->constant_count;
    size_t most_steps = plan->node_count + count_transfers(problem, schedule->backends);
    if (!XT_ARENA_NEW(&plan->arena, plan->steps, most_steps) ||
        !XT_ARENA_NEW(&plan->arena, plan->by_start, most_steps) ||
        !XT_ARENA_NEW(&plan->arena, plan->by_node, plan->node_count) ||
        !XT_ARENA_NEW(&plan->arena, out.estimates, most_steps) ||
        !XT_ARENA_NEW(&problem->arena, out.copies, problem->flow_count))
        return xt_no_memory();
    for (size_t i = 0; i < problem->constant_count; i++)
        add_constant(&out, &problem->constants[i]);
    for (size_t position = 0; position < problem->task_count; position++)
        XT_TRY(add_task(&out, schedule->order[position]));
    qsort(plan->by_start, plan->step_count, sizeof *plan->by_start, compare_starts);
    return NULL;
}
