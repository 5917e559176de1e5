/* Each heat gives a 20% trimmed mean, with Yuen's variance. The heats are then combined as in a
 * random-effects analysis (Hartung and Knapp), in which the expected spread counts as a few heats
 * already seen: two or three heats that agree by chance must not give a narrow interval. */
#include "libprofiler/measure/ratio.h"

#include <math.h>
#include <stdlib.h>

#define MIN_PAIRS 4 /* in a heat */
#define PRIOR_HEATS 3.0
/* A race looks many times and stops when it likes what it sees. So a look is at 98% at first, and
 * stricter as the heats add up, which leaves the last one above 95%: race_test.c checks that. */
#define FIRST_QUANTILE 2.33
#define QUANTILE_GROWTH 0.17

typedef struct heat {
    size_t count;
    double mean;
    double squares; /* of the deviations, once the trimmed pairs are moved to the nearest kept */
    double kept;
} heat;

static int compare_pairs(const void *first, const void *second)
{
    const xt_pair *a = first;
    const xt_pair *b = second;
    if (a->heat != b->heat)
        return a->heat > b->heat ? 1 : -1;
    return (a->difference > b->difference) - (a->difference < b->difference);
}

/* The heat that the sorted pairs begin with. */
static heat first_heat(const xt_pair *pairs, size_t count)
{
    heat found = {.count = 1};
    while (found.count < count && pairs[found.count].heat == pairs->heat)
        found.count++;
    size_t trimmed = (found.count - 1) / 5;
    double least = pairs[trimmed].difference;
    double most = pairs[found.count - 1 - trimmed].difference;
    found.kept = (double)(found.count - 2 * trimmed);
    double sum = 0;
    for (size_t i = trimmed; i < found.count - trimmed; i++)
        sum += pairs[i].difference;
    found.mean = sum / found.kept;
    double moved_mean = (sum + (double)trimmed * (least + most)) / (double)found.count;
    for (size_t i = 0; i < found.count; i++)
        found.squares += pow(fmin(fmax(pairs[i].difference, least), most) - moved_mean, 2);
    return found;
}

/* Student's, to within 3% from three degrees of freedom. */
static double quantile(size_t heats, double freedom)
{
    double z = FIRST_QUANTILE + QUANTILE_GROWTH * log((double)heats);
    return sqrt(freedom * expm1(z * z * (freedom - 1.5) / pow(freedom - 1, 2)));
}

bool xt_estimate_difference(xt_pair *pairs, size_t count, double heat_spread,
                            xt_difference *difference)
{
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    heat one;
    double squares = 0, freedom = 0;
    size_t heats = 0;
    for (size_t i = 0; i < count; i += one.count) {
        one = first_heat(pairs + i, count - i);
        if (one.count >= MIN_PAIRS) {
            squares += one.squares;
            freedom += one.kept - 1;
            heats++;
        }
    }
    if (!heats)
        return false;

    double weights = 0, squared_weights = 0, sum = 0, sum_of_squares = 0;
    for (size_t i = 0; i < count; i += one.count) {
        one = first_heat(pairs + i, count - i);
        if (one.count >= MIN_PAIRS) {
            double weight = 1 / (squares / freedom / one.kept + heat_spread * heat_spread);
            weights += weight;
            squared_weights += weight * weight;
            sum += weight * one.mean;
            sum_of_squares += weight * one.mean * one.mean;
        }
    }
    double centre = sum / weights;
    double heat_freedom = PRIOR_HEATS + (double)heats - 1;
    double excess = fmax(1, (PRIOR_HEATS + sum_of_squares - sum * centre) / heat_freedom);
    /* Satterthwaite's degrees of freedom, from the share of the variance that is within heats. */
    double within = (1 - heat_spread * heat_spread * squared_weights / weights) / excess;
    double total_freedom = 1 / (within * within / freedom + pow(1 - within, 2) / heat_freedom);
    *difference =
        (xt_difference){centre, quantile(heats, total_freedom) * sqrt(excess / weights), heats};
    return true;
}
