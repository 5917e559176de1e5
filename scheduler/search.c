/* Branch and bound over the schedules of a small graph.
 *
 * Some best schedule starts each task as early as its backend's order lets it. The search builds
 * each such schedule once, adding its tasks in order of their starts. */
#include "libprofiler/base/error.h"
#include "scheduler/planners.h"

/* In tasks and reads looked at for one backend. */
#define SMALL_GRAPH 12
#define SMALL_GRAPH_BUDGET 40000000
#define BUDGET 8000000

typedef struct search {
    const xt_problem *problem;
    const int64_t *tails;
    xt_schedule *best;
    xt_schedule partial;
    int64_t budget;
    int64_t step_price;
    uint32_t parents[XT_MAX_SEARCHED_TASKS];
    int64_t idle_from[XT_MAX_BACKENDS];
} search;

typedef struct progress {
    size_t count;
    uint32_t placed;
    int64_t last_start;
    size_t first_of_ties; /* lower tasks that start at `last_start` were tried in another order */
    int64_t makespan;
} progress;

/* The soonest that each task that is left could start on each backend. */
typedef struct outlook {
    int64_t starts[XT_MAX_SEARCHED_TASKS][XT_MAX_BACKENDS];
    xt_place_set hopeful[XT_MAX_SEARCHED_TASKS]; /* where the best could still be beaten */
} outlook;

static int64_t soonest_arrival(const search *state, const progress *done, const outlook *ahead,
                               const xt_flow *flow, size_t backend)
{
    const xt_problem *problem = state->problem;
    if (flow->writer == XT_NONE || done->placed >> flow->writer & 1)
        return xt_flow_arrival(problem, &state->partial, flow, backend);
    int64_t soonest = INT64_MAX;
    XT_EACH_PLACE (from, ahead->hopeful[flow->writer]) {
        int64_t start = xt_max(ahead->starts[flow->writer][from], done->last_start);
        int64_t end = start + problem->tasks[flow->writer].op->cost[from];
        soonest = xt_min(soonest, end + xt_move_cost(problem, flow, from, backend));
    }
    return soonest;
}

/* The task's least cost on a hopeful backend, if it has one. */
static int64_t look_at_task(const search *state, const progress *done, outlook *ahead,
                            size_t number)
{
    const xt_problem *problem = state->problem;
    const xt_task *task = &problem->tasks[number];
    int64_t least = INT64_MAX;
    ahead->hopeful[number] = 0;
    XT_EACH_PLACE (backend, task->op->allowed) {
        int64_t start = state->idle_from[backend];
        for (size_t i = 0; i < task->read_count; i++)
            start = xt_max(start, soonest_arrival(state, done, ahead, task->reads[i], backend));
        ahead->starts[number][backend] = start;
        int64_t cost = task->op->cost[backend];
        int64_t tail = state->tails[number * problem->backend_count + backend];
        if (xt_max(start, done->last_start) + cost + tail < state->best->makespan) {
            ahead->hopeful[number] |= xt_only(backend);
            least = xt_min(least, cost);
        }
    }
    return least;
}

/* False if no way to go on beats the best. */
static bool look_ahead(const search *state, const progress *done, outlook *ahead)
{
    const xt_problem *problem = state->problem;
    int64_t room = 0;
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        room += state->best->makespan - xt_max(state->idle_from[backend], done->last_start);
    for (size_t task = 0; task < problem->task_count; task++) {
        if (done->placed >> task & 1)
            continue;
        int64_t least = look_at_task(state, done, ahead, task);
        if (!ahead->hopeful[task] || (room -= least) < 0)
            return false;
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than XT_MAX_SEARCHED_TASKS */
static void extend(search *state, const progress *done)
{
    const xt_problem *problem = state->problem;
    outlook ahead;
    if (done->count == problem->task_count) {
        state->partial.makespan = done->makespan;
        xt_schedule_keep_better(state->best, &state->partial, problem);
        return;
    }
    state->budget -= state->step_price * (int64_t)(problem->task_count - done->count);
    if (state->budget < 0 || done->makespan >= state->best->makespan ||
        !look_ahead(state, done, &ahead))
        return;
    for (size_t number = 0; number < problem->task_count; number++) {
        if (done->placed >> number & 1 || state->parents[number] & ~done->placed)
            continue;
        const xt_task *task = &problem->tasks[number];
        XT_EACH_PLACE (backend, ahead.hopeful[number]) {
            int64_t start = ahead.starts[number][backend];
            if (start < done->last_start + (number < done->first_of_ties))
                continue;
            int64_t end = start + task->op->cost[backend];
            int64_t idle_from = state->idle_from[backend];
            state->partial.order[done->count] = number;
            state->partial.backends[number] = (uint8_t)backend;
            state->partial.ends[number] = state->idle_from[backend] = end;
            int64_t delivered = end + xt_task_delivery(problem, task, backend);
            extend(state, &(progress){done->count + 1, done->placed | UINT32_C(1) << number, start,
                                      end > start ? number : 0, xt_max(done->makespan, delivered)});
            state->idle_from[backend] = idle_from;
        }
    }
}

exectime_status *xt_try_all(const xt_problem *problem, const int64_t *tails, xt_schedule *best)
{
    size_t count = problem->task_count;
    search state = {
        .problem = problem,
        .tails = tails,
        .best = best,
        .budget = count <= SMALL_GRAPH ? SMALL_GRAPH_BUDGET : BUDGET,
        .step_price = (int64_t)(problem->backend_count * (1 + problem->read_count / count)),
    };
    for (size_t task = 0; task < count; task++)
        for (size_t i = 0; i < problem->tasks[task].read_count; i++)
            if (problem->tasks[task].reads[i]->writer != XT_NONE)
                state.parents[task] |= UINT32_C(1) << problem->tasks[task].reads[i]->writer;
    xt_arena arena = {0};
    bool allocated = xt_schedule_init(&state.partial, problem, &arena);
    if (allocated)
        extend(&state, &(progress){0});
    xt_arena_release(&arena);
    return allocated ? NULL : xt_no_memory();
}
