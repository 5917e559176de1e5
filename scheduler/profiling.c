/* The profiling mode. Whatever a placement will measure is struck from the problem's `unmeasured`
 * sets at once, so that other tasks with the same op, or flows of the same size, look elsewhere. */
#include "scheduler/planners.h"

#include <string.h>

#define UNPLACED UINT8_MAX

typedef struct placer {
    xt_problem *problem;
    uint8_t *backends;
} placer;

/* Where a task is, or may still go. XT_NONE stands for the host. */
static xt_place_set places_of(const placer *state, size_t task)
{
    if (task == XT_NONE)
        return xt_only(state->problem->host);
    if (state->backends[task] != UNPLACED)
        return xt_only(state->backends[task]);
    return state->problem->tasks[task].op->allowed;
}

static bool is_placed(const placer *state, size_t task)
{
    return task == XT_NONE || state->backends[task] != UNPLACED;
}

static bool are_tied(const placer *state, size_t a, size_t b)
{
    const xt_task *tasks = state->problem->tasks;
    return a != XT_NONE && b != XT_NONE && tasks[a].leader == tasks[b].leader;
}

static size_t count_once(xt_gaps *gaps, xt_place_set possible)
{
    xt_place_set added = possible & gaps->unmeasured & ~gaps->counted;
    gaps->counted |= added;
    return (size_t)__builtin_popcountll(added);
}

static size_t count_needed_moves(const placer *state, const xt_flow *flow)
{
    xt_place_set destinations = flow->to_host ? places_of(state, XT_NONE) : 0;
    for (size_t i = 0; i < flow->reader_count; i++)
        if (!are_tied(state, flow->writer, flow->readers[i]))
            destinations |= places_of(state, flow->readers[i]);
    size_t count = 0;
    XT_EACH_PLACE (from, places_of(state, flow->writer))
        count += count_once(&flow->move->gaps[from], destinations);
    return count;
}

/* How many unmeasured moves to and from placed tasks and the host this task would cause there. */
static int count_moves(const placer *state, const xt_task *task, size_t backend, bool strike)
{
    int count = 0;
    for (size_t i = 0; i < task->read_count; i++) {
        const xt_flow *flow = task->reads[i];
        if (!is_placed(state, flow->writer))
            continue;
        size_t from = xt_first_of(places_of(state, flow->writer));
        xt_place_set *left = &flow->move->gaps[from].unmeasured;
        count += (*left & xt_only(backend)) != 0;
        *left &= strike ? ~xt_only(backend) : *left;
    }
    for (size_t i = 0; i < task->write_count; i++) {
        const xt_flow *flow = task->writes[i];
        xt_place_set destinations = flow->to_host ? places_of(state, XT_NONE) : 0;
        for (size_t reader = 0; reader < flow->reader_count; reader++)
            if (is_placed(state, flow->readers[reader]))
                destinations |= places_of(state, flow->readers[reader]);
        xt_place_set *left = &flow->move->gaps[backend].unmeasured;
        count += __builtin_popcountll(*left & destinations);
        *left &= strike ? ~destinations : *left;
    }
    return count;
}

/* On the candidate that measures the most moves, with the tasks that are tied to it. */
static void place(placer *state, size_t number, xt_place_set candidates)
{
    const xt_task *task = &state->problem->tasks[number];
    size_t best = 0;
    int most = -1;
    XT_EACH_PLACE (backend, candidates) {
        int moves = count_moves(state, task, backend, false);
        if (moves > most || (moves == most && task->op->cost[backend] < task->op->cost[best])) {
            best = backend;
            most = moves;
        }
    }
    for (number = task->leader; number != XT_NONE; number = task->next_tied) {
        task = &state->problem->tasks[number];
        state->backends[number] = (uint8_t)best;
        task->op->gaps->unmeasured &= ~xt_only(best);
        count_moves(state, task, best, true);
    }
}

/* Puts the two ends of a flow on an unmeasured pair of places, if they are still free to. */
static void place_ends(placer *state, const xt_flow *flow, size_t reader)
{
    if (are_tied(state, flow->writer, reader))
        return;
    xt_place_set sources = 0;
    XT_EACH_PLACE (from, places_of(state, flow->writer))
        if (flow->move->gaps[from].unmeasured & places_of(state, reader))
            sources |= xt_only(from);
    if (sources && !is_placed(state, flow->writer))
        place(state, flow->writer, sources);
    if (!sources || is_placed(state, reader))
        return;
    size_t from = xt_first_of(places_of(state, flow->writer));
    xt_place_set destinations = flow->move->gaps[from].unmeasured & places_of(state, reader);
    if (destinations)
        place(state, reader, destinations);
}

static void count_unmeasured(const placer *state, exectime_plan_summary *summary)
{
    const xt_problem *problem = state->problem;
    for (size_t task = 0; task < problem->task_count; task++)
        summary->unmeasured_ops +=
            count_once(problem->tasks[task].op->gaps, places_of(state, task));
    for (size_t i = 0; i < problem->flow_count; i++)
        summary->unmeasured_transfers += count_needed_moves(state, &problem->flows[i]);
}

void xt_plan_profiling(xt_problem *problem, uint8_t *backends, exectime_plan_summary *summary)
{
    placer state = {problem, memset(backends, UNPLACED, problem->task_count)};
    count_unmeasured(&state, summary);
    for (size_t task = 0; task < problem->task_count; task++) {
        const xt_op_costs *op = problem->tasks[task].op;
        xt_place_set unmeasured = op->gaps->unmeasured & op->allowed;
        /* Where there is no estimate at all, a sample is worth the most. */
        xt_place_set unknown = unmeasured & ~op->known;
        if (unmeasured && !is_placed(&state, task))
            place(&state, task, unknown ? unknown : unmeasured);
    }
    for (size_t i = 0; i < problem->flow_count; i++) {
        const xt_flow *flow = &problem->flows[i];
        for (size_t reader = 0; reader < flow->reader_count; reader++)
            place_ends(&state, flow, flow->readers[reader]);
        if (flow->to_host)
            place_ends(&state, flow, XT_NONE);
    }
    for (size_t task = 0; task < problem->task_count; task++)
        if (!is_placed(&state, task))
            place(&state, task, problem->tasks[task].op->allowed);
}
