#include "store/recent.h"

#include "libprofiler/base/error.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

exectime_status *xt_recent_reserve(xt_recent *recent, size_t more)
{
    size_t needed = recent->length + more;
    if (needed <= recent->capacity || recent->capacity == XT_RECENT_SAMPLES)
        return NULL;
    size_t capacity = needed + recent->length;
    capacity = capacity < XT_RECENT_SAMPLES ? capacity : XT_RECENT_SAMPLES;
    xt_dated_sample *samples = realloc(recent->samples, capacity * sizeof *samples);
    if (!samples)
        return xt_no_memory();
    *recent = (xt_recent){samples, recent->length, (uint32_t)capacity};
    return NULL;
}

void xt_recent_merge_reserved(xt_recent *into, const xt_recent *from)
{
    if (!from->length)
        return;
    size_t own = into->length;
    size_t other = from->length;
    size_t length = own + other < XT_RECENT_SAMPLES ? own + other : XT_RECENT_SAMPLES;
    xt_dated_sample latest[XT_RECENT_SAMPLES];
    size_t out = length;
    while (out && other) {
        bool own_is_later = own && into->samples[own - 1] > from->samples[other - 1];
        latest[--out] = own_is_later ? into->samples[--own] : from->samples[--other];
    }
    memmove(into->samples, into->samples + own - out, out * sizeof *latest);
    memcpy(into->samples + out, latest + out, (length - out) * sizeof *latest);
    into->length = (uint32_t)length;
}
