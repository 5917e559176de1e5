/* The parallel executor's planner: list schedules, then annealing, then an exact search. */
#include "libprofiler/base/error.h"
#include "scheduler/planners.h"

/* No schedule beats either. */
typedef struct bounds {
    int64_t path; /* the longest, were no backend ever busy */
    int64_t load; /* the least work, shared evenly */
} bounds;

static bounds find_bounds(const xt_problem *problem, const int64_t *tails)
{
    int64_t path = 0;
    int64_t work = 0;
    for (size_t number = 0; number < problem->task_count; number++) {
        const xt_task *task = &problem->tasks[number];
        int64_t least = INT64_MAX;
        XT_EACH_PLACE (backend, task->op->allowed) {
            int64_t ready = 0;
            for (size_t i = 0; i < task->read_count; i++)
                if (task->reads[i]->writer == XT_NONE)
                    ready = xt_max(ready,
                                   xt_move_cost(problem, task->reads[i], problem->host, backend));
            int64_t tail = tails[number * problem->backend_count + backend];
            least = xt_min(least, ready + task->op->cost[backend] + tail);
        }
        path = xt_max(path, least);
        work += task->op->least_cost;
    }
    return (bounds){path, work / (int64_t)problem->backend_count};
}

/* In a wide graph that keeps the backends busy, time wasted off the longest path is soon missed on
 * it. Elsewhere, a slow backend that is idle is worth using. */
static int64_t choose_work_weight(const xt_problem *problem, bounds least, int64_t makespan)
{
    double busy = (double)least.load / (double)makespan;
    if (least.load < 2 * least.path || busy < 0.6)
        return 0;
    return (int64_t)(800 * (busy - 0.6)) / (int64_t)problem->backend_count;
}

static exectime_status *plan(const xt_problem *problem, xt_arena *arena, xt_schedule *best)
{
    uint8_t *placement;
    int64_t *tails;
    if (!XT_ARENA_NEW(arena, placement, problem->task_count) ||
        !XT_ARENA_NEW(arena, tails, problem->task_count * problem->backend_count))
        return xt_no_memory();
    /* Where transfers are dear, list schedulers stray, and the best sum is the better start. */
    XT_TRY(xt_plan_sequential(problem, XT_FULL_EFFORT / 4, placement));
    XT_TRY(xt_try_lists(problem, placement, best));
    xt_optimistic_tails(problem, XT_MOVE_EXACT, tails);
    bounds least = find_bounds(problem, tails);
    if (best->makespan <= xt_max(least.path, least.load))
        return NULL;
    XT_TRY(xt_try_annealing(problem, choose_work_weight(problem, least, best->makespan), best));
    return problem->task_count <= XT_MAX_SEARCHED_TASKS ? xt_try_all(problem, tails, best) : NULL;
}

exectime_status *xt_plan_parallel(const xt_problem *problem, xt_schedule *best)
{
    xt_arena arena = {0};
    exectime_status *status = plan(problem, &arena, best);
    xt_arena_release(&arena);
    return status;
}
