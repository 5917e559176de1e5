/* Queries at random sizes, in a store of 1,000 curves of 128 sizes each. */
#ifndef BENCH_QUERIES_H
#define BENCH_QUERIES_H

#include "tools/bench/bench.h"

#include <exectime/estimate.h>

#define BENCH_CURVES 1000
#define BENCH_QUERIES 16384

typedef struct bench_queries {
    exectime_store *store;
    exectime_curve *curve;
    char names[BENCH_CURVES][16];
    uint64_t sizes[BENCH_QUERIES];
} bench_queries;

/* `queries` starts zeroed. Close it even if this fails. */
exectime_status *bench_queries_open(bench_queries *queries);
void bench_queries_close(bench_queries *queries);

/* Rounds for bench_interleave: one curve that was looked up once, and the same by its names. */
exectime_status *bench_query_prepared(void *queries, double *ns);
exectime_status *bench_query_by_name(void *user, double *ns);

#endif
