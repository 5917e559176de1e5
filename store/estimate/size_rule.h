/* The size rule: a time for any size, from the times at two sizes that were measured. */
#ifndef XT_SIZE_RULE_H
#define XT_SIZE_RULE_H

#include "store/estimate/times.h"

/* What the entries of one size say together. */
typedef struct xt_size_point {
    uint64_t size;
    xt_times times;
} xt_size_point;

/* A line is carried on outside two sizes only if they differ by this much, as noise in the times
 * of nearer ones would give it any slope. */
static inline uint64_t xt_least_size_gap(uint64_t size)
{
    return size / 16 + 1;
}

/* Both set every field of the estimate. */
void xt_size_rule_between(const xt_size_point *below, const xt_size_point *above, uint64_t size,
                          exectime_estimate *estimate);

/* `end` is the measured size nearest to `size`, and `inner` another, or NULL for no slope. */
void xt_size_rule_outside(const xt_size_point *end, const xt_size_point *inner, uint64_t size,
                          exectime_estimate *estimate);

#endif
