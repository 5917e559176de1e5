#include "tools/bench/observer/memory.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/bench/observer/graph.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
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
    size_t max_shapes;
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

static pthread_barrier_t all_runs_are_open;

static void *serve_requests(void *graph)
{
    for (int i = 0; i < RUNS_PER_THREAD; i++) {
        exectime_run *run = bench_graph_begin_run(graph);
        pthread_barrier_wait(&all_runs_are_open);
        bench_graph_end_run(run);
    }
    return NULL;
}

static exectime_status *serve_threads(const bench_graph *graph, size_t ops, uint64_t *samples)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_runs_are_open, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        int error = pthread_create(&threads[i], NULL, serve_requests, (void *)graph);
        if (error)
            return xt_system_error(error, "thread %zu", i);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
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
                            (exectime_profiler_options){.max_shapes = kind->max_shapes}));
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

/* 0 where the C library does not say. */
static double heap_bytes(void)
{
#ifdef __GLIBC__
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
#else
    return 0;
#endif
}

static exectime_status *measure_growth(bench *results)
{
    static bench_graph graph;
    size_t million_ops = results->quick ? 10 : 1000000 / BENCH_NODES;
    double before = heap_bytes();
    exectime_status *status =
        bench_graph_open(&graph, BENCH_NODES, NULL, (exectime_profiler_options){0});
    if (!status) {
        bench_graph_run(&graph, BENCH_BACK_TO_BACK, million_ops);
        double early = heap_bytes();
        bench_graph_run(&graph, BENCH_BACK_TO_BACK, 99 * million_ops);
        double late = heap_bytes(); /* before the reports, which allocate */
        bench_report(results, "heap_after_1m_ops_bytes", early - before);
        bench_report(results, "heap_after_100m_ops_bytes", late - before);
    }
    bench_graph_close(&graph);
    return status;
}

exectime_status *bench_memory(bench *results)
{
    static const server servers[] = {
        {"peak_100k_shapes_mb", serve_new_shapes, 100000, false, 0},
        {"peak_100k_shapes_unfolded_mb", serve_new_shapes, 100000, false, SIZE_MAX},
        {"peak_64_threads_mb", serve_threads, 5000, true, 0},
        {"peak_kv_cache_mb", serve_cache, 4096, false, 0},
    };
    for (size_t i = 0; i < XT_LENGTH(servers); i++)
        XT_TRY(measure_server(results, &servers[i]));
    return measure_growth(results);
}
