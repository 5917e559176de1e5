/* The NVTX ranges that are open on each thread, as layers, and those that repeat, as runs. */
#ifndef XT_CUDA_RECORD_RANGES_H
#define XT_CUDA_RECORD_RANGES_H

#include <stdint.h>

/* A pushed range is closed by its thread and domain. Each returns the depth, as NVTX's do. */
int record_ranges_push(const void *domain, const char *name);
int record_ranges_pop(const void *domain);

/* A started one is closed by its number, from any thread. */
uint64_t record_ranges_start(const char *name);
void record_ranges_end(uint64_t number);

/* One outermost range that had launches. It lasts for good. */
typedef struct record_span record_span;

/* "outer/inner", or "", for a launch that this thread is making. It lasts until the next call.
 * Its span may be NULL. */
const char *record_ranges_label_launch(record_span **span);

/* Tells when a command of the span ran. One thread at a time may call this or the next. */
void record_span_add(record_span *span, uint64_t start_ns, uint64_t end_ns);

/* At exit. The outermost ranges that repeat are runs, if they all came equally often and
 * most launches were made in them. */
void record_ranges_send_runs(void);

#endif
