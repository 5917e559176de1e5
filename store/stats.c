#include "store/stats.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static uint32_t bucket_shift(uint32_t index)
{
    return index < 128 ? 0 : index / 64 - 1;
}

int64_t xt_bucket_floor_ns(uint32_t index)
{
    uint32_t shift = bucket_shift(index);
    return (int64_t)(index - shift * 64) << shift;
}

exectime_status *xt_stats_find_bucket(xt_stats *stats, uint32_t index, size_t *position)
{
    size_t at = 0;
    for (size_t end = stats->bucket_count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (stats->buckets[middle].index < index)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == stats->bucket_count || stats->buckets[at].index != index) {
        XT_TRY(XT_RESERVE(stats->buckets, stats->bucket_capacity, stats->bucket_count + 1));
        memmove(&stats->buckets[at + 1], &stats->buckets[at],
                (stats->bucket_count++ - at) * sizeof(xt_bucket));
        stats->buckets[at] = (xt_bucket){.index = index};
    }
    *position = at;
    return NULL;
}

exectime_status *xt_stats_add(xt_stats *stats, const xt_sample *sample)
{
    size_t position;
    XT_TRY(xt_stats_find_bucket(stats, xt_bucket_index(sample->ns), &position));
    xt_stats_add_at(stats, position, sample);
    return NULL;
}

static size_t merged_bucket_count(const xt_stats *a, const xt_stats *b)
{
    size_t count = a->bucket_count;
    for (size_t i = 0, j = 0; j < b->bucket_count; j++) {
        while (i < a->bucket_count && a->buckets[i].index < b->buckets[j].index)
            i++;
        count += i == a->bucket_count || a->buckets[i].index != b->buckets[j].index;
    }
    return count;
}

exectime_status *xt_stats_merge(xt_stats *into, const xt_stats *from)
{
    if (!from->count)
        return NULL;
    size_t merged_count = merged_bucket_count(into, from);
    XT_TRY(XT_RESERVE(into->buckets, into->bucket_capacity, merged_count));
    /* From the top down, so that no bucket is overwritten before it is read. */
    size_t own = into->bucket_count;
    size_t out = merged_count;
    for (size_t other = from->bucket_count; other > 0; other--) {
        xt_bucket bucket = from->buckets[other - 1];
        while (own && into->buckets[own - 1].index > bucket.index)
            into->buckets[--out] = into->buckets[--own];
        if (own && into->buckets[own - 1].index == bucket.index)
            bucket.count = xt_add_count(bucket.count, into->buckets[--own].count);
        into->buckets[--out] = bucket;
    }
    into->bucket_count = merged_count;
    xt_stats_add_totals(into, from);
    return NULL;
}

static exectime_status *inconsistent(const char *cause)
{
    return xt_error(EXECTIME_ERROR_FORMAT, "its statistics do not add up: %s", cause);
}

static exectime_status *check_histogram(const xt_stats *stats)
{
    uint64_t counted = 0;
    for (size_t i = 0; i < stats->bucket_count; i++) {
        const xt_bucket *bucket = &stats->buckets[i];
        if (i && bucket->index <= bucket[-1].index)
            return inconsistent("the histogram is out of order");
        if (!bucket->count || bucket->count > INT64_MAX)
            return inconsistent("a count in the histogram is out of range");
        counted = xt_add_count(counted, bucket->count);
    }
    if (!counted || counted != stats->count)
        return inconsistent("the histogram does not hold `count` samples");
    if (stats->buckets[0].index != xt_bucket_index(stats->min_ns) ||
        stats->buckets[stats->bucket_count - 1].index != xt_bucket_index(stats->max_ns))
        return inconsistent("the histogram does not run from the least time to the greatest");
    return NULL;
}

exectime_status *xt_stats_check(const xt_stats *stats)
{
    if (stats->min_ns < 0 || stats->self_ns < 0 || stats->host_ns < 0)
        return inconsistent("a time is negative");
    if (stats->min_ns > stats->max_ns)
        return inconsistent("the least time is above the greatest");
    if (stats->self_ns > stats->total_ns)
        return inconsistent("the self time is above the total");
    XT_TRY(check_histogram(stats));
    uint64_t total = (uint64_t)stats->total_ns;
    if (total < xt_multiply_count(stats->count, (uint64_t)stats->min_ns) ||
        (stats->count < INT64_MAX &&
         total > xt_multiply_count(stats->count, (uint64_t)stats->max_ns)))
        return inconsistent("the mean is not between the least time and the greatest");
    return NULL;
}

static bool all_but_the_slowest_are_equal(const xt_stats *stats)
{
    uint64_t others_ns = (uint64_t)(stats->total_ns - stats->max_ns);
    return stats->total_ns < INT64_MAX &&
           others_ns == xt_multiply_count(stats->count - 1, (uint64_t)stats->min_ns);
}

/* Where in its bucket a percentile is taken to be, in halves of the bucket's width. */
typedef enum bucket_place { FLOOR, MIDDLE, CEILING } bucket_place;

static int64_t percentile_at(const xt_stats *stats, unsigned percent, bucket_place place)
{
    uint64_t rank = stats->count / 100 * percent + (stats->count % 100 * percent + 99) / 100;
    if (rank <= 1)
        return stats->min_ns;
    if (rank >= stats->count)
        return stats->max_ns;
    if (all_but_the_slowest_are_equal(stats))
        return stats->min_ns;
    const xt_bucket *bucket = stats->buckets;
    for (; rank > bucket->count; bucket++)
        rank -= bucket->count;
    int64_t width = INT64_C(1) << bucket_shift(bucket->index);
    int64_t ns =
        xt_bucket_floor_ns(bucket->index) + (place == CEILING ? width - 1 : width * place / 2);
    if (ns < stats->min_ns)
        return stats->min_ns;
    return ns > stats->max_ns ? stats->max_ns : ns;
}

int64_t xt_stats_percentile(const xt_stats *stats, unsigned percent)
{
    return percentile_at(stats, percent, MIDDLE);
}

void xt_stats_range(const xt_stats *stats, int64_t *low_ns, int64_t *high_ns)
{
    *low_ns = percentile_at(stats, 10, FLOOR);
    *high_ns = percentile_at(stats, 90, CEILING);
}

void xt_stats_reset(xt_stats *stats)
{
    *stats = (xt_stats){.buckets = stats->buckets, .bucket_capacity = stats->bucket_capacity};
}

void xt_stats_release(xt_stats *stats)
{
    free(stats->buckets);
    *stats = (xt_stats){0};
}
