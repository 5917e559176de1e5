/* Asks the planner for the best placement with each number of layers on the GPU, and has llama.cpp
 * check its memory. */
#include "integrations/ggml/llama/job.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"

#include <exectime/plan.h>

typedef struct planned {
    placement where;
    int64_t ns; /* INT64_MAX if there is no plan */
} planned;

typedef enum side { CPU, GPU, EITHER } side;

/* Block i is node i. It reads its weights, value 2i, and writes value 2i + 1. */
static exectime_status *describe(const layout *model, exectime_graph *graph)
{
    for (size_t i = 0; i < model->block_count; i++) {
        exectime_value weights = {
            .struct_size = sizeof weights, .weight = true, .size = model->blocks[i].weight_bytes};
        exectime_value result = {.struct_size = sizeof result, .size = model->crossing_bytes};
        XT_TRY(exectime_graph_add_value(graph, &weights, NULL));
        XT_TRY(exectime_graph_add_value(graph, &result, NULL));
        exectime_node node = {.struct_size = sizeof node,
                              .op = &model->blocks[i].op,
                              .reads = (size_t[]){2 * i, 2 * i - 1},
                              .read_count = i ? 2 : 1,
                              .writes = (size_t[]){2 * i + 1},
                              .write_count = 1};
        XT_TRY(exectime_graph_add_node(graph, &node, NULL));
    }
    return NULL;
}

static exectime_status *plan(const job *self, const exectime_graph *graph, const side *sides,
                             uint64_t capacity, planned *result)
{
    const layout *model = &self->model;
    bool host_cache = result->where.host_cache;
    const char *backends[] = {
        [CPU] = self->cpu, [GPU] = self->gpus[host_cache].backend, [EITHER] = NULL};
    size_t nodes[MOST_BLOCKS];
    exectime_node_group groups[MOST_BLOCKS];
    for (size_t i = 0; i < model->block_count; i++) {
        nodes[i] = i;
        groups[i] = (exectime_node_group){
            &nodes[i], 1, block_state_bytes(&model->blocks[i], host_cache), backends[sides[i]]};
    }
    exectime_plan_options options = {.struct_size = sizeof options,
                                     .backends = backends,
                                     .backend_count = 2,
                                     .capacities = &(exectime_capacity){backends[GPU], capacity},
                                     .capacity_count = 1,
                                     .groups = groups,
                                     .group_count = model->block_count};
    result->ns = INT64_MAX;
    exectime_plan *made;
    exectime_status *status = exectime_plan_new(self->store, graph, &options, &made);
    if (exectime_status_code(status) == EXECTIME_ERROR_LIMIT) {
        exectime_status_free(status);
        return NULL;
    }
    XT_TRY(status);
    if (!exectime_plan_get_summary(made)->unknown_ops)
        result->ns = exectime_plan_get_summary(made)->makespan_ns;
    for (size_t i = 0; i < model->block_count; i++)
        result->where.on_gpu[i] = exectime_plan_node_step(made, i)->backend == GPU;
    exectime_plan_free(made);
    return NULL;
}

/* Attention moves to the GPU from the back, a layer at a time, and the planner places the rest. */
static exectime_status *plan_best(const job *self, const exectime_graph *graph, uint64_t capacity,
                                  planned *best)
{
    const layout *model = &self->model;
    side sides[MOST_BLOCKS];
    for (size_t i = 0; i < model->block_count; i++)
        sides[i] = model->blocks[i].role <= BLOCK_ATTENTION ? CPU : EITHER;
    best->ns = INT64_MAX;
    if (!best->where.host_cache)
        XT_TRY(plan(self, graph, sides, capacity, best));
    for (size_t i = model->block_count; i--;) {
        if (model->blocks[i].role != BLOCK_ATTENTION)
            continue;
        sides[i] = GPU;
        planned tried = {.where.host_cache = best->where.host_cache};
        XT_TRY(plan(self, graph, sides, capacity, &tried));
        if (tried.ns == INT64_MAX)
            break;
        *best = tried.ns < best->ns ? tried : *best;
    }
    return NULL;
}

/* The compute buffer depends on the placement, so what it turns out to take comes off the capacity.
 */
static exectime_status *improve(job *self, const exectime_graph *graph, bool host_cache,
                                prediction *ours)
{
    planned best = {.where.host_cache = host_cache};
    for (uint64_t capacity = self->gpus[host_cache].capacity;;) {
        XT_TRY(plan_best(self, graph, capacity, &best));
        if (best.ns >= ours->token_ns)
            return NULL;
        llama_flags flags;
        memory_count count;
        XT_TRY(placement_to_flags(&self->asked, &self->model, &best.where, &flags));
        XT_TRY(runtime_count_memory(&self->asked, &flags, &count));
        if (count.total <= self->asked.budget) {
            *ours = (prediction){true, flags, best.ns, count.total};
            return NULL;
        }
        uint64_t bytes = placement_bytes(&self->model, &best.where);
        uint64_t excess = count.total - self->asked.budget;
        if (!bytes)
            return NULL;
        capacity = bytes > excess ? bytes - excess : 0;
    }
}

/* A block that is split counts as on the CPU, less its share of what the GPU is known to save. */
static exectime_status *predict_fit(job *self, const exectime_graph *graph, prediction *fit)
{
    layout *model = &self->model;
    if (!XT_ARENA_NEW(&model->arena, fit->flags.overrides, llama_max_tensor_buft_overrides()))
        return xt_no_memory();
    if (!runtime_fit(&self->asked, &fit->flags))
        return NULL;
    if (fit->flags.gpu_layers < 0)
        fit->flags.gpu_layers = model->layer_count + 1;
    side sides[MOST_BLOCKS] = {CPU};
    double saved = 0;
    for (size_t i = 0; i < model->block_count; i++) {
        /* Its patterns for a split layer also catch small weights of the attention block. */
        double share = flags_gpu_share(model, &fit->flags, &model->blocks[i]);
        sides[i] =
            share == 1 || (share > 0 && model->blocks[i].role == BLOCK_ATTENTION) ? GPU : CPU;
        if (share == 0 || sides[i] == GPU)
            continue;
        exectime_estimate cpu = {.struct_size = sizeof cpu};
        exectime_estimate gpu = cpu;
        XT_TRY(exectime_store_expect(self->store, self->cpu, &model->blocks[i].op, &cpu));
        XT_TRY(
            exectime_store_expect(self->store, self->gpus[0].backend, &model->blocks[i].op, &gpu));
        if (gpu.basis == EXECTIME_BASIS_MEASURED)
            saved += share * (double)(cpu.cost_ns - gpu.cost_ns);
    }
    planned result = {0};
    memory_count count;
    XT_TRY(plan(self, graph, sides, UINT64_MAX, &result));
    XT_TRY(runtime_count_memory(&self->asked, &fit->flags, &count));
    if (result.ns < INT64_MAX)
        *fit = (prediction){true, fit->flags, result.ns - (int64_t)saved, count.total};
    return NULL;
}

static exectime_status *choose(job *self, exectime_graph *graph, prediction *ours, prediction *fit)
{
    XT_TRY(describe(&self->model, graph));
    XT_TRY(improve(self, graph, false, ours));
    XT_TRY(improve(self, graph, true, ours));
    XT_TRY(predict_fit(self, graph, fit));
    /* It can split a block to fill the last of the memory, which the planner cannot. */
    if (fit->found && fit->memory <= self->asked.budget && fit->token_ns < ours->token_ns)
        *ours = *fit;
    if (!ours->found)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "no placement fits in %s, beside llama.cpp's own buffers",
                        xt_size_text(self->asked.budget).text);
    return NULL;
}

exectime_status *job_choose(job *self, prediction *ours, prediction *fit)
{
    *ours = *fit = (prediction){.token_ns = INT64_MAX};
    exectime_graph *graph;
    XT_TRY(exectime_graph_new(&graph));
    exectime_status *status = choose(self, graph, ours, fit);
    exectime_graph_free(graph);
    return status;
}
