#include "store/file/sqlite/pairs.h"

#include "libprofiler/base/error.h"

enum { DIGIT_BITS = 7, MORE = 1 << DIGIT_BITS };

static uint8_t *put_varint(uint8_t *end, uint64_t value)
{
    for (; value >= MORE; value >>= DIGIT_BITS)
        *end++ = (uint8_t)(value | MORE);
    *end++ = (uint8_t)value;
    return end;
}

size_t xt_pairs_encode(const xt_stats *stats, xt_pair_list list, uint8_t blob[XT_MAX_PAIRS_BYTES])
{
    uint8_t *end = blob;
    uint64_t previous = 0;
    for (size_t i = 0, count = xt_pair_count(stats, list); i < count; i++) {
        xt_pair pair = xt_pair_at(stats, list, i);
        end = put_varint(put_varint(end, pair.first - previous), pair.second);
        previous = pair.first;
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

exectime_status *xt_pairs_decode(const uint8_t *blob, size_t size, xt_pair_list list,
                                 xt_stats *stats)
{
    xt_pair pair = {0};
    for (size_t at = 0; at < size;) {
        uint64_t step;
        if (!take_varint(blob, size, &at, &step) || !take_varint(blob, size, &at, &pair.second))
            return xt_error(EXECTIME_ERROR_FORMAT, "a histogram is malformed at byte %zu", at);
        pair.first += step;
        XT_TRY(xt_pair_append(stats, list, pair));
    }
    return NULL;
}
