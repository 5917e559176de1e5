#include "store/estimate/cost_law.h"

#include <math.h>
#include <stdbool.h>

#define TERMS XT_TERM_COUNT

#define LEAST_NOISE 0.05 /* of log time: even times that fit exactly are trusted no further */
#define MOST_NOISE 0.15
#define OUTLYING_ERROR 0.5 /* beyond it, an error counts linearly */

/* Bytes count up to twice once they outgrow a core's own cache. That needs a count of work,
 * whose term can take over where the time stays in proportion. */
#define CACHE_BYTES 1e6

#define MAX_STEPS 30
#define LONGEST_STEP 2.0 /* of a coefficient's logarithm */
#define SETTLED_STEP 0.15

/* The normal equations of a least-squares problem. Only the lower triangle is used. */
typedef struct equations {
    double matrix[TERMS][TERMS];
    double right[TERMS];
} equations;

static double at_least_one(uint64_t count)
{
    return count ? (double)count : 1;
}

xt_observation xt_observe(uint64_t work, uint64_t size, uint64_t elements)
{
    bool is_counted = work > 0;
    size = size ? size : elements;
    /* An op with less work than elements, such as a look-up in a table, touches only a part. */
    double touched = work && work < elements ? (double)work / (double)elements : 1;
    work = work ? work : elements ? elements : size;
    double bytes = at_least_one(size) * touched;
    bytes *= is_counted ? 1 + bytes / (bytes + CACHE_BYTES) : 1;
    return (xt_observation){.terms = {at_least_one(work), bytes, 1}};
}

xt_cost_law xt_cost_law_of_shares(const xt_observation *observations, size_t count,
                                  const double shares[TERMS])
{
    xt_cost_law law;
    for (size_t term = 0; term < TERMS; term++) {
        double sum = 0;
        double weights = 0;
        for (const xt_observation *seen = observations; seen < observations + count; seen++) {
            sum += seen->weight * logf((float)(seen->ns / seen->terms[term]));
            weights += seen->weight;
        }
        law.coefficients[term] = shares[term] * exp(sum / weights);
    }
    return law;
}

static void solve(equations *system, double solution[TERMS])
{
    for (size_t pivot = TERMS; --pivot;)
        for (size_t i = 0; i < pivot; i++) {
            double ratio = system->matrix[pivot][i] / system->matrix[pivot][pivot];
            for (size_t k = 0; k <= i; k++)
                system->matrix[i][k] -= ratio * system->matrix[pivot][k];
            system->right[i] -= ratio * system->right[pivot];
        }
    for (size_t i = 0; i < TERMS; i++) {
        for (size_t k = 0; k < i; k++)
            system->right[i] -= system->matrix[i][k] * solution[k];
        solution[i] = system->right[i] / system->matrix[i][i];
    }
}

/* Adds the observations' equations for a step from `law`. Returns the errors' mean square. */
static double add_observations(equations *system, const xt_observation *observations, size_t count,
                               const xt_cost_law *law)
{
    double squares = LEAST_NOISE * LEAST_NOISE;
    double weights = 1;
    for (const xt_observation *seen = observations; seen < observations + count; seen++) {
        double inverse = 1 / xt_cost_law_at(law, seen);
        double error = logf((float)(seen->ns * inverse));
        double weight = seen->weight / sqrt(1 + error * error / (OUTLYING_ERROR * OUTLYING_ERROR));
        double shares[TERMS];
#pragma GCC unroll 3
        for (size_t i = 0; i < TERMS; i++) {
            shares[i] = law->coefficients[i] * seen->terms[i] * inverse;
#pragma GCC unroll 3
            for (size_t k = 0; k <= i; k++)
                system->matrix[i][k] += weight * shares[i] * shares[k];
            system->right[i] += weight * shares[i] * error;
        }
        squares += weight * error * error;
        weights += weight;
    }
    return squares / weights;
}

/* `moved` is how far the coefficients' logarithms are from the prior's. */
static void add_prior(equations *system, const xt_cost_prior *prior, const double moved[TERMS],
                      double noise)
{
    double shared = prior->shared_spread * prior->shared_spread;
    double work = prior->spreads[XT_TERM_WORK] * prior->spreads[XT_TERM_WORK] + shared;
    double bytes = prior->spreads[XT_TERM_BYTES] * prior->spreads[XT_TERM_BYTES] + shared;
    double fixed = prior->spreads[XT_TERM_FIXED] * prior->spreads[XT_TERM_FIXED];
    double scale = noise / (work * bytes - shared * shared);
    const double pull[TERMS][TERMS] = {{bytes * scale, -shared * scale, 0},
                                       {-shared * scale, work * scale, 0},
                                       {0, 0, noise / fixed}};
    for (size_t i = 0; i < TERMS; i++)
        for (size_t k = 0; k < TERMS; k++) {
            system->matrix[i][k] += pull[i][k];
            system->right[i] -= pull[i][k] * moved[k];
        }
}

/* Gauss-Newton on the coefficients' logarithms. */
xt_cost_law xt_cost_law_fit(const xt_observation *observations, size_t count,
                            const xt_cost_prior *prior)
{
    xt_cost_law law = prior->law;
    double moved[TERMS] = {0};
    for (int round = 0; round < MAX_STEPS; round++) {
        equations system = {0};
        double noise = add_observations(&system, observations, count, &law);
        /* The noisier the times, the more the prior counts. Larger errors are not noise. */
        add_prior(&system, prior, moved, fmin(noise, MOST_NOISE * MOST_NOISE));
        double step[TERMS];
        solve(&system, step);
        double longest = fmax(fmax(fabs(step[0]), fabs(step[1])), fabs(step[2]));
        for (size_t i = 0; i < TERMS; i++) {
            moved[i] += longest > LONGEST_STEP ? step[i] * LONGEST_STEP / longest : step[i];
            law.coefficients[i] = prior->law.coefficients[i] * expf((float)moved[i]);
        }
        if (longest < SETTLED_STEP)
            break;
    }
    return law;
}
