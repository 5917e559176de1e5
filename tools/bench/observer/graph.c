#include "tools/bench/observer/graph.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void bench_node_describe(bench_node *node, size_t label, size_t kind, size_t length)
{
    static const char *const names[] = {"MatMul", "Softmax", "Add", "Conv", "Relu"};
    const char *name = names[kind % XT_LENGTH(names)];
    *node = (bench_node){.dims = {1, 12, (int64_t)length, 64}};
    snprintf(node->label, sizeof node->label, "/encoder/layer.%u/attention/%s", (unsigned)label,
             name);
    for (size_t i = 0; i < XT_LENGTH(node->tensors); i++)
        node->tensors[i] = (exectime_tensor){"float", node->dims, XT_LENGTH(node->dims)};
    node->op = (exectime_op){.struct_size = sizeof node->op,
                             .name = name,
                             .inputs = node->tensors,
                             .input_count = 2,
                             .outputs = &node->tensors[2],
                             .output_count = 1,
                             .work = length * 768,
                             .label = node->label};
}

exectime_status *bench_graph_open(bench_graph *graph, size_t node_count, const char *path,
                                  exectime_profiler_options options)
{
    options.struct_size = sizeof options;
    *graph = (bench_graph){.sites = calloc(node_count + 1, sizeof(exectime_site *)),
                           .node_count = node_count};
    if (!graph->sites)
        return xt_error(EXECTIME_ERROR_MEMORY, "out of memory");
    XT_TRY(exectime_store_open(path, NULL, &graph->store));
    XT_TRY(exectime_profiler_new(graph->store, &options, &graph->profiler));
    XT_TRY(exectime_cpu_backend_new(NULL, &graph->cpu));
    for (size_t i = 0; i < node_count; i++) {
        bench_node later;
        bench_node *node = i < BENCH_NODES ? &graph->nodes[i] : &later;
        bench_node_describe(node, i, i, i + 1);
        XT_TRY(exectime_observer_prepare(exectime_profiler_observer(graph->profiler), graph->cpu,
                                         &node->op, &graph->sites[i]));
    }
    return NULL;
}

void bench_graph_close(bench_graph *graph)
{
    exectime_profiler_free(graph->profiler);
    exectime_backend_free(graph->cpu);
    exectime_store_free(graph->store);
    free(graph->sites);
}

exectime_run *bench_graph_begin_run(const bench_graph *graph)
{
    exectime_run *run;
    exectime_observer_run_begin(exectime_profiler_observer(graph->profiler), &run);
    for (exectime_site **site = graph->sites; *site; site++) {
        exectime_token *token;
        exectime_observer_op_begin(run, *site, &token);
        exectime_observer_op_end(run, token);
    }
    return run;
}

void bench_graph_end_run(exectime_run *run)
{
    exectime_observer_run_end(run);
}

static void run_back_to_back(const bench_graph *graph)
{
    exectime_run *run;
    exectime_token *token = NULL;
    exectime_observer_run_begin(exectime_profiler_observer(graph->profiler), &run);
    for (exectime_site **site = graph->sites; *site; site++)
        exectime_observer_op_next(run, *site, &token);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
}

exectime_status *bench_graph_run_nodes(const bench_graph *graph, const bench_node *nodes,
                                       size_t count)
{
    exectime_run *run;
    exectime_status *status = NULL;
    exectime_observer_run_begin(exectime_profiler_observer(graph->profiler), &run);
    for (size_t i = 0; !status && i < count; i++) {
        exectime_token *token;
        status = exectime_observer_op_begin_unprepared(run, graph->cpu, &nodes[i].op, &token);
        exectime_observer_op_end(run, token);
    }
    exectime_observer_run_end(run);
    return status;
}

double bench_graph_run(const bench_graph *graph, bench_style style, size_t runs)
{
    int64_t began_ns = xt_now_ns();
    for (size_t i = 0; i < runs; i++) {
        if (style == BENCH_PREPARED)
            bench_graph_end_run(bench_graph_begin_run(graph));
        else if (style == BENCH_BACK_TO_BACK)
            run_back_to_back(graph);
        else
            exectime_status_free(bench_graph_run_nodes(graph, graph->nodes, graph->node_count));
    }
    return (double)(xt_now_ns() - began_ns) / (double)(runs * graph->node_count);
}

exectime_status *bench_graph_check(const bench_graph *graph, uint64_t samples)
{
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    XT_TRY(exectime_profiler_flush(graph->profiler, 0));
    XT_TRY(exectime_profiler_get_counts(graph->profiler, &counts));
    if (counts.recorded != samples)
        return xt_error(EXECTIME_ERROR_TIMER, "%" PRIu64 " of %" PRIu64 " samples were stored",
                        counts.recorded, samples);
    return NULL;
}
