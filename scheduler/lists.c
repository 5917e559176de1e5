/* List scheduling: take the tasks by rank, and give each the best gap on any backend.
 *
 * HEFT is from Topcuoglu, Hariri and Wu (2002), and PEFT from Arabnejad and Barbosa (2014). They
 * leave ties and the mean cost of a transfer open, so every reading is tried. */
#include "libprofiler/base/error.h"
#include "scheduler/heap.h"
#include "scheduler/planners.h"

#include <string.h>

/* Past this many tasks, ties are broken one way only, and gaps are sought only near the end. */
#define LARGE_GRAPH 4096
#define RECENT_SLOTS 128

typedef struct slot {
    int64_t start;
    int64_t end;
} slot;

typedef struct timeline {
    slot *slots; /* in order of time */
    size_t count;
} timeline;

typedef struct choice {
    size_t backend;
    size_t index; /* in its timeline */
    slot slot;
    int64_t score;
} choice;

typedef struct list_rule {
    const int64_t *tails;     /* PEFT adds these to a task's end; NULL for HEFT */
    const uint8_t *placement; /* NULL to choose backends */
    bool last_task_first;     /* among equal ranks */
    bool last_backend_first;  /* among equal scores */
} list_rule;

typedef struct lister {
    const xt_problem *problem;
    xt_arena arena;
    xt_schedule schedule;
    xt_heap ready;
    timeline timelines[XT_MAX_BACKENDS];
    size_t *waiting; /* by task: its reads that are not yet written */
    double *ranks;
    int64_t *tails;
    uint8_t *placement;
} lister;

static double mean_move(const xt_problem *problem, const xt_flow *flow, xt_move_rule rule)
{
    size_t count = problem->backend_count;
    double sum = 0;
    for (size_t from = 0; from < count; from++)
        for (size_t to = 0; to < count; to++)
            sum += (double)xt_move_cost(problem, flow, from, to);
    size_t pairs = rule == XT_MOVE_MEAN_WITH_STAY ? count * count : count * (count - 1);
    return pairs ? sum / (double)pairs : 0;
}

static double mean_over(const int64_t *times, xt_place_set backends)
{
    double sum = 0;
    XT_EACH_PLACE (backend, backends)
        sum += (double)times[backend];
    return sum / __builtin_popcountll(backends);
}

static void extend_tail(const xt_problem *problem, const xt_flow *flow, xt_move_rule rule,
                        int64_t *tails)
{
    size_t count = problem->backend_count;
    int64_t mean = rule == XT_MOVE_EXACT ? 0 : (int64_t)mean_move(problem, flow, rule);
    for (size_t i = 0; i < flow->reader_count; i++) {
        const xt_op_costs *op = problem->tasks[flow->readers[i]].op;
        const int64_t *after = &tails[flow->readers[i] * count];
        for (size_t from = 0; from < count; from++) {
            int64_t least = INT64_MAX;
            XT_EACH_PLACE (to, op->allowed) {
                bool exact = rule == XT_MOVE_EXACT || from == to;
                int64_t move = exact ? xt_move_cost(problem, flow, from, to) : mean;
                least = xt_min(least, move + op->cost[to] + after[to]);
            }
            int64_t *tail = &tails[flow->writer * count + from];
            *tail = xt_max(*tail, least);
        }
    }
}

void xt_optimistic_tails(const xt_problem *problem, xt_move_rule rule, int64_t *tails)
{
    for (size_t number = problem->task_count; number--;) {
        const xt_task *task = &problem->tasks[number];
        for (size_t backend = 0; backend < problem->backend_count; backend++)
            tails[number * problem->backend_count + backend] =
                xt_task_delivery(problem, task, backend);
        for (size_t i = 0; i < task->write_count; i++)
            extend_tail(problem, task->writes[i], rule, tails);
    }
}

/* HEFT's rank: the longest path to the end, in mean costs. */
static void rank_upward(lister *list, xt_move_rule rule)
{
    const xt_problem *problem = list->problem;
    for (size_t number = problem->task_count; number--;) {
        const xt_task *task = &problem->tasks[number];
        double longest = 0;
        for (size_t i = 0; i < task->write_count; i++) {
            const xt_flow *flow = task->writes[i];
            double move = mean_move(problem, flow, rule);
            for (size_t reader = 0; reader < flow->reader_count; reader++) {
                double path = move + list->ranks[flow->readers[reader]];
                longest = path > longest ? path : longest;
            }
        }
        list->ranks[number] = mean_over(task->op->cost, task->op->allowed) + longest;
    }
}

static void rank_optimistically(lister *list, xt_move_rule rule)
{
    const xt_problem *problem = list->problem;
    xt_optimistic_tails(problem, rule, list->tails);
    for (size_t task = 0; task < problem->task_count; task++)
        list->ranks[task] = mean_over(&list->tails[task * problem->backend_count],
                                      problem->tasks[task].op->allowed);
}

/* The heap puts low keys first, and low numbers among equals. A float that is not negative sorts
 * as its bits do; without the last of them, ranks that differ by rounding alone are equal. */
static void queue_task(lister *list, const list_rule *rule, size_t task)
{
    int64_t bits;
    memcpy(&bits, &list->ranks[task], sizeof bits);
    size_t number = rule->last_task_first ? list->problem->task_count - 1 - task : task;
    xt_heap_set(&list->ready, number, -((bits + 2048) / 4096));
}

static size_t next_task(lister *list, const list_rule *rule)
{
    size_t number = xt_heap_pop(&list->ready);
    return rule->last_task_first ? list->problem->task_count - 1 - number : number;
}

static choice find_gap(const lister *list, size_t backend, int64_t ready, int64_t cost)
{
    const timeline *line = &list->timelines[backend];
    bool recent_only = list->problem->task_count > LARGE_GRAPH && line->count > RECENT_SLOTS;
    size_t index = recent_only ? line->count - RECENT_SLOTS : 0;
    for (size_t limit = line->count; index < limit;) {
        size_t middle = index + (limit - index) / 2;
        if (line->slots[middle].end <= ready)
            index = middle + 1;
        else
            limit = middle;
    }
    int64_t start = index ? xt_max(ready, line->slots[index - 1].end) : ready;
    for (; index < line->count && start + cost > line->slots[index].start; index++)
        start = line->slots[index].end;
    return (choice){backend, index, {start, start + cost}, start + cost};
}

static void place_task(lister *list, const list_rule *rule, size_t number)
{
    const xt_problem *problem = list->problem;
    const xt_task *task = &problem->tasks[number];
    choice best = {.score = INT64_MAX};
    XT_EACH_PLACE (backend,
                   rule->placement ? xt_only(rule->placement[number]) : task->op->allowed) {
        int64_t ready = xt_task_ready(problem, &list->schedule, task, backend);
        choice tried = find_gap(list, backend, ready, task->op->cost[backend]);
        if (rule->tails)
            tried.score += rule->tails[number * problem->backend_count + backend];
        if (tried.score < best.score || (tried.score == best.score && rule->last_backend_first))
            best = tried;
    }
    timeline *line = &list->timelines[best.backend];
    slot *gap = &line->slots[best.index];
    memmove(gap + 1, gap, (line->count++ - best.index) * sizeof *gap);
    *gap = best.slot;
    list->schedule.backends[number] = (uint8_t)best.backend;
    list->schedule.ends[number] = best.slot.end;
}

static void try_list(lister *list, const list_rule *rule, xt_schedule *best)
{
    const xt_problem *problem = list->problem;
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        list->timelines[backend].count = 0;
    for (size_t number = 0; number < problem->task_count; number++) {
        const xt_task *task = &problem->tasks[number];
        for (size_t i = 0; i < task->read_count; i++)
            list->waiting[number] += task->reads[i]->writer != XT_NONE;
        if (!list->waiting[number])
            queue_task(list, rule, number);
    }
    int64_t makespan = 0;
    for (size_t position = 0; list->ready.count; position++) {
        size_t number = list->schedule.order[position] = next_task(list, rule);
        const xt_task *task = &problem->tasks[number];
        place_task(list, rule, number);
        int64_t delivery = xt_task_delivery(problem, task, list->schedule.backends[number]);
        makespan = xt_max(makespan, list->schedule.ends[number] + delivery);
        for (size_t i = 0; i < task->write_count; i++)
            for (size_t reader = 0; reader < task->writes[i]->reader_count; reader++)
                if (!--list->waiting[task->writes[i]->readers[reader]])
                    queue_task(list, rule, task->writes[i]->readers[reader]);
    }
    if (makespan >= best->makespan)
        return;
    xt_schedule_sort(&list->schedule, problem);
    xt_schedule_time(&list->schedule, problem);
    xt_schedule_keep_better(best, &list->schedule, problem);
}

static void try_ties(lister *list, const int64_t *tails, xt_schedule *best)
{
    unsigned ways = list->problem->task_count > LARGE_GRAPH ? 1 : 4;
    for (unsigned way = 0; way < ways; way++)
        try_list(list, &(list_rule){tails, NULL, way & 1, way & 2}, best);
}

static void try_all_lists(lister *list, const uint8_t *placement, xt_schedule *best)
{
    const xt_problem *problem = list->problem;
    rank_upward(list, XT_MOVE_MEAN);
    try_list(list, &(list_rule){.placement = placement}, best);
    for (size_t backend = 0; backend < problem->backend_count; backend++) {
        for (size_t task = 0; task < problem->task_count; task++)
            list->placement[task] = xt_backend_for(problem->tasks[task].op, backend);
        try_list(list, &(list_rule){.placement = list->placement}, best);
    }
    for (xt_move_rule rule = XT_MOVE_EXACT; rule <= XT_MOVE_MEAN_WITH_STAY; rule++) {
        if (rule != XT_MOVE_EXACT) {
            rank_upward(list, rule);
            try_ties(list, NULL, best);
        }
        rank_optimistically(list, rule);
        try_ties(list, list->tails, best);
    }
}

static bool allocate(lister *list)
{
    const xt_problem *problem = list->problem;
    size_t count = problem->task_count;
    for (size_t backend = 0; backend < problem->backend_count; backend++)
        if (!XT_ARENA_NEW(&list->arena, list->timelines[backend].slots, count))
            return false;
    return xt_schedule_init(&list->schedule, problem, &list->arena) &&
           xt_heap_init(&list->ready, &list->arena, count) &&
           XT_ARENA_NEW(&list->arena, list->waiting, count) &&
           XT_ARENA_NEW(&list->arena, list->ranks, count) &&
           XT_ARENA_NEW(&list->arena, list->placement, count) &&
           XT_ARENA_NEW(&list->arena, list->tails, count * problem->backend_count);
}

exectime_status *xt_try_lists(const xt_problem *problem, const uint8_t *placement,
                              xt_schedule *best)
{
    lister list = {.problem = problem};
    bool allocated = allocate(&list);
    if (allocated)
        try_all_lists(&list, placement, best);
    xt_arena_release(&list.arena);
    return allocated ? NULL : xt_no_memory();
}
