/* The packings that one would make by hand. */
#include "libprofiler/base/error.h"
#include "scheduler/packing.h"

#include <math.h>
#include <stdlib.h>

typedef struct offer {
    double rank; /* the highest goes first */
    size_t unit;
    size_t backend;
} offer;

static int compare_offers(const void *left, const void *right)
{
    const offer *a = left;
    const offer *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->unit != b->unit)
        return a->unit < b->unit ? -1 : 1;
    return (a->backend > b->backend) - (a->backend < b->backend);
}

static int64_t ops_cost(const xt_problem *problem, size_t unit, size_t backend)
{
    int64_t cost = 0;
    for (size_t task = unit; task != XT_NONE; task = problem->tasks[task].next_tied)
        cost += problem->tasks[task].op->cost[backend];
    return cost;
}

/* Nothing may be placed. */
static double unit_bytes(xt_packing *packing, size_t unit)
{
    xt_packing_move(packing, unit, 0);
    uint64_t bytes = packing->used[0];
    xt_packing_move(packing, unit, XT_UNPLACED);
    return (double)bytes;
}

/* Where a unit is least in the way: its fastest backend of those with the most room. */
static uint8_t find_refuge(const xt_problem *problem, size_t unit)
{
    const uint64_t *room = problem->capacities;
    size_t best = xt_first_of(problem->tasks[unit].op->allowed);
    XT_EACH_PLACE (backend, problem->tasks[unit].op->allowed)
        if (room[backend] != room[best]
                ? room[backend] > room[best]
                : ops_cost(problem, unit, backend) < ops_cost(problem, unit, best))
            best = backend;
    return (uint8_t)best;
}

/* Takes each offer that fits, and is faster. With transfers, stopping early can be better. */
static size_t take_offers(xt_packing *packing, const offer *offers, size_t count)
{
    const xt_problem *problem = packing->problem;
    xt_score best = packing->score;
    size_t best_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t unit = offers[i].unit;
        size_t from = packing->backends[unit];
        size_t to = offers[i].backend;
        if (ops_cost(problem, unit, to) >= ops_cost(problem, unit, from))
            continue;
        xt_packing_move(packing, unit, to);
        if (packing->used[to] > problem->capacities[to])
            xt_packing_move(packing, unit, from);
        if (xt_score_beats(packing->score, best)) {
            best = packing->score;
            best_count = i + 1;
        }
    }
    return best_count;
}

static void fill_by_gain(xt_packing *packing, offer *offers, uint8_t *refuges)
{
    const xt_problem *problem = packing->problem;
    size_t count = 0;
    xt_packing_set(packing, NULL);
    for (size_t i = 0; i < packing->free_count; i++) {
        size_t unit = packing->free_units[i];
        double bytes = unit_bytes(packing, unit);
        refuges[unit] = find_refuge(problem, unit);
        XT_EACH_PLACE (backend, problem->tasks[unit].op->allowed) {
            int64_t gain =
                ops_cost(problem, unit, refuges[unit]) - ops_cost(problem, unit, backend);
            if (gain > 0)
                offers[count++] =
                    (offer){bytes > 0 ? (double)gain / bytes : HUGE_VAL, unit, backend};
        }
    }
    qsort(offers, count, sizeof *offers, compare_offers);
    xt_packing_set(packing, refuges);
    count = take_offers(packing, offers, count);
    xt_packing_set(packing, refuges);
    take_offers(packing, offers, count);
    xt_packing_keep_if_best(packing);
}

/* For when every backend is nearly full. Each unit goes where it overflows and adds the least. */
static void pack_largest_first(xt_packing *packing, offer *offers)
{
    xt_packing_set(packing, NULL);
    for (size_t i = 0; i < packing->free_count; i++)
        offers[i] = (offer){unit_bytes(packing, packing->free_units[i]), packing->free_units[i], 0};
    qsort(offers, packing->free_count, sizeof *offers, compare_offers);
    xt_packing_set(packing, packing->best);
    for (size_t i = 0; i < packing->free_count; i++)
        xt_packing_move(packing, offers[i].unit, XT_UNPLACED);
    for (size_t i = 0; i < packing->free_count; i++) {
        xt_score least = {UINT64_MAX, 0};
        XT_EACH_PLACE (backend, packing->problem->tasks[offers[i].unit].op->allowed) {
            uint64_t before = packing->used[backend];
            xt_packing_move(packing, offers[i].unit, backend);
            xt_score tried = {packing->score.excess, (int64_t)(packing->used[backend] - before)};
            if (xt_score_beats(tried, least)) {
                least = tried;
                offers[i].backend = backend;
            }
        }
        xt_packing_move(packing, offers[i].unit, offers[i].backend);
    }
    xt_packing_keep_if_best(packing);
}

exectime_status *xt_pack_greedily(xt_packing *packing)
{
    offer *offers;
    uint8_t *refuges;
    if (!XT_ARENA_NEW(packing->arena, offers,
                      packing->free_count * packing->problem->backend_count) ||
        !XT_ARENA_NEW(packing->arena, refuges, packing->problem->task_count))
        return xt_no_memory();
    fill_by_gain(packing, offers, refuges);
    if (packing->best_score.excess)
        pack_largest_first(packing, offers);
    return NULL;
}
