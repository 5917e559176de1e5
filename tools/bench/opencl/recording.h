#ifndef BENCH_RECORDING_H
#define BENCH_RECORDING_H

#include "tools/bench/bench.h"

/* Times a whole program of tiny kernels, alone and under `exectime record`. It has a million of
 * them, or fewer if each takes so long, `kernel_ns`, that those would need over 4 s. */
exectime_status *bench_recording(bench *results, double kernel_ns);

#endif
