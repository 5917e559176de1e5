#include <exectime/predict.h>

#include "analysis/predict/backend.h"
#include "analysis/predict/parts.h"
#include "analysis/predict/seen.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/graph.h"
#include "store/estimate/expect.h"
#include "store/estimate/latency.h"

#include <math.h>

/* The errors of one kind of op are taken to go the same way, and those of two kinds to be
 * correlated this much. */
#define CORRELATION 0.1
/* Ops of one kind but of different shapes partly cancel all the same. */
#define SHARED_DEVIATION 0.5
#define MACHINE_DEVIATION 0.04   /* how much one process differs from the next */
#define RANGE_IN_DEVIATIONS 1.28 /* the 90th percentile of a normal distribution */

/* A measured op's scatter from run to run says little of how well its median is known. That is
 * never worse than the shape model's best. */
#define MEASURED_REACH 0.05

struct exectime_prediction {
    xt_arena arena;
    exectime_prediction_summary summary;
    exectime_predicted_node *nodes;
    xt_parts ops;
    xt_parts blocks;
    xt_device_index *left_to_host; /* only while it is made */
    char backend[XT_DEVICE_SIZE];  /* "id@device" */
};

static exectime_status *keep_text(xt_arena *arena, const char *text, size_t length,
                                  const char **kept)
{
    char *copy;
    if (!XT_ARENA_NEW(arena, copy, length + 1))
        return xt_no_memory();
    *kept = memcpy(copy, text, length);
    return NULL;
}

static bool is_constant(const exectime_graph *graph, const exectime_node *node)
{
    for (size_t i = 0; i < node->read_count + node->write_count; i++) {
        size_t value = i < node->read_count ? node->reads[i] : node->writes[i - node->read_count];
        if (!exectime_graph_value(graph, value)->weight)
            return false;
    }
    return node->write_count > 0;
}

static exectime_status *name_node(xt_arena *arena, const exectime_node *node,
                                  exectime_predicted_node *named)
{
    const char *label = node->op->label ? node->op->label : "";
    XT_TRY(keep_text(arena, label, strlen(label), &named->label));
    XT_TRY(keep_text(arena, node->op->name, strlen(node->op->name), &named->op));
    const char *tensor = node->unshaped;
    return tensor ? keep_text(arena, tensor, strlen(tensor), &named->unshaped) : NULL;
}

static void set_time(exectime_predicted_node *node, const exectime_estimate *estimate,
                     double slowdown)
{
    double ns = (double)xt_current_ns(estimate) / slowdown;
    double low = estimate->ns ? (double)estimate->low_ns / (double)estimate->ns : 1;
    double high = estimate->ns ? (double)estimate->high_ns / (double)estimate->ns : 1;
    if (estimate->basis == EXECTIME_BASIS_MEASURED) {
        low = fmax(low, 1 - MEASURED_REACH);
        high = fmin(high, 1 + MEASURED_REACH);
    }
    node->basis = estimate->basis;
    node->ns = xt_ns_from_double(ns);
    node->low_ns = xt_ns_from_double(ns * fmin(low, 1));
    node->high_ns = xt_ns_from_double(ns * fmax(high, 1));
}

static void count_node(exectime_prediction_summary *summary, const exectime_predicted_node *node)
{
    summary->unshaped_nodes += node->unshaped != NULL;
    if (node->unshaped || node->skipped)
        return;
    summary->unknown_nodes += node->basis == EXECTIME_BASIS_UNKNOWN;
    summary->unsupported_nodes += node->basis == EXECTIME_BASIS_UNSUPPORTED;
    int64_t *share_ns = node->basis == EXECTIME_BASIS_MEASURED  ? &summary->measured_ns
                        : node->basis == EXECTIME_BASIS_GUESSED ? &summary->guessed_ns
                                                                : &summary->modelled_ns;
    *share_ns = xt_add_ns(*share_ns, node->ns);
    summary->ops_ns = xt_add_ns(summary->ops_ns, node->ns);
}

static exectime_status *predict_nodes(exectime_prediction *self, exectime_store *store,
                                      const exectime_graph *graph, xt_asking how, double slowdown,
                                      xt_run_ops *ops)
{
    exectime_prediction_summary *summary = &self->summary;
    summary->nodes = exectime_graph_node_count(graph);
    if (!XT_ARENA_NEW(&self->arena, self->nodes, summary->nodes))
        return xt_no_memory();
    for (size_t i = 0; i < summary->nodes; i++) {
        const exectime_node *node = exectime_graph_node(graph, i);
        exectime_predicted_node *predicted = &self->nodes[i];
        predicted->struct_size = sizeof *predicted;
        predicted->skipped = !node->unshaped && is_constant(graph, node);
        XT_TRY(name_node(&self->arena, node, predicted));
        if (node->unshaped || predicted->skipped)
            continue;
        exectime_estimate estimate = {.struct_size = sizeof estimate};
        XT_TRY(xt_store_expect(store, self->backend, node->op, how, &estimate));
        predicted->skipped = (estimate.basis == EXECTIME_BASIS_GUESSED ||
                              estimate.basis == EXECTIME_BASIS_UNKNOWN) &&
                             xt_device_index_find(self->left_to_host, node->op->name);
        if (predicted->skipped)
            continue;
        set_time(predicted, &estimate, slowdown);
        xt_run_ops_add(ops, &estimate, how.self_time, slowdown);
    }
    return NULL;
}

static double deviation_of_ops(const xt_parts *kinds)
{
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < kinds->count; i++) {
        sum += kinds->items[i].deviation_ns;
        squares += kinds->items[i].deviation_ns * kinds->items[i].deviation_ns;
    }
    return SHARED_DEVIATION * sqrt(CORRELATION * sum * sum + (1 - CORRELATION) * squares);
}

static void set_latency(exectime_prediction *self, xt_latency latency)
{
    exectime_prediction_summary *summary = &self->summary;
    double ns = fmax(latency.ns, 1);
    /* A range that is wide on the scale of times is a ratio, and never reaches 0. */
    double deviation =
        hypot(hypot(deviation_of_ops(&self->ops), latency.deviation_ns) / ns, MACHINE_DEVIATION);
    double spread = exp(asinh(RANGE_IN_DEVIATIONS * deviation));
    summary->workloads = latency.workloads;
    summary->ns = xt_ns_from_double(latency.ns + 0.5);
    summary->low_ns = xt_ns_from_double(latency.ns / spread);
    summary->high_ns = xt_ns_from_double(ceil(latency.ns * spread));
}

static exectime_status *predict(exectime_prediction *self, exectime_store *store,
                                const exectime_graph *graph,
                                const exectime_prediction_options *options)
{
    exectime_prediction_summary *summary = &self->summary;
    summary->struct_size = sizeof *summary;
    xt_store_lock(store);
    exectime_status *status =
        xt_choose_backend_to_predict(store, graph, options->backend, self->backend);
    if (!status && xt_graph_is_nested(graph))
        status = xt_list_ops_left_to_host(&store->table, self->backend, &self->left_to_host);
    xt_store_unlock(store);
    XT_TRY(status);
    xt_device device = xt_device_parse(self->backend);
    XT_TRY(keep_text(&self->arena, device.id, strlen(device.id), &summary->backend));
    summary->device = xt_device_name_in(self->backend);

    xt_store_lock(store);
    xt_disturbance machine = xt_disturbance_of(&store->table, summary->backend, summary->device);
    xt_store_unlock(store);
    summary->undisturbed = machine.gauged;
    xt_run_ops ops = {0};
    xt_asking how = {!options->no_guesses, xt_graph_is_nested(graph), machine.stalls};
    XT_TRY(predict_nodes(self, store, graph, how, machine.slowdown, &ops));

    xt_store_lock(store);
    if (options->seen_workload)
        status = xt_time_unshaped_nodes(&store->table, options->seen_workload, self->backend,
                                        machine, self->nodes, summary->nodes);
    summary->left_out =
        xt_left_out_share(&store->table, self->backend, self->nodes, summary->nodes);
    xt_store_unlock(store);
    XT_TRY(status);
    for (size_t i = 0; i < summary->nodes; i++) {
        count_node(summary, &self->nodes[i]);
        ops.calls += exectime_graph_node(graph, i)->unshaped && !self->nodes[i].unshaped;
    }
    ops.ns = (double)summary->ops_ns;
    XT_TRY(xt_parts_by_op(&self->arena, self->nodes, summary->nodes, &self->ops));
    XT_TRY(xt_parts_by_block(&self->arena, self->nodes, summary->nodes, options->depth,
                             &self->blocks));

    xt_store_lock(store);
    xt_latency latency = xt_latency_of(&store->table, summary->backend, summary->device, ops);
    xt_store_unlock(store);
    set_latency(self, latency);
    return NULL;
}

exectime_status *exectime_prediction_new(exectime_store *store, const exectime_graph *graph,
                                         const exectime_prediction_options *options,
                                         exectime_prediction **prediction)
{
    if (prediction)
        *prediction = NULL;
    if (!store || !graph || !prediction)
        return xt_null_argument(__func__);
    exectime_prediction_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_prediction_options"));
    exectime_prediction *made = calloc(1, sizeof *made);
    exectime_status *status = made ? predict(made, store, graph, &own) : xt_no_memory();
    if (made)
        xt_device_index_free(&made->left_to_host);
    if (status)
        exectime_prediction_free(made);
    else
        *prediction = made;
    return status;
}

void exectime_prediction_free(exectime_prediction *prediction)
{
    if (prediction)
        xt_arena_release(&prediction->arena);
    free(prediction);
}

const exectime_prediction_summary *
exectime_prediction_get_summary(const exectime_prediction *prediction)
{
    return prediction ? &prediction->summary : NULL;
}

const exectime_predicted_node *exectime_prediction_node(const exectime_prediction *prediction,
                                                        size_t number)
{
    return prediction && number < prediction->summary.nodes ? &prediction->nodes[number] : NULL;
}

const exectime_predicted_part *exectime_prediction_op(const exectime_prediction *prediction,
                                                      size_t number)
{
    return prediction && number < prediction->ops.count ? &prediction->ops.items[number].part
                                                        : NULL;
}

const exectime_predicted_part *exectime_prediction_block(const exectime_prediction *prediction,
                                                         size_t number)
{
    bool exists = prediction && number < prediction->blocks.count;
    return exists ? &prediction->blocks.items[number].part : NULL;
}
