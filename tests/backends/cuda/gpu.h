/* A small user of the driver, real or fake, which it loads as libcuda.so.1. A failed call aborts.
 */
#ifndef TEST_GPU_H
#define TEST_GPU_H

#include <cuda.h>

#include <stdbool.h>
#include <stdint.h>

#define GPU_STREAMS 4
#define GPU_MEMORY_BYTES (1 << 20)

/* False if there is no driver, or no GPU. */
bool gpu_open(void);

/* Launches `void demo::spin<1>(unsigned long)`, which takes at least that long. */
CUresult gpu_try_spin(int stream, uint64_t ns);
void gpu_spin(int stream, uint64_t ns);
void gpu_wait(int stream);
bool gpu_is_busy(int stream);

void gpu_upload(size_t bytes);
void gpu_download(size_t bytes);
void gpu_fill(size_t bytes);

void gpu_begin_capture(int stream);
CUgraphExec gpu_end_capture(int stream);
void gpu_launch_graph(CUgraphExec graph, int stream);

#endif
