/* The NVTX ranges that are open on each thread, which are the layers of its launches. */
#ifndef XT_CUDA_RECORD_RANGES_H
#define XT_CUDA_RECORD_RANGES_H

#include "backends/common/record/message.h"

/* A pushed range is closed by its thread and domain. Each returns the depth, as NVTX's do. */
int record_ranges_push(const void *domain, const char *name);
int record_ranges_pop(const void *domain);

/* A started one is closed by its number, from any thread. */
uint64_t record_ranges_start(const char *name);
void record_ranges_end(uint64_t number);

#define RECORD_RANGE_NAME_BYTES 256

/* An outermost range that had launches, for record_send_range. */
typedef struct record_span {
    record_timing timing;
    char name[RECORD_RANGE_NAME_BYTES];
} record_span;

/* "outer/inner", or "", for a launch that this thread is making. It lasts until the next call.
 * `span` may get NULL. When its range ends, the span goes to `on_end`, which frees it. */
const char *record_ranges_label_launch(record_span **span, void (*on_end)(record_span *span));

#endif
