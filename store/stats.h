/* The statistics of one entry. All are integers, so they merge exactly, in any order. */
#ifndef XT_STATS_H
#define XT_STATS_H

#include "libprofiler/base/saturate.h"
#include "store/histogram.h"
#include "store/recent.h"

/* All zero is empty. Counts and totals stop at INT64_MAX. */
typedef struct xt_stats {
    uint64_t count;
    int64_t total_ns;
    int64_t self_ns;
    int64_t host_ns; /* equal to total_ns where the host's clock is the timer */
    int64_t min_ns;
    int64_t max_ns;
    xt_histogram times;
    xt_histogram host_times; /* of the samples whose time on the host differs from their own */
    xt_recent recent;
} xt_stats;

/* None is negative, and self_ns is at most ns. */
typedef struct xt_sample {
    int64_t ns;
    int64_t self_ns;
    int64_t host_ns;
} xt_sample;

typedef struct xt_sample_room {
    xt_bucket bucket;
    xt_bucket host_bucket;
    xt_dated_sample dated;
} xt_sample_room;

/* The statistics of one sample, which point into `room`: to read, not to add to. With a `when_us`
 * of 0 it is not among the recent ones. */
static inline xt_stats xt_stats_of_sample(const xt_sample *sample, int64_t when_us,
                                          xt_sample_room *room)
{
    uint32_t index = xt_bucket_index(sample->ns);
    *room = (xt_sample_room){
        {index, 1}, {xt_bucket_index(sample->host_ns), 1}, xt_date_sample(when_us, index)};
    return (xt_stats){.count = 1,
                      .total_ns = sample->ns,
                      .self_ns = sample->self_ns,
                      .host_ns = sample->host_ns,
                      .min_ns = sample->ns,
                      .max_ns = sample->ns,
                      .times = {&room->bucket, 1, 0},
                      .host_times = {&room->host_bucket, sample->host_ns != sample->ns, 0},
                      .recent = {&room->dated, when_us > 0, 0}};
}

/* The same for `count` equal samples, of which one is recent. */
xt_stats xt_stats_of_samples(const xt_sample *sample, uint64_t count, int64_t when_us,
                             xt_sample_room *room);

/* These three change nothing if they fail, which only a lack of memory can cause. The first
 * leaves the recent samples as they are. */
exectime_status *xt_stats_add(xt_stats *stats, const xt_sample *sample);
exectime_status *xt_stats_merge(xt_stats *into, const xt_stats *from);
/* Leaves out the recent samples and the histogram of the host's times. */
exectime_status *xt_stats_merge_times(xt_stats *into, const xt_stats *from);

/* All but the histograms and the recent samples. */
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

/* The part of the time that was not spent in nested ops. */
static inline double xt_self_share(const xt_stats *stats)
{
    return stats->self_ns < stats->total_ns ? (double)stats->self_ns / (double)stats->total_ns : 1;
}

/* For statistics read from a file: an EXECTIME_ERROR_FORMAT that says what does not add up. */
exectime_status *xt_stats_check(const xt_stats *stats);

/* The sample of rank ceil(count × percent / 100), within 1%; so 50 gives the lower median. Exact
 * for the first and last rank, and where all samples but the slowest are equal. 0 if empty. */
int64_t xt_stats_percentile(const xt_stats *stats, unsigned percent);

/* From the 10th percentile to the 90th, rounded outward so that it holds both. */
void xt_stats_range(const xt_stats *stats, int64_t *low_ns, int64_t *high_ns);

/* The median of the host's times. Stores of format 1 know only their mean. */
int64_t xt_stats_host_median(const xt_stats *stats);

/* Empties the statistics: `reset` keeps their memory, `release` frees it. */
void xt_stats_reset(xt_stats *stats);
void xt_stats_release(xt_stats *stats);

#endif
