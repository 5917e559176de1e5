/* A labelled graph of empty ops on the CPU, so that running it costs only its observer. */
#ifndef BENCH_GRAPH_H
#define BENCH_GRAPH_H

#include <exectime/profiler.h>

#define BENCH_NODES 200

/* Two inputs and an output, of rank 4. */
typedef struct bench_node {
    exectime_op op;
    exectime_tensor tensors[3];
    int64_t dims[4];
    char label[48];
} bench_node;

/* The label comes from the first number, the kind of op from the second, the shape from the third.
 */
void bench_node_describe(bench_node *node, size_t label, size_t kind, size_t length);

typedef struct bench_graph {
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_backend *cpu;
    exectime_site **sites;
    size_t node_count;
    bench_node nodes[BENCH_NODES]; /* the first ones */
} bench_graph;

/* `path` is the store's, or NULL. Close it even if this fails. */
exectime_status *bench_graph_open(bench_graph *graph, size_t node_count, const char *path,
                                  exectime_profiler_options options);
void bench_graph_close(bench_graph *graph);

typedef enum bench_style { BENCH_PREPARED, BENCH_BACK_TO_BACK, BENCH_UNPREPARED } bench_style;

/* Returns the nanoseconds for each op, the begin and end of runs included. */
double bench_graph_run(const bench_graph *graph, bench_style style, size_t runs);

/* The prepared ops of a run that is left open, for bench_graph_end_run. */
exectime_run *bench_graph_begin_run(const bench_graph *graph);
void bench_graph_end_run(exectime_run *run);

/* One run of these nodes, unprepared. */
exectime_status *bench_graph_run_nodes(const bench_graph *graph, const bench_node *nodes,
                                       size_t count);

/* Fails unless the profiler has stored that many samples. */
exectime_status *bench_graph_check(const bench_graph *graph, uint64_t samples);

#endif
