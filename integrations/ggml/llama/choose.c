/* Makes the shortlist: the planner's best placements, the rule that people use by hand, and
 * --fit's. llama.cpp checks the memory of each. */
#include "integrations/ggml/llama/job.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"

#include <exectime/plan.h>

/* A placement that is predicted to take over this many times as long as the best cannot win. */
#define HOPELESS 2

typedef struct planned {
    placement where;
    int64_t ns; /* INT64_MAX if there is no plan */
} planned;

typedef enum side { CPU, GPU, EITHER } side;

/* Block i is node i. It reads its weights, value 2i, and writes value 2i + 1. */
static exectime_status *describe(const layout *model, exectime_graph *graph)
{
    for (size_t i = 0; i < model->block_count; i++) {
        exectime_value weights =
            EXECTIME_STRUCT(exectime_value, .weight = true, .size = model->blocks[i].weight_bytes);
        exectime_value result = EXECTIME_STRUCT(exectime_value, .size = model->crossing_bytes);
        XT_TRY(exectime_graph_add_value(graph, &weights, NULL));
        XT_TRY(exectime_graph_add_value(graph, &result, NULL));
        size_t reads[] = {2 * i, 2 * i - 1};
        size_t written = 2 * i + 1;
        exectime_node node =
            EXECTIME_STRUCT(exectime_node, .op = &model->blocks[i].op, .reads = reads,
                            .read_count = i ? 2 : 1, .writes = &written, .write_count = 1);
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
        [CPU] = self->cpu.text, [GPU] = self->gpus[host_cache].backend.text, [EITHER] = NULL};
    size_t nodes[MOST_BLOCKS];
    exectime_node_group groups[MOST_BLOCKS];
    for (size_t i = 0; i < model->block_count; i++) {
        nodes[i] = i;
        groups[i] = (exectime_node_group){
            &nodes[i], 1, block_state_bytes(&model->blocks[i], host_cache), backends[sides[i]]};
    }
    exectime_capacity room = {backends[GPU], capacity};
    exectime_plan_options options = EXECTIME_STRUCT(
        exectime_plan_options, .backends = backends, .backend_count = 2, .capacities = &room,
        .capacity_count = 1, .groups = groups, .group_count = model->block_count);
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

static uint32_t fingerprint_flags(const layout *model, const llama_flags *flags)
{
    uint32_t hash = fingerprint(0, &flags->host_cache, sizeof flags->host_cache);
    for (size_t i = 0; i < model->block_count; i++) {
        double share = flags_gpu_share(model, flags, &model->blocks[i]);
        hash = fingerprint(hash, &share, sizeof share);
    }
    return hash;
}

/* Adds the candidate in its place, unless the list has it already or it is over the budget. */
static exectime_status *offer(const job *self, candidate offered, shortlist *list, uint64_t *excess)
{
    memory_count count;
    XT_TRY(runtime_count_memory(&self->asked, &offered.flags, &count));
    *excess = count.total > self->asked.budget ? count.total - self->asked.budget : 0;
    if (*excess)
        return NULL;
    offered.memory = count.total;
    offered.fingerprint = fingerprint_flags(&self->model, &offered.flags);
    for (candidate *known = list->items; known < list->items + list->count; known++)
        if (known->fingerprint == offered.fingerprint && known->memory == offered.memory) {
            known->is_fit |= offered.is_fit;
            return NULL;
        }
    size_t place = list->count++;
    for (; place && list->items[place - 1].predicted_ns > offered.predicted_ns; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = offered;
    return NULL;
}

/* The hand rule: all attention and the output are on the GPU, and the feed-forward blocks or
 * experts of as many last layers as fit. The planner takes blocks of one kind to be
 * interchangeable, but on a real GPU it matters which of them run there. */
static exectime_status *follow_rule(const job *self, const exectime_graph *graph, uint64_t capacity,
                                    planned *result)
{
    const layout *model = &self->model;
    side sides[MOST_BLOCKS] = {CPU};
    for (size_t i = 1; i < model->block_count; i++)
        result->where.on_gpu[i] = true;
    for (size_t i = 1; i < model->block_count; i++) {
        block_role role = model->blocks[i].role;
        if (role == BLOCK_FEED_FORWARD || role == BLOCK_EXPERTS)
            result->where.on_gpu[i] = placement_bytes(model, &result->where) <= capacity;
        sides[i] = result->where.on_gpu[i] ? GPU : CPU;
    }
    return plan(self, graph, sides, capacity, result);
}

typedef exectime_status *placer(const job *self, const exectime_graph *graph, uint64_t capacity,
                                planned *result);

/* The compute buffer depends on the placement. So where llama.cpp counts more than the budget, the
 * excess comes off the capacity for another try. */
static exectime_status *offer_placed(job *self, const exectime_graph *graph, placer *place,
                                     bool host_cache, const char *name, shortlist *list)
{
    planned best = {.where.host_cache = host_cache};
    for (uint64_t capacity = self->gpus[host_cache].capacity;;) {
        XT_TRY(place(self, graph, capacity, &best));
        if (best.ns == INT64_MAX)
            return NULL;
        candidate offered = {.name = name, .predicted_ns = best.ns};
        uint64_t excess;
        XT_TRY(placement_to_flags(&self->asked, &self->model, &best.where, &offered.flags));
        XT_TRY(offer(self, offered, list, &excess));
        uint64_t bytes = placement_bytes(&self->model, &best.where);
        if (!excess || !bytes)
            return NULL;
        capacity = bytes > excess ? bytes - excess : 0;
    }
}

/* --fit may split a block to fill the last of the memory. Such a block is predicted as on the CPU,
 * less the GPU's saving on its share of the weights. */
static exectime_status *offer_fit(job *self, const exectime_graph *graph, shortlist *list)
{
    layout *model = &self->model;
    candidate fit = {.name = "--fit", .is_fit = true};
    if (!XT_ARENA_NEW(&model->arena, fit.flags.overrides, llama_max_tensor_buft_overrides()))
        return xt_no_memory();
    if (!runtime_fit(&self->asked, &fit.flags))
        return NULL;
    if (fit.flags.gpu_layers < 0)
        fit.flags.gpu_layers = model->layer_count + 1;
    side sides[MOST_BLOCKS] = {CPU};
    double saved = 0;
    for (size_t i = 0; i < model->block_count; i++) {
        /* Its patterns for a split layer also catch small weights of the attention block. */
        double share = flags_gpu_share(model, &fit.flags, &model->blocks[i]);
        sides[i] =
            share == 1 || (share > 0 && model->blocks[i].role == BLOCK_ATTENTION) ? GPU : CPU;
        if (share == 0 || sides[i] == GPU)
            continue;
        exectime_estimate cpu = EXECTIME_STRUCT(exectime_estimate, );
        exectime_estimate gpu = cpu;
        XT_TRY(exectime_store_expect(self->store, self->cpu.text, &model->blocks[i].op, &cpu));
        XT_TRY(exectime_store_expect(self->store, self->gpus[0].backend.text, &model->blocks[i].op,
                                     &gpu));
        if (gpu.basis == EXECTIME_BASIS_MEASURED)
            saved += share * (double)(cpu.cost_ns - gpu.cost_ns);
    }
    planned result = {0};
    XT_TRY(plan(self, graph, sides, UINT64_MAX, &result));
    if (result.ns == INT64_MAX)
        return NULL;
    fit.predicted_ns = result.ns - (int64_t)saved;
    uint64_t excess;
    return offer(self, fit, list, &excess);
}

/* --fit stays, so that the gain over it is measured too. */
static void drop_hopeless(shortlist *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].is_fit ||
            list->items[i].predicted_ns / HOPELESS <= list->items[0].predicted_ns)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static exectime_status *choose(job *self, exectime_graph *graph, shortlist *list)
{
    XT_TRY(describe(&self->model, graph));
    XT_TRY(offer_placed(self, graph, plan_best, false, "plan", list));
    XT_TRY(offer_placed(self, graph, plan_best, true, "plan, -nkvo", list));
    XT_TRY(offer_placed(self, graph, follow_rule, false, "hand rule", list));
    XT_TRY(offer_placed(self, graph, follow_rule, true, "hand rule, -nkvo", list));
    XT_TRY(offer_fit(self, graph, list));
    if (!list->count)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "no placement fits in %s, beside llama.cpp's own buffers",
                        xt_size_text(self->asked.budget).text);
    drop_hopeless(list);
    return NULL;
}

exectime_status *job_choose(job *self, shortlist *list)
{
    list->count = 0;
    exectime_graph *graph;
    XT_TRY(exectime_graph_new(&graph));
    exectime_status *status = choose(self, graph, list);
    exectime_graph_free(graph);
    return status;
}
