#include "tools/bench/observer/graph.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

static exectime_status *prepare_sites(bench_graph *graph, exectime_backend *cpu)
{
    static const char *const names[] = {"Conv", "Relu", "Add", "MaxPool", "Gemm"};
    for (size_t i = 0; i < BENCH_NODES; i++) {
        exectime_op op = {
            .struct_size = sizeof op, .name = names[i % XT_LENGTH(names)], .size = 4096 * (i + 1)};
        XT_TRY(exectime_observer_prepare(exectime_profiler_observer(graph->profiler), cpu, &op,
                                         &graph->sites[i]));
    }
    return NULL;
}

exectime_status *bench_graph_open(bench_graph *graph, uint64_t sample_every)
{
    exectime_profiler_options options = {.struct_size = sizeof options,
                                         .sample_every = sample_every};
    exectime_backend *cpu;
    *graph = (bench_graph){0};
    XT_TRY(exectime_store_open(NULL, NULL, &graph->store));
    XT_TRY(exectime_profiler_new(graph->store, &options, &graph->profiler));
    XT_TRY(exectime_cpu_backend_new(NULL, &cpu));
    exectime_status *status = prepare_sites(graph, cpu);
    exectime_backend_free(cpu);
    return status;
}

void bench_graph_close(bench_graph *graph)
{
    exectime_profiler_free(graph->profiler);
    exectime_store_free(graph->store);
}

double bench_graph_run(const bench_graph *graph, size_t runs)
{
    exectime_observer *observer = exectime_profiler_observer(graph->profiler);
    int64_t began_ns = xt_now_ns();
    for (size_t i = 0; i < runs; i++) {
        exectime_run *run;
        exectime_observer_run_begin(observer, &run);
        for (size_t node = 0; node < BENCH_NODES; node++) {
            exectime_token *token;
            exectime_observer_op_begin(run, graph->sites[node], &token);
            exectime_observer_op_end(run, token);
        }
        exectime_observer_run_end(run);
    }
    return (double)(xt_now_ns() - began_ns) / (double)(runs * BENCH_NODES);
}
