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

/* "outer/inner", or "", for a launch that this thread is making. It lasts until the next call. */
const char *record_ranges_label_launch(void);

/* At exit. The outermost ranges that repeat are runs, if they all came equally often. */
void record_ranges_send_runs(void);

#endif
