/* Local search. Near a full backend no single move fits, and across a dear transfer none pays, so a
 * trade moves a stretch of neighbouring units, and then other stretches out of its way. */
#include "scheduler/packing.h"
#include "scheduler/random.h"

#define LONGEST_STRETCH 8
#define MOST_STRETCHES 4 /* in a trade */
#define WORK_PER_UNIT 30000
#define MOST_WORK 60000000

typedef struct trade {
    xt_packing *packing;
    uint64_t random;
    struct {
        size_t unit;
        size_t backend;
    } undo[LONGEST_STRETCH * MOST_STRETCHES];
    size_t move_count;
} trade;

static size_t pick(trade *self, xt_place_set set)
{
    for (size_t skip = xt_random_below(&self->random, (size_t)__builtin_popcountll(set)); skip--;)
        set &= set - 1;
    return xt_first_of(set);
}

/* Moves a stretch that begins on one of `sources`. Short ones are the likeliest. */
static void move_stretch(trade *self, xt_place_set sources)
{
    xt_packing *packing = self->packing;
    const xt_task *tasks = packing->problem->tasks;
    size_t first = xt_random_below(&self->random, packing->free_count);
    for (size_t tries = 0; !(sources & xt_only(packing->backends[packing->free_units[first]]));) {
        if (++tries == 16)
            return;
        first = xt_random_below(&self->random, packing->free_count);
    }
    size_t unit = packing->free_units[first];
    size_t to = pick(self, tasks[unit].op->allowed & ~xt_only(packing->backends[unit]));
    size_t longest = 1 + xt_random_below(&self->random, LONGEST_STRETCH);
    size_t end = first + 1 + xt_random_below(&self->random, longest);
    for (size_t i = first; i < end && i < packing->free_count; i++) {
        unit = packing->free_units[i];
        if (!(tasks[unit].op->allowed & xt_only(to)))
            continue;
        self->undo[self->move_count].unit = unit;
        self->undo[self->move_count++].backend = packing->backends[unit];
        xt_packing_move(packing, unit, to);
    }
}

static xt_place_set overflowing(const xt_packing *packing)
{
    xt_place_set set = 0;
    XT_EACH_PLACE (backend, packing->problem->capped)
        set |=
            packing->used[backend] > packing->problem->capacities[backend] ? xt_only(backend) : 0;
    return set;
}

static void try_trade(trade *self)
{
    xt_packing *packing = self->packing;
    xt_score before = packing->score;
    self->move_count = 0;
    move_stretch(self, UINT64_MAX);
    /* Making room seldom pays for a move that was a loss already. */
    bool promising = before.excess || packing->score.cost <= before.cost;
    for (size_t i = 1; i < MOST_STRETCHES && promising && packing->score.excess > before.excess;
         i++)
        move_stretch(self, overflowing(packing));
    /* Until it fits, time does not count, which leaves more ways to go on. */
    bool worse = before.excess ? packing->score.excess > before.excess
                               : xt_score_beats(before, packing->score);
    while (worse && self->move_count--)
        xt_packing_move(packing, self->undo[self->move_count].unit,
                        self->undo[self->move_count].backend);
}

void xt_pack_by_trades(xt_packing *packing)
{
    trade self = {.packing = packing};
    xt_packing_set(packing, packing->best);
    int64_t end = packing->work + xt_min((int64_t)packing->free_count * WORK_PER_UNIT, MOST_WORK);
    while (packing->work < end &&
           !(packing->least_excess && packing->score.excess == packing->least_excess))
        try_trade(&self);
    xt_packing_keep_if_best(packing);
}
