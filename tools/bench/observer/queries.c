#include "tools/bench/observer/queries.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/observer/graph.h"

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

static exectime_status *query_by_name(const bench_queries *queries, size_t stride, double *ns)
{
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    exectime_op op = {.struct_size = sizeof op};
    int64_t began_ns = xt_now_ns();
    for (size_t i = 0; i < BENCH_QUERIES; i++) {
        size_t curve = i * stride % BENCH_CURVES;
        op.name = queries->names[curve];
        op.size = queries->sizes[i];
        XT_TRY(exectime_store_expect(queries->store, backend_of(curve), &op, &estimate));
    }
    *ns = (double)(xt_now_ns() - began_ns) / BENCH_QUERIES;
    return NULL;
}

exectime_status *bench_query_by_name(void *queries, double *ns)
{
    return query_by_name(queries, 0, ns);
}

exectime_status *bench_query_scattered(void *queries, double *ns)
{
    return query_by_name(queries, 367, ns);
}

enum { STORED_SHAPES = 100000, NEW_SIZES = 200000, OPS_IN_A_RUN = 10, RUNS_IN_A_ROUND = 50 };

static exectime_status *add_sizes(const bench_graph *graph, size_t count, bool with_queries)
{
    for (size_t i = 0; i < count; i++) {
        bench_node node;
        /* In no order, which is the harder case for an index. */
        bench_node_describe(&node, 0, 0, 1 + i * 7919 % count);
        XT_TRY(bench_graph_run_nodes(graph, &node, 1));
        if (with_queries)
            XT_TRY(bench_graph_query(graph, &node));
    }
    return NULL;
}

static exectime_status *run_then_query(void *graph, double *ns)
{
    bench_node nodes[OPS_IN_A_RUN];
    for (size_t i = 0; i < OPS_IN_A_RUN; i++)
        bench_node_describe(&nodes[i], i, 0, 1 + i * (STORED_SHAPES / OPS_IN_A_RUN));
    int64_t began_ns = xt_now_ns();
    for (size_t i = 0; i < RUNS_IN_A_ROUND; i++) {
        XT_TRY(bench_graph_run_nodes(graph, nodes, OPS_IN_A_RUN));
        XT_TRY(bench_graph_query(graph, &nodes[i % OPS_IN_A_RUN]));
    }
    *ns = (double)(xt_now_ns() - began_ns) / RUNS_IN_A_ROUND;
    return NULL;
}

static exectime_status *add_sizes_by_name(exectime_store *store, size_t count)
{
    exectime_op op = {.struct_size = sizeof op, .name = "MatMul"};
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    for (size_t i = 0; i < count; i++) {
        op.size = SIZE_STEP * (1 + i * 7919 % count);
        XT_TRY(exectime_store_record(store, "cpu", &op, (int64_t)op.size / 64));
        op.size++;
        XT_TRY(exectime_store_expect(store, "cpu", &op, &estimate));
    }
    return NULL;
}

exectime_status *bench_queries_between_runs(bench *results)
{
    static bench_graph graph;
    const exectime_profiler_options unfolded = {.max_shapes = SIZE_MAX};
    bench_case query = {"run_then_query_ns", run_then_query, &graph, 0};
    exectime_status *status = bench_graph_open(&graph, 0, NULL, unfolded);
    if (!status)
        status = add_sizes(&graph, results->quick ? 10 : STORED_SHAPES, false);
    if (!status)
        status = bench_interleave(results, &query, 1, 11);
    bench_graph_close(&graph);
    XT_TRY(status);

    exectime_store *store;
    XT_TRY(exectime_store_open(NULL, NULL, &store));
    int64_t began_ns = xt_now_ns();
    status = add_sizes_by_name(store, results->quick ? 10 : NEW_SIZES);
    bench_report(results, "new_sizes_with_queries_s", (double)(xt_now_ns() - began_ns) / XT_SECOND);
    exectime_store_free(store);
    if (status || !results->large)
        return status;

    status = bench_graph_open(&graph, 0, NULL, unfolded);
    began_ns = xt_now_ns();
    if (!status)
        status = add_sizes(&graph, results->quick ? 10 : NEW_SIZES, true);
    bench_report(results, "new_shapes_with_queries_s",
                 (double)(xt_now_ns() - began_ns) / XT_SECOND);
    bench_graph_close(&graph);
    return status;
}
