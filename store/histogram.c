#include "store/histogram.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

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

int64_t xt_bucket_width_ns(uint32_t index)
{
    return INT64_C(1) << bucket_shift(index);
}

exectime_status *xt_histogram_reserve(xt_histogram *histogram, size_t length)
{
    size_t capacity = histogram->capacity;
    if (length > capacity)
        XT_TRY(XT_RESERVE(histogram->buckets, capacity, length));
    histogram->capacity = (uint32_t)capacity;
    return NULL;
}

exectime_status *xt_histogram_find(xt_histogram *histogram, uint32_t index, size_t *position)
{
    size_t at = 0;
    for (size_t end = histogram->length; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (histogram->buckets[middle].index < index)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == histogram->length || histogram->buckets[at].index != index) {
        XT_TRY(xt_histogram_reserve(histogram, histogram->length + 1));
        memmove(&histogram->buckets[at + 1], &histogram->buckets[at],
                (histogram->length++ - at) * sizeof(xt_bucket));
        histogram->buckets[at] = (xt_bucket){.index = index};
    }
    *position = at;
    return NULL;
}

size_t xt_histogram_merged_length(const xt_histogram *a, const xt_histogram *b)
{
    size_t length = a->length;
    for (size_t i = 0, j = 0; j < b->length; j++) {
        while (i < a->length && a->buckets[i].index < b->buckets[j].index)
            i++;
        length += i == a->length || a->buckets[i].index != b->buckets[j].index;
    }
    return length;
}

void xt_histogram_merge_reserved(xt_histogram *into, const xt_histogram *from, size_t length)
{
    /* From the top down, so that no bucket is overwritten before it is read. */
    size_t own = into->length;
    size_t out = length;
    for (size_t other = from->length; other > 0; other--) {
        xt_bucket bucket = from->buckets[other - 1];
        while (own && into->buckets[own - 1].index > bucket.index)
            into->buckets[--out] = into->buckets[--own];
        if (own && into->buckets[own - 1].index == bucket.index)
            bucket.count = xt_add_count(bucket.count, into->buckets[--own].count);
        into->buckets[--out] = bucket;
    }
    into->length = (uint32_t)length;
}

uint64_t xt_histogram_count(const xt_histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i < histogram->length; i++)
        count = xt_add_count(count, histogram->buckets[i].count);
    return count;
}

uint32_t xt_histogram_bucket_at(const xt_histogram *histogram, uint64_t rank)
{
    const xt_bucket *bucket = histogram->buckets;
    for (; rank > bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->index;
}
