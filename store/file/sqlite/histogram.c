#include "store/file/sqlite/histogram.h"

#include "libprofiler/base/error.h"
#include "store/file/format/contents.h"

enum { DIGIT_BITS = 7, MORE = 1 << DIGIT_BITS };

static uint8_t *put_varint(uint8_t *end, uint64_t value)
{
    for (; value >= MORE; value >>= DIGIT_BITS)
        *end++ = (uint8_t)(value | MORE);
    *end++ = (uint8_t)value;
    return end;
}

size_t xt_histogram_encode(const xt_stats *stats, uint8_t blob[XT_MAX_HISTOGRAM_BYTES])
{
    uint8_t *end = blob;
    int64_t previous_ns = 0;
    for (size_t i = 0; i < stats->times.length; i++) {
        int64_t floor_ns = xt_bucket_floor_ns(stats->times.buckets[i].index);
        end = put_varint(end, (uint64_t)(floor_ns - previous_ns));
        end = put_varint(end, stats->times.buckets[i].count);
        previous_ns = floor_ns;
    }
    return (size_t)(end - blob);
}

static bool take_varint(const uint8_t *blob, size_t size, size_t *at, uint64_t *value)
{
    *value = 0;
    for (unsigned digit = 0; digit < XT_MAX_VARINT_BYTES && *at < size; digit++) {
        uint8_t byte = blob[(*at)++];
        *value |= (uint64_t)(byte % MORE) << digit * DIGIT_BITS;
        if (byte < MORE)
            return true;
    }
    return false;
}

exectime_status *xt_histogram_decode(const uint8_t *blob, size_t size, xt_stats *stats)
{
    uint64_t floor_ns = 0;
    for (size_t at = 0; at < size;) {
        uint64_t step_ns;
        uint64_t count;
        if (!take_varint(blob, size, &at, &step_ns) || !take_varint(blob, size, &at, &count))
            return xt_error(EXECTIME_ERROR_FORMAT, "the histogram is malformed at byte %zu", at);
        floor_ns += step_ns;
        XT_TRY(xt_stats_append_bucket(stats, floor_ns, count));
    }
    return NULL;
}
