/* Sums of times and counts that stop at INT64_MAX, the most that JSON readers and SQLite hold. */
#ifndef XT_SATURATE_H
#define XT_SATURATE_H

#include <stdint.h>

/* Neither may be negative. */
static inline int64_t xt_add_ns(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* Neither may be above INT64_MAX. */
static inline uint64_t xt_add_count(uint64_t a, uint64_t b)
{
    return a + b > INT64_MAX ? INT64_MAX : a + b;
}

static inline uint64_t xt_multiply_count(uint64_t a, uint64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : (uint64_t)product;
}

/* Truncates into 0..INT64_MAX; NaN gives 0. */
static inline int64_t xt_ns_from_double(double ns)
{
    if (ns >= 0x1p63)
        return INT64_MAX;
    return ns > 0 ? (int64_t)ns : 0;
}

#endif
