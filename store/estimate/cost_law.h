/* time = a·work + b·bytes + c, with all coefficients positive, fitted to a few weighted times. */
#ifndef XT_COST_LAW_H
#define XT_COST_LAW_H

#include <stddef.h>
#include <stdint.h>

enum { XT_TERM_WORK, XT_TERM_BYTES, XT_TERM_FIXED, XT_TERM_COUNT };

/* All positive. */
typedef struct xt_observation {
    double terms[XT_TERM_COUNT]; /* the fixed one is 1 */
    double ns;
    double weight; /* at most 1 */
} xt_observation;

/* The terms of an op, whose largest tensor has `elements`. Those stand in for what is 0. */
xt_observation xt_observe(uint64_t work, uint64_t size, uint64_t elements);

typedef struct xt_cost_law {
    double coefficients[XT_TERM_COUNT];
} xt_cost_law;

static inline double xt_cost_law_at(const xt_cost_law *law, const xt_observation *op)
{
    return law->coefficients[0] * op->terms[0] + law->coefficients[1] * op->terms[1] +
           law->coefficients[2];
}

/* What is believed before any time is seen. The spreads are standard deviations of logarithms. */
typedef struct xt_cost_prior {
    xt_cost_law law;
    double spreads[XT_TERM_COUNT];
    double shared_spread; /* of a factor on work and bytes together */
} xt_cost_prior;

/* The law in which each term has that share of the observations' typical time. */
xt_cost_law xt_cost_law_of_shares(const xt_observation *observations, size_t count,
                                  const double shares[XT_TERM_COUNT]);

/* Minimises the error of log time, paying less heed to outliers. What the observations leave open
 * follows the prior. */
xt_cost_law xt_cost_law_fit(const xt_observation *observations, size_t count,
                            const xt_cost_prior *prior);

#endif
