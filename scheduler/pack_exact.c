/* Branch and bound over the tasks in their order. The last task is solved alone, then the last two,
 * and so on, and each optimum bounds what those tasks add to any placement of the earlier ones. */
#include "scheduler/packing.h"

#include <math.h>

/* In the packing's units of work. The optimum is promised up to PROMISED_TASKS. */
#define PROMISED_TASKS 16
#define PROMISED_BUDGET INT64_C(2000000000)
#define BUDGET 20000000

typedef struct search {
    xt_packing *packing;
    xt_score best; /* of the tasks from the packing's first on */
    int64_t tails[XT_MAX_EXACTLY_PACKED + 1];
    double priced_tails[XT_MAX_EXACTLY_PACKED + 1]; /* the least of the ops, with rent for bytes */
    int64_t end_of_work;
    bool making_room; /* nothing has fitted yet, so only the excess counts */
} search;

static xt_place_set choices(const search *self, size_t number)
{
    const xt_task *tasks = self->packing->problem->tasks;
    for (size_t tied = tasks[number].leader; tied < number; tied = tasks[tied].next_tied)
        if (tied >= self->packing->first_task)
            return xt_only(self->packing->backends[tied]);
    return tasks[number].op->allowed;
}

static double least_priced_cost(const xt_packing *packing, const xt_task *task)
{
    double bytes = 0;
    for (size_t i = 0; i < task->load_count; i++) {
        const xt_load *load = &packing->problem->loads[task->loads[i]];
        bytes += load->user_count == 1 ? (double)load->bytes : 0;
    }
    double least = HUGE_VAL;
    XT_EACH_PLACE (backend, task->op->allowed)
        least = fmin(least, (double)task->op->cost[backend] + packing->prices[backend] * bytes);
    return least;
}

/* A second bound: the tasks that are left cannot pay more rent than the room left is worth. */
static bool lacks_room_to_win(const search *self, size_t next)
{
    const xt_packing *packing = self->packing;
    double rent = 0;
    XT_EACH_PLACE (backend, packing->problem->capped)
        rent += packing->prices[backend] *
                (double)(packing->problem->capacities[backend] - packing->used[backend]);
    return self->priced_tails[next] * (1 - 1e-9) >=
           (double)(self->best.cost - packing->score.cost) + rent;
}

static bool is_hopeless(const search *self, size_t next)
{
    xt_score score = self->packing->score;
    if (self->making_room)
        return score.excess >= self->best.excess ||
               self->best.excess == self->packing->least_excess;
    return score.excess || score.cost + self->tails[next] >= self->best.cost ||
           lacks_room_to_win(self, next);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than XT_MAX_EXACTLY_PACKED */
static void descend(search *self, size_t task)
{
    xt_packing *packing = self->packing;
    if (task == packing->problem->task_count) {
        self->best = packing->score;
        if (!packing->first_task)
            xt_packing_keep_if_best(packing);
        return;
    }
    XT_EACH_PLACE (backend, choices(self, task)) {
        xt_packing_put(packing, task, backend);
        if (packing->work < self->end_of_work && !is_hopeless(self, task + 1))
            descend(self, task + 1);
    }
    xt_packing_put(packing, task, XT_UNPLACED);
}

/* The best whole placement, without its first tasks, is the one to beat. */
static void solve_from(search *self, size_t first)
{
    xt_packing *packing = self->packing;
    packing->first_task = first;
    for (size_t task = first; task < packing->problem->task_count; task++)
        xt_packing_put(packing, task, packing->best[task]);
    self->best = packing->score;
    self->making_room = packing->score.excess != 0;
    xt_packing_set(packing, NULL);
    descend(self, first);
    self->tails[first] = self->best.cost;
}

bool xt_pack_exactly(xt_packing *packing)
{
    size_t count = packing->problem->task_count;
    bool promised = count <= PROMISED_TASKS && !packing->least_excess;
    search self = {.packing = packing,
                   .end_of_work = packing->work + (promised ? PROMISED_BUDGET : BUDGET)};
    for (size_t task = count; task--;)
        self.priced_tails[task] = self.priced_tails[task + 1] +
                                  least_priced_cost(packing, &packing->problem->tasks[task]);
    xt_packing_set(packing, NULL);
    if (packing->best_score.excess)
        solve_from(&self, 0);
    for (size_t first = count; first-- && !packing->best_score.excess;)
        solve_from(&self, first);
    return packing->work < self.end_of_work;
}
