/* The latest samples of an entry, by the wall clock. The latest of two lists' union do not depend
 * on the order of merges, so stores still merge exactly. */
#ifndef XT_RECENT_H
#define XT_RECENT_H

#include "store/histogram.h"

#define XT_RECENT_SAMPLES 64
#define XT_MAX_WHEN_US ((INT64_C(1) << 52) - 1)

/* Microseconds since 1970 above, and the time's bucket in the low 12 bits. */
typedef uint64_t xt_dated_sample;

static inline xt_dated_sample xt_date_sample(int64_t when_us, uint32_t bucket)
{
    return (uint64_t)when_us << 12 | bucket;
}

static inline int64_t xt_dated_when_us(xt_dated_sample sample)
{
    return (int64_t)(sample >> 12);
}

static inline uint32_t xt_dated_bucket(xt_dated_sample sample)
{
    return (uint32_t)(sample & 0xfff);
}

/* All zero is empty. */
typedef struct xt_recent {
    xt_dated_sample *samples; /* rising, so the oldest is first; for free() */
    uint32_t length;
    uint32_t capacity;
} xt_recent;

/* Makes room to merge `more` samples. */
exectime_status *xt_recent_reserve(xt_recent *recent, size_t more);
void xt_recent_merge_reserved(xt_recent *into, const xt_recent *from);

/* 0 if it has none. */
static inline int64_t xt_recent_last_us(const xt_recent *recent)
{
    return recent->length ? xt_dated_when_us(recent->samples[recent->length - 1]) : 0;
}

#endif
