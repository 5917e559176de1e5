/* The cap on different sizes and shapes, for all who record without end. Past it, a new one loses
 * its shape and has its size rounded down, which bounds memory. */
#ifndef XT_FOLDING_H
#define XT_FOLDING_H

#include "store/histogram.h"

#define XT_MAX_SHAPES 32768

/* Lower by at most 1.6%. The size is at most INT64_MAX. */
static inline uint64_t xt_folded_size(uint64_t size)
{
    return (uint64_t)xt_bucket_floor_ns(xt_bucket_index((int64_t)size));
}

#endif
