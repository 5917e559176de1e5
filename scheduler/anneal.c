/* Simulated annealing through a window that sweeps along the schedule, again and again, cooler each
 * time. A try costs the same however large the graph is. */
#include "libprofiler/base/error.h"
#include "scheduler/planners.h"
#include "scheduler/random.h"
#include "scheduler/window.h"

#define STRIDE (XT_WINDOW_TASKS / 2)
#define TRIES 5    /* for each task of a window */
#define SWEEPS 130 /* the budget, in passes over all tasks of an average graph */

/* The first and last temperatures, in 1024ths of the mean cost in a window. */
#define HOT 140
#define COLD 30

typedef struct annealer {
    const xt_problem *problem;
    xt_schedule current;
    size_t *positions;      /* by task, in the order as the sweep began */
    int64_t *tails;         /* by task: from its start to the schedule's end, as the sweep began */
    int64_t *backend_tails; /* [position * backend_count + backend]: of its next task from there */
    xt_window_link *links;
    int64_t idle_from[XT_MAX_BACKENDS]; /* after the tasks before the window */
    xt_window window;
    uint64_t random;
} annealer;

/* From a task's end on `backend` to the schedule's, by its readers from `limit` on in the order. */
static int64_t tail_after(const annealer *state, const xt_task *task, size_t backend, size_t limit)
{
    const xt_problem *problem = state->problem;
    int64_t tail = state->backend_tails[limit * problem->backend_count + backend];
    for (size_t i = 0; i < task->write_count; i++) {
        const xt_flow *flow = task->writes[i];
        if (flow->to_host)
            tail = xt_max(tail, xt_move_cost(problem, flow, backend, problem->host));
        for (size_t r = 0; r < flow->reader_count; r++) {
            size_t reader = flow->readers[r];
            int64_t move = xt_move_cost(problem, flow, backend, state->current.backends[reader]);
            tail =
                xt_max(tail, state->positions[reader] >= limit ? move + state->tails[reader] : 0);
        }
    }
    return tail;
}

static void find_tails(annealer *state)
{
    const xt_problem *problem = state->problem;
    size_t count = problem->backend_count;
    for (size_t position = problem->task_count; position--;) {
        size_t number = state->current.order[position];
        const xt_task *task = &problem->tasks[number];
        size_t backend = state->current.backends[number];
        int64_t *row = &state->backend_tails[position * count];
        for (size_t other = 0; other < count; other++)
            row[other] = row[count + other];
        state->positions[number] = position;
        state->tails[number] = row[backend] =
            task->op->cost[backend] + tail_after(state, task, backend, position + 1);
    }
}

/* Returns how many links it added at `links`. */
static size_t open_member(annealer *state, size_t first, size_t number, xt_window_link *links)
{
    const xt_problem *problem = state->problem;
    xt_window *window = &state->window;
    xt_window_member *member = &window->members[number];
    member->task = state->current.order[first + number];
    const xt_task *task = &problem->tasks[member->task];
    member->op = task->op;
    member->links = links;
    member->link_count = member->neighbours = 0;
    XT_EACH_PLACE (backend, task->op->allowed) {
        member->release[backend] = state->idle_from[backend];
        member->tail[backend] = tail_after(state, task, backend, first + window->count);
    }
    for (size_t i = 0; i < task->read_count; i++) {
        const xt_flow *flow = task->reads[i];
        if (flow->writer != XT_NONE && state->positions[flow->writer] >= first) {
            size_t writer = state->positions[flow->writer] - first;
            links[member->link_count++] = (xt_window_link){writer, flow->move->cost};
            member->neighbours |= UINT32_C(1) << writer;
            window->members[writer].neighbours |= UINT32_C(1) << number;
            continue;
        }
        XT_EACH_PLACE (backend, task->op->allowed)
            member->release[backend] = xt_max(
                member->release[backend], xt_flow_arrival(problem, &state->current, flow, backend));
    }
    window->arrangement.order[number] = (uint8_t)number;
    window->arrangement.backends[number] = state->current.backends[member->task];
    return member->link_count;
}

static void anneal_window(annealer *state, size_t first, size_t limit, int64_t heat)
{
    xt_window *window = &state->window;
    window->count = limit - first;
    xt_window_link *links = state->links;
    int64_t mean = 0;
    for (size_t number = 0; number < window->count; number++) {
        links += open_member(state, first, number, links);
        mean += window->members[number].op->least_cost;
    }
    mean /= xt_max((int64_t)window->count, 1);
    int64_t temperature = mean / 1024 * heat + mean % 1024 * heat / 1024;
    xt_window_anneal(window, TRIES * window->count, temperature, &state->random);
    for (size_t position = first; position < limit; position++) {
        size_t number = window->arrangement.order[position - first];
        size_t task = window->members[number].task;
        state->current.order[position] = task;
        state->current.backends[task] = window->arrangement.backends[number];
        state->positions[task] = position;
    }
}

/* Times the tasks that the window has left behind. */
static void settle(annealer *state, size_t first, size_t limit)
{
    const xt_problem *problem = state->problem;
    for (size_t position = first; position < limit; position++)
        xt_schedule_append(&state->current, problem, state->current.order[position],
                           state->idle_from);
}

static void sweep(annealer *state, int64_t heat)
{
    const xt_problem *problem = state->problem;
    size_t count = problem->task_count;
    xt_schedule_sort(&state->current, problem);
    find_tails(state);
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        state->idle_from[backend] = 0;
    state->current.makespan = 0;
    size_t first = 0;
    /* The first window is short by chance, so that the seams move from sweep to sweep. */
    size_t limit = XT_WINDOW_TASKS - xt_random_below(&state->random, STRIDE);
    for (; limit < count; limit += STRIDE) {
        anneal_window(state, first, limit, heat);
        settle(state, first, limit + STRIDE - XT_WINDOW_TASKS);
        first = limit + STRIDE - XT_WINDOW_TASKS;
    }
    anneal_window(state, first, count, heat);
    settle(state, first, count);
}

static int64_t count_sweeps(const xt_problem *problem)
{
    int64_t tasks = (int64_t)problem->task_count;
    int64_t backends = (int64_t)problem->backend_count;
    int64_t budget = xt_budgeted_tasks(problem) * SWEEPS;
    /* The price of one pass, where 1 is a task with two reads and four backends. */
    int64_t price = (3 * tasks + (int64_t)problem->read_count) * (12 + backends) / 80 + 1;
    /* One backend leaves only the order to choose, and a tiny graph little of anything. */
    return xt_min(budget / price / (backends == 1 ? 16 : 1), 30 * tasks) + 1;
}

static void anneal(annealer *state, xt_schedule *best)
{
    int64_t sweeps = count_sweeps(state->problem);
    xt_schedule_copy(&state->current, best, state->problem);
    for (int64_t left = sweeps; left--;) {
        /* If the heat has done more harm than good, the last sweeps polish the best instead. */
        if (left == sweeps / 20)
            xt_schedule_keep_better(&state->current, best, state->problem);
        sweep(state, left ? COLD + (HOT - COLD) * left / sweeps : 0);
        xt_schedule_keep_better(best, &state->current, state->problem);
    }
}

exectime_status *xt_try_annealing(const xt_problem *problem, int64_t work_weight, xt_schedule *best)
{
    size_t count = problem->task_count;
    xt_arena arena = {0};
    annealer *state;
    bool allocated =
        XT_ARENA_NEW(&arena, state, 1) && xt_schedule_init(&state->current, problem, &arena) &&
        XT_ARENA_NEW(&arena, state->positions, count) &&
        XT_ARENA_NEW(&arena, state->tails, count) &&
        XT_ARENA_NEW(&arena, state->backend_tails, (count + 1) * problem->backend_count) &&
        XT_ARENA_NEW(&arena, state->links, problem->read_count);
    if (allocated) {
        state->problem = problem;
        state->window.backend_count = problem->backend_count;
        state->window.place_count = problem->place_count;
        state->window.work_weight = work_weight;
        anneal(state, best);
    }
    xt_arena_release(&arena);
    return allocated ? NULL : xt_no_memory();
}
