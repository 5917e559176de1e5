#include "store/stats.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <stdbool.h>
#include <stdlib.h>

/* Enough for a median of the host's times to speak for older samples that lack them. */
#define ENOUGH_HOST_TIMES 16
#define FEW_BUCKETS 8

exectime_status *xt_stats_add(xt_stats *stats, const xt_sample *sample)
{
    xt_sample_room room;
    xt_stats one = xt_stats_of_sample(sample, 0, &room);
    return xt_stats_merge(stats, &one);
}

static exectime_status *count_in(xt_histogram *histogram, uint32_t index)
{
    size_t position;
    XT_TRY(xt_histogram_find(histogram, index, &position));
    histogram->buckets[position].count = xt_add_count(histogram->buckets[position].count, 1);
    return NULL;
}

/* A search for each of its buckets, where merging would walk through all that there are. */
static exectime_status *add_one(xt_stats *into, const xt_stats *one)
{
    bool has_host_time = one->host_times.length;
    XT_TRY(xt_histogram_reserve(&into->times, into->times.length + 1));
    XT_TRY(xt_histogram_reserve(&into->host_times, into->host_times.length + has_host_time));
    XT_TRY(xt_recent_reserve(&into->recent, one->recent.length));
    XT_TRY(count_in(&into->times, one->times.buckets[0].index));
    if (has_host_time)
        XT_TRY(count_in(&into->host_times, one->host_times.buckets[0].index));
    xt_recent_merge_reserved(&into->recent, &one->recent);
    xt_stats_add_totals(into, one);
    return NULL;
}

exectime_status *xt_stats_merge(xt_stats *into, const xt_stats *from)
{
    if (!from->count)
        return NULL;
    if (from->count == 1 && into->times.length > FEW_BUCKETS)
        return add_one(into, from);
    size_t length = xt_histogram_merged_length(&into->times, &from->times);
    size_t host_length = xt_histogram_merged_length(&into->host_times, &from->host_times);
    XT_TRY(xt_histogram_reserve(&into->times, length));
    XT_TRY(xt_histogram_reserve(&into->host_times, host_length));
    XT_TRY(xt_recent_reserve(&into->recent, from->recent.length));
    xt_histogram_merge_reserved(&into->times, &from->times, length);
    xt_histogram_merge_reserved(&into->host_times, &from->host_times, host_length);
    xt_recent_merge_reserved(&into->recent, &from->recent);
    xt_stats_add_totals(into, from);
    return NULL;
}

exectime_status *xt_stats_merge_times(xt_stats *into, const xt_stats *from)
{
    xt_stats plain = *from;
    plain.host_times.length = plain.recent.length = 0;
    return xt_stats_merge(into, &plain);
}

xt_stats xt_stats_of_samples(const xt_sample *sample, uint64_t count, int64_t when_us,
                             xt_sample_room *room)
{
    xt_stats stats = xt_stats_of_sample(sample, when_us, room);
    count = count < INT64_MAX ? count : INT64_MAX;
    stats.count = room->bucket.count = room->host_bucket.count = count;
    stats.total_ns = (int64_t)xt_multiply_count(count, (uint64_t)sample->ns);
    stats.self_ns = (int64_t)xt_multiply_count(count, (uint64_t)sample->self_ns);
    stats.host_ns = (int64_t)xt_multiply_count(count, (uint64_t)sample->host_ns);
    return stats;
}

static exectime_status *inconsistent(const char *cause)
{
    return xt_error(EXECTIME_ERROR_FORMAT, "its statistics do not add up: %s", cause);
}

static exectime_status *check_buckets(const xt_histogram *histogram)
{
    for (size_t i = 0; i < histogram->length; i++) {
        const xt_bucket *bucket = &histogram->buckets[i];
        if (i && bucket->index <= bucket[-1].index)
            return inconsistent("the histogram is out of order");
        if (!bucket->count || bucket->count > INT64_MAX)
            return inconsistent("a count in the histogram is out of range");
    }
    return NULL;
}

static exectime_status *check_samples(const xt_stats *stats)
{
    XT_TRY(check_buckets(&stats->times));
    XT_TRY(check_buckets(&stats->host_times));
    if (!stats->times.length || xt_histogram_count(&stats->times) != stats->count)
        return inconsistent("the histogram does not hold `count` samples");
    uint32_t least = xt_bucket_index(stats->min_ns);
    uint32_t greatest = xt_bucket_index(stats->max_ns);
    if (stats->times.buckets[0].index != least ||
        stats->times.buckets[stats->times.length - 1].index != greatest)
        return inconsistent("the histogram does not run from the least time to the greatest");
    if (xt_histogram_count(&stats->host_times) > stats->count ||
        stats->recent.length > stats->count)
        return inconsistent("there are more host's times or recent times than samples");
    for (size_t i = 0; i < stats->recent.length; i++) {
        const xt_dated_sample *sample = &stats->recent.samples[i];
        if (i && *sample < sample[-1])
            return inconsistent("the recent times are out of order");
        if (xt_dated_bucket(*sample) < least || xt_dated_bucket(*sample) > greatest)
            return inconsistent("a recent time is not between the least time and the greatest");
    }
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
    XT_TRY(check_samples(stats));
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
    uint32_t index = xt_histogram_bucket_at(&stats->times, rank);
    int64_t width = xt_bucket_width_ns(index);
    int64_t ns = xt_bucket_floor_ns(index) + (place == CEILING ? width - 1 : width * place / 2);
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

int64_t xt_stats_host_median(const xt_stats *stats)
{
    if (stats->count == 1)
        return stats->host_ns;
    uint64_t known = xt_histogram_count(&stats->host_times);
    if (known >= ENOUGH_HOST_TIMES || known > stats->count / 2)
        return xt_bucket_middle_ns(xt_histogram_bucket_at(&stats->host_times, (known + 1) / 2));
    if (stats->host_ns == stats->total_ns)
        return xt_stats_percentile(stats, 50);
    return stats->host_ns / (int64_t)stats->count;
}

void xt_stats_reset(xt_stats *stats)
{
    *stats =
        (xt_stats){.times = stats->times, .host_times = stats->host_times, .recent = stats->recent};
    stats->times.length = stats->host_times.length = stats->recent.length = 0;
}

void xt_stats_release(xt_stats *stats)
{
    free(stats->times.buckets);
    free(stats->host_times.buckets);
    free(stats->recent.samples);
    *stats = (xt_stats){0};
}
