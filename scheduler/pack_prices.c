/* Lagrangian relaxation. With a price on each byte, the sequential planner weighs ops, transfers
 * and room together. A price rises while its backend overflows, and falls while it does not.
 *
 * Equal layers all change sides at one price, so no price gives the plan that just fits. That one
 * is found on the way from a plan that fits to one that does not. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "scheduler/packing.h"
#include "scheduler/planners.h"

#include <math.h>

#define EFFORT 2
#define ROUNDS 20

typedef struct market {
    xt_packing *packing;
    xt_problem priced;
    double *bytes;                   /* by task: its share of its loads */
    double factors[XT_MAX_BACKENDS]; /* of each price's last change */
} market;

static bool open_market(market *self)
{
    const xt_problem *problem = self->packing->problem;
    xt_arena *arena = self->packing->arena;
    self->priced = *problem;
    if (!XT_ARENA_NEW(arena, self->priced.tasks, problem->task_count) ||
        !XT_ARENA_NEW(arena, self->bytes, problem->task_count))
        return false;
    double all_bytes = 1;
    for (size_t number = 0; number < problem->task_count; number++) {
        xt_task *task = &self->priced.tasks[number];
        *task = problem->tasks[number];
        if (!XT_ARENA_NEW(arena, task->op, 1) ||
            !XT_ARENA_NEW(arena, task->op->cost, problem->backend_count))
            return false;
        for (size_t i = 0; i < task->load_count; i++) {
            const xt_load *load = &problem->loads[task->loads[i]];
            self->bytes[number] += (double)load->bytes / (double)load->user_count;
        }
        all_bytes += self->bytes[number];
    }
    XT_EACH_PLACE (backend, problem->capped) {
        self->packing->prices[backend] = (double)self->packing->best_score.cost / all_bytes;
        self->factors[backend] = 4;
    }
    return true;
}

static exectime_status *plan_at_prices(market *self, uint8_t *backends)
{
    const xt_problem *problem = self->packing->problem;
    for (size_t task = 0; task < problem->task_count; task++) {
        const xt_op_costs *plain = problem->tasks[task].op;
        xt_op_costs *priced = self->priced.tasks[task].op;
        XT_EACH_PLACE (backend, plain->allowed) {
            int64_t rent = xt_ns_from_double(self->packing->prices[backend] * self->bytes[task]);
            priced->cost[backend] =
                xt_min(xt_add_ns(plain->cost[backend], rent), problem->cost_cap);
        }
        xt_op_allow(priced, plain->allowed);
    }
    return xt_plan_sequential(&self->priced, EFFORT, backends);
}

/* Each change of direction halves the step, so that the price closes in. */
static void adjust_prices(market *self)
{
    const xt_problem *problem = self->packing->problem;
    XT_EACH_PLACE (backend, problem->capped) {
        double *factor = &self->factors[backend];
        bool overflows = self->packing->used[backend] > problem->capacities[backend];
        if (overflows != (*factor > 1))
            *factor = 1 / sqrt(*factor);
        self->packing->prices[backend] *= *factor;
    }
}

/* Tries each placement that begins like `head` and ends like `tail`. */
static void splice(xt_packing *packing, const uint8_t *head, const uint8_t *tail)
{
    const size_t *units = packing->free_units;
    xt_packing_set(packing, tail);
    xt_score best = packing->score;
    size_t best_cut = 0;
    for (size_t i = 0; i < packing->free_count; i++) {
        xt_packing_move(packing, units[i], head[units[i]]);
        if (xt_score_beats(packing->score, best)) {
            best = packing->score;
            best_cut = i + 1;
        }
    }
    for (size_t i = best_cut; i < packing->free_count; i++)
        xt_packing_move(packing, units[i], tail[units[i]]);
    xt_packing_keep_if_best(packing);
}

exectime_status *xt_pack_by_prices(xt_packing *packing)
{
    market self = {.packing = packing};
    uint8_t *plans[2];
    if (!open_market(&self) ||
        !XT_ARENA_NEW(packing->arena, plans[0], packing->problem->task_count) ||
        !XT_ARENA_NEW(packing->arena, plans[1], packing->problem->task_count))
        return xt_no_memory();
    for (size_t round = 0; round < ROUNDS; round++) {
        uint8_t *latest = plans[round % 2];
        XT_TRY(plan_at_prices(&self, latest));
        xt_packing_set(packing, latest);
        adjust_prices(&self);
        const uint8_t *others[] = {packing->best, plans[(round + 1) % 2]};
        for (size_t i = 0; i < (round ? 2 : 1); i++) {
            splice(packing, latest, others[i]);
            splice(packing, others[i], latest);
        }
    }
    return NULL;
}
