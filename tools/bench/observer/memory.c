/* The peak memory of processes that profile as servers do. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/thread.h"
#include "tools/bench/bench.h"
#include "tools/bench/observer/graph.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 64, RUNS_PER_THREAD = 20, CACHE_NODES = 96 };

typedef struct server {
    const char *figure;
    exectime_status *(*serve)(const bench_graph *graph, size_t scale, uint64_t *samples);
    size_t scale;
    bool is_prepared; /* for `scale` nodes */
} server;

static exectime_status *serve_new_shapes(const bench_graph *graph, size_t shapes, uint64_t *samples)
{
    for (size_t i = 0; i < shapes; i++, ++*samples) {
        bench_node node;
        bench_node_describe(&node, 0, 0, i + 1);
        XT_TRY(bench_graph_run_nodes(graph, &node, 1));
    }
    return NULL;
}

/* Each of 32 layers has three kinds of op whose shapes follow the cache's length. */
static exectime_status *serve_cache(const bench_graph *graph, size_t lengths, uint64_t *samples)
{
    static bench_node nodes[CACHE_NODES];
    for (size_t length = 1; length <= lengths; length++, *samples += CACHE_NODES) {
        for (size_t i = 0; i < CACHE_NODES; i++)
            bench_node_describe(&nodes[i], i / 3, i % 3, length);
        XT_TRY(bench_graph_run_nodes(graph, nodes, CACHE_NODES));
    }
    return NULL;
}

static atomic_uint runs_begun;

static void *serve_requests(void *graph)
{
    for (unsigned i = 0; i < RUNS_PER_THREAD; i++) {
        exectime_run *run = bench_graph_begin_run(graph);
        bench_meet(&runs_begun, (i + 1) * THREADS);
        bench_graph_end_run(run);
    }
    return NULL;
}

static exectime_status *serve_threads(const bench_graph *graph, size_t ops, uint64_t *samples)
{
    xt_thread_handle threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        int error = xt_thread_start(&threads[i], serve_requests, (void *)graph);
        if (error)
            return xt_system_error(error, "thread %zu", i);
    }
    for (size_t i = 0; i < THREADS; i++)
        xt_thread_join(threads[i]);
    *samples = (uint64_t)ops * THREADS * RUNS_PER_THREAD;
    return NULL;
}

/* The store has a file, and so keeps what is unsaved beside all that it knows. */
static exectime_status *run_server(const bench *results, const server *kind)
{
    static bench_graph graph;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/unsaved.db", results->folder);
    size_t scale = results->quick ? 10 : kind->scale;
    uint64_t samples = 0;
    XT_TRY(bench_graph_open(&graph, kind->is_prepared ? scale : 0, path,
                            (exectime_profiler_options){0}));
    XT_TRY(kind->serve(&graph, scale, &samples));
    XT_TRY(bench_graph_check(&graph, samples));
    bench_graph_close(&graph);
    return NULL;
}

/* The peak resident size of a whole process. */
static exectime_status *measure_server(bench *results, const server *kind)
{
    pid_t child = fork();
    if (child == 0) {
        exectime_status *failure = run_server(results, kind);
        if (failure)
            fprintf(stderr, "%s\n", exectime_status_message(failure));
        _exit(failure != NULL);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child)
        return xt_system_error(errno, "%s", kind->figure);
    if (status)
        return xt_error(EXECTIME_ERROR_IO, "%s: its process failed", kind->figure);
    bench_report(results, kind->figure, (double)usage.ru_maxrss * 1024 / 1e6);
    return NULL;
}

exectime_status *bench_memory(bench *results)
{
    static const server servers[] = {
        {"peak_100k_shapes_mb", serve_new_shapes, 100000, false},
        {"peak_64_threads_mb", serve_threads, 5000, true},
        {"peak_kv_cache_mb", serve_cache, 4096, false},
    };
    for (size_t i = 0; i < XT_LENGTH(servers); i++)
        XT_TRY(measure_server(results, &servers[i]));
    return NULL;
}
