/* Counts of times, in buckets within 1% of them. Only the buckets in use take memory. */
#ifndef XT_HISTOGRAM_H
#define XT_HISTOGRAM_H

#include <exectime/status.h>

#include <stddef.h>
#include <stdint.h>

/* Times below 128 ns have a bucket each; above, each power of two has 64. */
#define XT_BUCKET_COUNT 3712

typedef struct xt_bucket {
    uint32_t index;
    uint64_t count;
} xt_bucket;

/* All zero is empty. */
typedef struct xt_histogram {
    xt_bucket *buckets; /* by rising index; for free() */
    uint32_t length;
    uint32_t capacity;
} xt_histogram;

static inline uint32_t xt_bucket_index(int64_t ns)
{
    uint32_t shift = ((uint32_t)__builtin_clzll((uint64_t)ns | 64) ^ 63) - 6;
    return shift * 64 + (uint32_t)(ns >> shift);
}

/* The least time that falls in a bucket, and how many do. */
int64_t xt_bucket_floor_ns(uint32_t index);
int64_t xt_bucket_width_ns(uint32_t index);

static inline int64_t xt_bucket_middle_ns(uint32_t index)
{
    return xt_bucket_floor_ns(index) + xt_bucket_width_ns(index) / 2;
}

exectime_status *xt_histogram_reserve(xt_histogram *histogram, size_t length);

/* Finds a bucket, or makes it with a count of 0: then the caller must count a sample in it. */
exectime_status *xt_histogram_find(xt_histogram *histogram, uint32_t index, size_t *position);

/* Merging is in two steps, so that several histograms can change all or not at all. */
size_t xt_histogram_merged_length(const xt_histogram *a, const xt_histogram *b);
void xt_histogram_merge_reserved(xt_histogram *into, const xt_histogram *from, size_t length);

uint64_t xt_histogram_count(const xt_histogram *histogram);

/* The bucket of the sample of that rank, from 1 to the count. */
uint32_t xt_histogram_bucket_at(const xt_histogram *histogram, uint64_t rank);

#endif
