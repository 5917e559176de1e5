/* What the profile observer and queries cost, against two bare reads of the clock. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/ticks.h"
#include "tools/bench/bench.h"
#include "tools/bench/observer/graph.h"
#include "tools/bench/observer/memory.h"
#include "tools/bench/observer/queries.h"
#include "tools/bench/observer/tracy.h"
#include "tools/cli/cli.h"

#include <pthread.h>
#include <stdlib.h>

#define RUNS_PER_ROUND 100
#define ROUNDS 101
#define BOTH(first, second) ((const bench_case *[]){first, second})

typedef struct subjects {
    bench_graph observed;
    bench_graph apart;
    bench_graph skipped;
    bench_graph single;
    bench_queries queries;
    bench_tracy tracy;
} subjects;

static exectime_status *read_clock_twice(void *user, double *ns)
{
    (void)user;
    const int pairs = RUNS_PER_ROUND * BENCH_NODES;
    struct timespec now;
    int64_t began_ns = xt_now_ns();
    for (int i = 0; i < pairs; i++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
    *ns = (double)(xt_now_ns() - began_ns) / pairs;
    return NULL;
}

static exectime_status *read_counter_twice(void *user, double *ns)
{
    (void)user;
    const int pairs = RUNS_PER_ROUND * BENCH_NODES;
    const bool of_counter = !xt_counter_set_up();
    int64_t began_ns = xt_now_ns();
    for (int i = 0; i < pairs; i++) {
        xt_ticks(of_counter);
        xt_ticks(of_counter);
    }
    *ns = (double)(xt_now_ns() - began_ns) / pairs;
    return NULL;
}

static exectime_status *run_prepared(void *graph, double *ns)
{
    *ns = bench_graph_run(graph, BENCH_PREPARED, RUNS_PER_ROUND);
    return NULL;
}

static exectime_status *run_back_to_back(void *graph, double *ns)
{
    *ns = bench_graph_run(graph, BENCH_BACK_TO_BACK, RUNS_PER_ROUND);
    return NULL;
}

static exectime_status *run_unprepared(void *graph, double *ns)
{
    *ns = bench_graph_run(graph, BENCH_UNPREPARED, RUNS_PER_ROUND);
    return NULL;
}

typedef struct worker {
    const bench_case *job;
    pthread_barrier_t *start;
    double ns;
} worker;

static void *work(void *user)
{
    worker *self = user;
    pthread_barrier_wait(self->start);
    return self->job->round(self->job->user, &self->ns);
}

/* Runs two other cases at once, and gives the slower one's cost. */
static exectime_status *on_two_threads(void *both, double *ns)
{
    const bench_case **jobs = both;
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, 2);
    worker workers[] = {{jobs[0], &start, 0}, {jobs[1], &start, 0}};
    pthread_t other;
    int error = pthread_create(&other, NULL, work, &workers[1]);
    void *status = error ? xt_system_error(error, "a second thread") : work(&workers[0]);
    if (!error)
        pthread_join(other, NULL);
    pthread_barrier_destroy(&start);
    *ns = workers[0].ns > workers[1].ns ? workers[0].ns : workers[1].ns;
    return status;
}

static exectime_status *measure_costs(bench *results, subjects *on)
{
    const bench_case apart = {NULL, run_unprepared, &on->apart, 0};
    bench_case cases[] = {
        {"clock_pair_ns", read_clock_twice, NULL, 0},
        {"observed_op_ns", run_prepared, &on->observed, 0},
        {"unprepared_op_ns", run_unprepared, &on->observed, 0},
        {"back_to_back_op_ns", run_back_to_back, &on->observed, 0},
        {"counter_pair_ns", read_counter_twice, NULL, 0},
        {"observed_op_two_threads_ns", on_two_threads, BOTH(&cases[1], &cases[1]), 0},
        {"unprepared_op_two_threads_ns", on_two_threads, BOTH(&cases[2], &cases[2]), 0},
        /* Two profilers share nothing, so this is what the machine itself loses. */
        {"unprepared_op_two_profilers_ns", on_two_threads, BOTH(&cases[2], &apart), 0},
        {"skipped_op_ns", run_prepared, &on->skipped, 0},
        {"run_of_one_op_ns", run_prepared, &on->single, 0},
        {"query_prepared_ns", bench_query_prepared, &on->queries, 0},
        {"query_by_name_ns", bench_query_by_name, &on->queries, 0},
        {"query_by_name_scattered_ns", bench_query_scattered, &on->queries, 0},
        {"tracy_zone_ns", bench_tracy_zone, &on->tracy, 0},
    };
    if (results->tracy)
        XT_TRY(bench_tracy_load(&on->tracy, results->tracy));
    XT_TRY(bench_graph_open(&on->observed, BENCH_NODES, NULL, (exectime_profiler_options){0}));
    XT_TRY(bench_graph_open(&on->apart, BENCH_NODES, NULL, (exectime_profiler_options){0}));
    XT_TRY(bench_graph_open(&on->skipped, BENCH_NODES, NULL,
                            (exectime_profiler_options){.sample_every = UINT64_MAX}));
    XT_TRY(bench_graph_open(&on->single, 1, NULL, (exectime_profiler_options){0}));
    XT_TRY(bench_queries_open(&on->queries));
    return bench_interleave(results, cases, XT_LENGTH(cases) - !results->tracy, ROUNDS);
}

exectime_status *bench_observer(bench *results)
{
    XT_TRY(bench_memory(results));
    XT_TRY(bench_queries_between_runs(results));
    if (xt_counter_set_up())
        cli_note("ops are timed with CLOCK_MONOTONIC, because %s", xt_counter_set_up());
    subjects *on = calloc(1, sizeof *on);
    if (!on)
        return xt_no_memory();
    exectime_status *status = measure_costs(results, on);
    bench_queries_close(&on->queries);
    bench_graph_close(&on->single);
    bench_graph_close(&on->skipped);
    bench_graph_close(&on->apart);
    bench_graph_close(&on->observed);
    free(on);
    return status;
}
