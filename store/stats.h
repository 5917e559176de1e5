/* The statistics of one entry. All are integers, so they merge exactly, in any order. */
#ifndef XT_STATS_H
#define XT_STATS_H

#include "libprofiler/base/saturate.h"

#include <exectime/status.h>

#include <stddef.h>
#include <stdint.h>

/* Times below 128 ns have a bucket each; above, each power of two has 64. */
#define XT_BUCKET_COUNT 3712

typedef struct xt_bucket {
    uint32_t index;
    uint64_t count;
} xt_bucket;

/* All zero is empty. Counts and totals stop at INT64_MAX. */
typedef struct xt_stats {
    uint64_t count;
    int64_t total_ns;
    int64_t self_ns;
    int64_t host_ns; /* equal to total_ns where the host's clock is the timer */
    int64_t min_ns;
    int64_t max_ns;
    xt_bucket *buckets; /* those in use, by rising index */
    size_t bucket_count;
    size_t bucket_capacity;
} xt_stats;

/* None is negative, and self_ns is at most ns. */
typedef struct xt_sample {
    int64_t ns;
    int64_t self_ns;
    int64_t host_ns;
} xt_sample;

static inline uint32_t xt_bucket_index(int64_t ns)
{
    uint32_t shift = 57 - (uint32_t)__builtin_clzll((uint64_t)ns | 64);
    return shift * 64 + (uint32_t)(ns >> shift);
}

/* The statistics of one sample, with `bucket` as their histogram: to read, not to add to. */
static inline xt_stats xt_stats_of_sample(const xt_sample *sample, xt_bucket *bucket)
{
    *bucket = (xt_bucket){.index = xt_bucket_index(sample->ns), .count = 1};
    return (xt_stats){.count = 1,
                      .total_ns = sample->ns,
                      .self_ns = sample->self_ns,
                      .host_ns = sample->host_ns,
                      .min_ns = sample->ns,
                      .max_ns = sample->ns,
                      .buckets = bucket,
                      .bucket_count = 1};
}

/* The least time that falls in a bucket. */
int64_t xt_bucket_floor_ns(uint32_t index);

/* These two change nothing if they fail, which only a lack of memory can cause. */
exectime_status *xt_stats_add(xt_stats *stats, const xt_sample *sample);
exectime_status *xt_stats_merge(xt_stats *into, const xt_stats *from);

/* All but the histogram. */
static inline void xt_stats_add_totals(xt_stats *into, const xt_stats *from)
{
    int64_t min_ns = into->count ? into->min_ns : INT64_MAX;
    into->min_ns = from->min_ns < min_ns ? from->min_ns : min_ns;
    into->max_ns = from->max_ns > into->max_ns ? from->max_ns : into->max_ns;
    into->count = xt_add_count(into->count, from->count);
    into->total_ns = xt_add_ns(into->total_ns, from->total_ns);
    into->self_ns = xt_add_ns(into->self_ns, from->self_ns);
    into->host_ns = xt_add_ns(into->host_ns, from->host_ns);
}

/* xt_stats_add in two steps, for a caller that remembers where buckets are. Finding a bucket makes
 * it if need be, and then the sample must be added. */
exectime_status *xt_stats_find_bucket(xt_stats *stats, uint32_t index, size_t *position);

static inline void xt_stats_add_at(xt_stats *stats, size_t position, const xt_sample *sample)
{
    xt_bucket bucket;
    xt_stats one = xt_stats_of_sample(sample, &bucket);
    stats->buckets[position].count = xt_add_count(stats->buckets[position].count, 1);
    xt_stats_add_totals(stats, &one);
}

/* For statistics read from a file: an EXECTIME_ERROR_FORMAT that says what does not add up. */
exectime_status *xt_stats_check(const xt_stats *stats);

/* The sample of rank ceil(count × percent / 100), within 1%; so 50 gives the lower median. Exact
 * for the first and last rank, and where all samples but the slowest are equal. 0 if empty. */
int64_t xt_stats_percentile(const xt_stats *stats, unsigned percent);

/* From the 10th percentile to the 90th, rounded outward so that it holds both. */
void xt_stats_range(const xt_stats *stats, int64_t *low_ns, int64_t *high_ns);

/* Empties the statistics: `reset` keeps their memory, `release` frees it. */
void xt_stats_reset(xt_stats *stats);
void xt_stats_release(xt_stats *stats);

#endif
