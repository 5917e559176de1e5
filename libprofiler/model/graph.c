#include "libprofiler/model/graph.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/names.h"
#include "libprofiler/model/op.h"

#include <stdlib.h>

typedef struct graph_value {
    exectime_value value;
    bool written;
    char name[];
} graph_value;

typedef struct graph_node {
    exectime_node node;
    size_t numbers[]; /* the reads, then the writes; the text of `unshaped` follows */
} graph_node;

struct exectime_graph {
    graph_value **values;
    size_t value_count;
    size_t value_capacity;
    graph_node **nodes;
    size_t node_count;
    size_t node_capacity;
    bool nested;
};

exectime_status *exectime_graph_new(exectime_graph **graph)
{
    if (!graph)
        return xt_null_argument(__func__);
    *graph = calloc(1, sizeof **graph);
    return *graph ? NULL : xt_no_memory();
}

void exectime_graph_free(exectime_graph *graph)
{
    if (!graph)
        return;
    for (size_t i = 0; i < graph->value_count; i++)
        free(graph->values[i]);
    for (size_t i = 0; i < graph->node_count; i++) {
        free((void *)graph->nodes[i]->node.op);
        free(graph->nodes[i]);
    }
    free(graph->values);
    free(graph->nodes);
    free(graph);
}

exectime_status *exectime_graph_add_value(exectime_graph *graph, const exectime_value *value,
                                          size_t *number)
{
    if (!graph || !value)
        return xt_null_argument(__func__);
    exectime_value own;
    XT_TRY(xt_sized_read(&own, sizeof own, value, "exectime_value"));
    XT_TRY(XT_RESERVE(graph->values, graph->value_capacity, graph->value_count + 1));
    const char *name = own.name ? own.name : "";
    graph_value *added = calloc(1, sizeof *added + strlen(name) + 1);
    if (!added)
        return xt_no_memory();
    added->value = own;
    added->value.name = memcpy(added->name, name, strlen(name) + 1);
    if (number)
        *number = graph->value_count;
    graph->values[graph->value_count++] = added;
    return NULL;
}

static exectime_status *check_numbers(const exectime_graph *graph, const size_t *numbers,
                                      size_t count)
{
    if (count && !numbers)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "it has a count of values and no array");
    for (size_t i = 0; i < count; i++)
        if (numbers[i] >= graph->value_count)
            return xt_error(EXECTIME_ERROR_ARGUMENT, "there is no value %zu", numbers[i]);
    return NULL;
}

/* Marks all of the node's results as written, or none. */
static exectime_status *claim_writes(exectime_graph *graph, const exectime_node *node)
{
    for (size_t i = 0; i < node->write_count; i++) {
        graph_value *value = graph->values[node->writes[i]];
        if (value->written) {
            for (size_t claimed = 0; claimed < i; claimed++)
                graph->values[node->writes[claimed]]->written = false;
            return xt_error(EXECTIME_ERROR_ARGUMENT, "value %zu (%s) has a writer already",
                            node->writes[i], value->name);
        }
        value->written = true;
    }
    return NULL;
}

static exectime_status *add_node(exectime_graph *graph, const exectime_node *given)
{
    exectime_node node;
    exectime_op op;
    XT_TRY(xt_sized_read(&node, sizeof node, given, "exectime_node"));
    XT_TRY(xt_op_read(node.op, &op));
    XT_TRY(xt_name_check(op.name, "the op's name"));
    XT_TRY(check_numbers(graph, node.reads, node.read_count));
    XT_TRY(check_numbers(graph, node.writes, node.write_count));
    XT_TRY(XT_RESERVE(graph->nodes, graph->node_capacity, graph->node_count + 1));

    size_t number_count = node.read_count + node.write_count;
    size_t text_size = node.unshaped ? strlen(node.unshaped) + 1 : 0;
    graph_node *added = malloc(sizeof *added + number_count * sizeof(size_t) + text_size);
    exectime_op *op_copy = xt_op_copy(&op);
    exectime_status *status = added && op_copy ? claim_writes(graph, &node) : xt_no_memory();
    if (status) {
        free(op_copy);
        free(added);
        return status;
    }
    for (size_t i = 0; i < number_count; i++)
        added->numbers[i] = i < node.read_count ? node.reads[i] : node.writes[i - node.read_count];
    added->node = node;
    added->node.op = op_copy;
    added->node.reads = added->numbers;
    added->node.writes = added->numbers + node.read_count;
    if (node.unshaped)
        added->node.unshaped = memcpy(added->numbers + number_count, node.unshaped, text_size);
    graph->nodes[graph->node_count++] = added;
    return NULL;
}

exectime_status *exectime_graph_add_node(exectime_graph *graph, const exectime_node *node,
                                         size_t *number)
{
    if (!graph || !node)
        return xt_null_argument(__func__);
    size_t next = graph->node_count;
    XT_TRY(xt_error_within(add_node(graph, node), "node %zu", next));
    if (number)
        *number = next;
    return NULL;
}

size_t exectime_graph_value_count(const exectime_graph *graph)
{
    return graph ? graph->value_count : 0;
}

void xt_graph_set_nested(exectime_graph *graph)
{
    graph->nested = true;
}

bool xt_graph_is_nested(const exectime_graph *graph)
{
    return graph->nested;
}

size_t exectime_graph_node_count(const exectime_graph *graph)
{
    return graph ? graph->node_count : 0;
}

const exectime_value *exectime_graph_value(const exectime_graph *graph, size_t number)
{
    return number < exectime_graph_value_count(graph) ? &graph->values[number]->value : NULL;
}

const exectime_node *exectime_graph_node(const exectime_graph *graph, size_t number)
{
    return number < exectime_graph_node_count(graph) ? &graph->nodes[number]->node : NULL;
}
