/* A placement that is changed task by task, with its sequential time and its bytes kept current.
 * A unit is a leader with the tasks that are tied to it, and goes by the leader's number. */
#ifndef XT_PACKING_H
#define XT_PACKING_H

#include "scheduler/problem.h"

#define XT_UNPLACED UINT8_MAX

/* Fitting comes first, and then speed. */
typedef struct xt_score {
    uint64_t excess; /* the bytes beyond the capacities */
    int64_t cost;
} xt_score;

static inline bool xt_score_beats(xt_score a, xt_score b)
{
    return a.excess != b.excess ? a.excess < b.excess : a.cost < b.cost;
}

typedef struct xt_packing {
    const xt_problem *problem;
    xt_arena *arena;
    uint8_t *backends; /* by task */
    xt_score score;
    uint64_t used[XT_MAX_BACKENDS];
    uint32_t *users;   /* how many tasks use a load there: [load * backend_count + backend] */
    uint32_t *readers; /* [flow * place_count + place]; the host counts as one */
    xt_place_set *destinations; /* by flow: where it has readers */
    size_t
        first_task; /* flows that an earlier task reads move for free; set it with nothing placed */
    int64_t work;   /* grows with every change, for budgets */
    size_t *free_units; /* those that have a choice, in order */
    size_t free_count;
    uint8_t *best; /* the best whole placement so far */
    xt_score best_score;
    double prices[XT_MAX_BACKENDS]; /* the time that a byte is worth there, once that is known */
    uint64_t least_excess;          /* no placement has less */
} xt_packing;

/* With nothing placed. False without memory. */
bool xt_packing_init(xt_packing *packing, const xt_problem *problem, xt_arena *arena);

/* Places, moves or lifts one task, whatever it is tied to. */
void xt_packing_put(xt_packing *packing, size_t task, size_t backend);

void xt_packing_move(xt_packing *packing, size_t unit, size_t backend);

/* Moves every unit to where `backends` has its leader, if it is allowed there. NULL lifts all. */
void xt_packing_set(xt_packing *packing, const uint8_t *backends);

/* Every task must be placed. */
void xt_packing_keep_if_best(xt_packing *packing);

/* The ways to a good packing, in the order that they are tried. Each offers what it finds to
 * xt_packing_keep_if_best, and stops after an amount of work. */

/* Fills the capped backends by gain per byte, and packs the largest units first. */
exectime_status *xt_pack_greedily(xt_packing *packing);

/* Puts a price on each backend's bytes, and plans as if there were no capacities. */
exectime_status *xt_pack_by_prices(xt_packing *packing);

/* Moves stretches of the best packing, and others out of their way, while that does no harm. */
void xt_pack_by_trades(xt_packing *packing);

/* Branch and bound. Returns whether it finished, which proves that the best is the optimum. */
#define XT_MAX_EXACTLY_PACKED 24
bool xt_pack_exactly(xt_packing *packing);

#endif
