/* The memory that a profiler and its store take on servers. */
#ifndef BENCH_MEMORY_H
#define BENCH_MEMORY_H

#include "tools/bench/bench.h"

/* It forks, so call it while the process is small and has one thread. */
exectime_status *bench_memory(bench *results);

#endif
