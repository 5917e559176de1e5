/* What the profile observer and queries cost, against two bare reads of the clock. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/thread.h"
#include "libprofiler/base/ticks.h"
#include "tools/bench/bench.h"
#include "tools/bench/observer/graph.h"
#include "tools/bench/observer/queries.h"
#include "tools/cli/cli.h"

#include <stdlib.h>

#define RUNS_PER_ROUND 100
#define ROUNDS 101

typedef struct subjects {
    bench_graph observed;
    bench_graph skipped;
    bench_graph single;
    bench_queries queries;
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
    bench_graph *graph;
    atomic_uint *started;
    double ns;
} worker;

static void *work(void *user)
{
    worker *self = user;
    bench_meet(self->started, 2);
    return run_prepared(self->graph, &self->ns);
}

/* Gives the slower thread's cost. */
static exectime_status *run_on_two_threads(void *graph, double *ns)
{
    atomic_uint started = 0;
    worker workers[] = {{graph, &started, 0}, {graph, &started, 0}};
    xt_thread_handle other;
    int error = xt_thread_start(&other, work, &workers[1]);
    if (error)
        return xt_system_error(error, "a second thread");
    work(&workers[0]);
    xt_thread_join(other);
    *ns = workers[0].ns > workers[1].ns ? workers[0].ns : workers[1].ns;
    return NULL;
}

static exectime_status *measure_costs(bench *results, subjects *on)
{
    bench_case cases[] = {
        {"clock_pair_ns", read_clock_twice, NULL, 0},
        {"observed_op_ns", run_prepared, &on->observed, 0},
        {"unprepared_op_ns", run_unprepared, &on->observed, 0},
        {"back_to_back_op_ns", run_back_to_back, &on->observed, 0},
        {"observed_op_two_threads_ns", run_on_two_threads, &on->observed, 0},
        {"skipped_op_ns", run_prepared, &on->skipped, 0},
        {"run_of_one_op_ns", run_prepared, &on->single, 0},
        {"query_prepared_ns", bench_query_prepared, &on->queries, 0},
        {"query_by_name_ns", bench_query_by_name, &on->queries, 0},
        {"tracy_zone_ns", bench_tracy_zone, NULL, 0},
    };
    XT_TRY(bench_graph_open(&on->observed, BENCH_NODES, NULL, (exectime_profiler_options){0}));
    XT_TRY(bench_graph_open(&on->skipped, BENCH_NODES, NULL,
                            (exectime_profiler_options){.sample_every = UINT64_MAX}));
    XT_TRY(bench_graph_open(&on->single, 1, NULL, (exectime_profiler_options){0}));
    XT_TRY(bench_queries_open(&on->queries));
    return bench_interleave(results, cases, XT_LENGTH(cases) - !results->tracy, ROUNDS);
}

exectime_status *bench_observer(bench *results)
{
    XT_TRY(bench_memory(results));
    if (results->tracy)
        XT_TRY(bench_tracy_load(results->tracy));
    if (xt_counter_set_up())
        cli_note("ops are timed with CLOCK_MONOTONIC, because %s", xt_counter_set_up());
    subjects *on = calloc(1, sizeof *on);
    if (!on)
        return xt_no_memory();
    exectime_status *status = measure_costs(results, on);
    bench_queries_close(&on->queries);
    bench_graph_close(&on->single);
    bench_graph_close(&on->skipped);
    bench_graph_close(&on->observed);
    free(on);
    return status;
}
