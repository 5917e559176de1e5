#include "tools/bench/observer/queries.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <stdio.h>
#include <stdlib.h>

#define SIZES 128
#define SIZE_STEP 4096

static const char *const backends[] = {"cpu", "opencl", "npu", "dsp"};

static const char *backend_of(size_t curve)
{
    return backends[curve % XT_LENGTH(backends)];
}

exectime_status *bench_queries_open(bench_queries *queries)
{
    XT_TRY(exectime_store_open(NULL, NULL, &queries->store));
    for (size_t i = 0; i < XT_LENGTH(backends); i++)
        XT_TRY(exectime_store_register_device(queries->store, backends[i],
                                              "Example 8-Core Processor"));
    exectime_op op = {.struct_size = sizeof op};
    for (size_t curve = 0; curve < BENCH_CURVES; curve++) {
        snprintf(queries->names[curve], sizeof queries->names[curve], "Operator%zu", curve);
        op.name = queries->names[curve];
        for (int64_t step = 1; step <= SIZES; step++) {
            op.size = (uint64_t)step * SIZE_STEP;
            XT_TRY(exectime_store_record(queries->store, backend_of(curve), &op,
                                         1000 + step * step * 10));
        }
    }
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < BENCH_QUERIES; i++)
        queries->sizes[i] = SIZE_STEP + (uint64_t)nrand48(seed) % ((SIZES - 1) * SIZE_STEP);
    op.name = queries->names[0];
    return exectime_curve_new(queries->store, backend_of(0), &op, &queries->curve);
}

void bench_queries_close(bench_queries *queries)
{
    exectime_curve_free(queries->curve);
    exectime_store_free(queries->store);
}

exectime_status *bench_query_prepared(void *queries, double *ns)
{
    const bench_queries *on = queries;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    int64_t began_ns = xt_now_ns();
    for (size_t i = 0; i < BENCH_QUERIES; i++)
        XT_TRY(exectime_curve_expect(on->curve, on->sizes[i], &estimate));
    *ns = (double)(xt_now_ns() - began_ns) / BENCH_QUERIES;
    return NULL;
}

exectime_status *bench_query_by_name(void *user, double *ns)
{
    const bench_queries *queries = user;
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    exectime_op op = {.struct_size = sizeof op, .name = queries->names[0]};
    int64_t began_ns = xt_now_ns();
    for (size_t i = 0; i < BENCH_QUERIES; i++) {
        op.size = queries->sizes[i];
        XT_TRY(exectime_store_expect(queries->store, backend_of(0), &op, &estimate));
    }
    *ns = (double)(xt_now_ns() - began_ns) / BENCH_QUERIES;
    return NULL;
}
