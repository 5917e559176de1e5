/* The statistics of a race: a difference and its interval, from pairs that come in heats.
 *
 * A heat is a stretch of rounds with one set of processes. Its pairs share an offset that more
 * rounds do not average away, so only more heats make the interval narrower than that. */
#ifndef XT_RATIO_H
#define XT_RATIO_H

#include <stdbool.h>
#include <stddef.h>

typedef struct xt_pair {
    size_t heat;
    double difference; /* of the logarithms of two times */
} xt_pair;

typedef struct xt_difference {
    double centre;
    double half_width;
    size_t heats;
} xt_difference;

/* `heat_spread` is the standard deviation of the offsets that is expected before any is seen. It
 * sorts the pairs. Returns false if no heat has enough of them. */
bool xt_estimate_difference(xt_pair *pairs, size_t count, double heat_spread,
                            xt_difference *difference);

#endif
