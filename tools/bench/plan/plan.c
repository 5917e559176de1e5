/* How good plans are, and how long they take to make. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"
#include "tools/bench/plan/textbook.h"

#include <math.h>

#define NODES 3000

static const size_t dearest_edges_us[] = {20, 100, 300};

typedef struct outcome {
    double ms;
    double gain_percent; /* over the better of HEFT and PEFT, or with a capacity, over filling */
} outcome;

static exectime_status *plan_workload(const workload *load, exectime_executor executor,
                                      outcome *result)
{
    exectime_plan_options options = workload_options(load, executor);
    exectime_plan *plan;
    int64_t start = xt_now_ns();
    XT_TRY(exectime_plan_new(load->store, load->graph, &options, &plan));
    result->ms = (double)(xt_now_ns() - start) / XT_MILLISECOND;
    int64_t ours = exectime_plan_get_summary(plan)->makespan_ns;
    exectime_plan_free(plan);
    int64_t theirs = load->capacity_count ? textbook_filling(load) : textbook_makespan(load);
    result->gain_percent = 100 * (double)(theirs - ours) / (double)theirs;
    return theirs < 0 ? xt_no_memory() : NULL;
}

static exectime_status *try_recipe(const workload_recipe *recipe, exectime_executor executor,
                                   outcome *result)
{
    workload load;
    exectime_status *status = workload_make(recipe, &load);
    if (!status)
        status = plan_workload(&load, executor, result);
    workload_release(&load);
    return status;
}

/* Each size with 2, 3 and 4 backends and each range of edge costs. */
static exectime_status *measure_gain(bench *results)
{
    static const size_t sizes[] = {30, 60, 100, 150, 200, 300};
    size_t count = results->quick ? 2 : XT_LENGTH(sizes) * 9 * 2;
    double total = 0;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        workload_recipe recipe = {.seed = i,
                                  .node_count = sizes[i / 9 % XT_LENGTH(sizes)],
                                  .backend_count = 2 + i % 3,
                                  .dearest_edge_us = dearest_edges_us[i / 3 % 3]};
        outcome result;
        XT_TRY(try_recipe(&recipe, EXECTIME_EXECUTOR_PARALLEL, &result));
        total += result.gain_percent;
        least = fmin(least, result.gain_percent);
    }
    bench_report(results, "plan_mean_gain_percent", total / (double)count);
    bench_report(results, "plan_least_gain_percent", least);
    return NULL;
}

/* The slowest of three graphs on 4 backends. */
static exectime_status *measure_time(bench *results, exectime_executor executor)
{
    double slowest = 0;
    for (size_t i = 0; i < (results->quick ? 1 : XT_LENGTH(dearest_edges_us)); i++) {
        workload_recipe recipe = {.seed = i,
                                  .node_count = results->quick ? 10 : NODES,
                                  .backend_count = 4,
                                  .dearest_edge_us = dearest_edges_us[i]};
        outcome result;
        XT_TRY(try_recipe(&recipe, executor, &result));
        slowest = fmax(slowest, result.ms);
    }
    bench_report(results,
                 executor == EXECTIME_EXECUTOR_PARALLEL ? "plan_parallel_3000_nodes_ms"
                                                        : "plan_sequential_3000_nodes_ms",
                 slowest);
    return NULL;
}

/* Sequential plans in which one of 2 to 4 backends has room for a tenth to a third of the weights.
 */
static exectime_status *measure_capacity(bench *results)
{
    size_t count = results->quick ? 1 : 3;
    double total = 0;
    double slowest = 0;
    for (size_t i = 0; i < count; i++) {
        workload_recipe recipe = {.seed = i,
                                  .node_count = results->quick ? 10 : NODES,
                                  .backend_count = 2 + i,
                                  .dearest_edge_us = dearest_edges_us[i],
                                  .room_percent = 30 - 10 * i};
        outcome result;
        XT_TRY(try_recipe(&recipe, EXECTIME_EXECUTOR_SEQUENTIAL, &result));
        total += result.gain_percent;
        slowest = fmax(slowest, result.ms);
    }
    bench_report(results, "plan_capacity_3000_nodes_gain_percent", total / (double)count);
    bench_report(results, "plan_capacity_3000_nodes_ms", slowest);
    return NULL;
}

exectime_status *bench_plan(bench *results)
{
    XT_TRY(measure_capacity(results));
    XT_TRY(measure_gain(results));
    XT_TRY(measure_time(results, EXECTIME_EXECUTOR_SEQUENTIAL));
    return measure_time(results, EXECTIME_EXECUTOR_PARALLEL);
}
