#include "store/estimate/drift.h"

/* Two processes on one quiet machine can differ by nearly this much. */
#define LEAST_RATIO 1.3

#define FEWEST_SAMPLES (XT_RECENT_SAMPLES / 2)

/* The bucket of that rank, from 0, found a bit at a time so that nothing is sorted. */
static uint32_t bucket_at(const uint16_t buckets[XT_RECENT_SAMPLES], size_t rank)
{
    uint16_t found = 0;
    for (uint16_t bit = 1 << 11; bit; bit >>= 1) {
        uint16_t below = 0;
        for (size_t i = 0; i < XT_RECENT_SAMPLES; i++)
            below = (uint16_t)(below + (buckets[i] < (uint16_t)(found | bit)));
        found = below <= rank ? found | bit : found;
    }
    return found;
}

static double positive_ns(uint32_t bucket)
{
    return bucket ? (double)xt_bucket_middle_ns(bucket) : 1;
}

/* Of samples with one date only the slowest are kept, so the oldest date's may be a biased part. */
static size_t gather_unbiased(const xt_recent *recent, uint16_t buckets[XT_RECENT_SAMPLES])
{
    size_t count = 0;
    for (size_t i = 0; i < XT_RECENT_SAMPLES; i++)
        buckets[i] = XT_BUCKET_COUNT;
    for (size_t i = 0; i < recent->length; i++)
        if (xt_dated_when_us(recent->samples[i]) > xt_dated_when_us(recent->samples[0]))
            buckets[count++] = (uint16_t)xt_dated_bucket(recent->samples[i]);
    return count;
}

xt_drift xt_drift_of(const xt_stats *stats)
{
    xt_drift drift = {.ratio = 1};
    if (stats->count <= stats->recent.length || stats->recent.length < FEWEST_SAMPLES)
        return drift;
    uint16_t buckets[XT_RECENT_SAMPLES];
    size_t count = gather_unbiased(&stats->recent, buckets);
    if (count < FEWEST_SAMPLES)
        return drift;
    double all_time_ns = positive_ns(xt_histogram_bucket_at(&stats->times, (stats->count + 1) / 2));
    drift.ratio = (float)(positive_ns(bucket_at(buckets, (count - 1) / 2)) / all_time_ns);
    /* Nine in ten of the latest must have moved, so that neither outliers nor a mix can count. */
    size_t tenth = count / 10;
    drift.is_clear =
        drift.ratio > 1
            ? positive_ns(bucket_at(buckets, tenth)) > all_time_ns * LEAST_RATIO
            : positive_ns(bucket_at(buckets, count - 1 - tenth)) * LEAST_RATIO < all_time_ns;
    return drift;
}
