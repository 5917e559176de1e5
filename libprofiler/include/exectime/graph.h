/* A network as a planner sees it: nodes, and the values that pass between them. */
#ifndef EXECTIME_GRAPH_H
#define EXECTIME_GRAPH_H

#include <exectime/op.h>
#include <exectime/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may add to a graph. When none does, any number may read it. */
typedef struct exectime_graph exectime_graph;

/* A tensor that nodes read or write. One that no node writes is an input of the graph, unless it
 * is a weight. Values and nodes are each numbered from 0, in the order that they were added. */
typedef struct exectime_value {
    size_t struct_size;
    const char *name; /* may be NULL */
    bool quantized;
    bool weight; /* already on every backend that needs it */
    bool output; /* a result of the graph */
    uint64_t size;
} exectime_value;

typedef struct exectime_node {
    size_t struct_size;
    const exectime_op *op; /* its label is the node's name */
    const size_t *reads;   /* the numbers of values */
    size_t read_count;
    const size_t *writes; /* a value has at most one writer */
    size_t write_count;
    /* NULL, unless the node's shapes are not known, as where they depend on the data. It then names
     * the tensor at which that began, and the op has no tensors and no size. */
    const char *unshaped;
} exectime_node;

typedef struct exectime_onnx_options {
    size_t struct_size;
    bool partial; /* a tensor with no shape is no error: see exectime_node.unshaped */
    /* Each "NAME=N" sets a dimension of the model's inputs, and the declared shapes that use it.
     * A dimension with no name goes by its input and axis, as in "image:0". */
    const char *const *dims;
    size_t dim_count;
} exectime_onnx_options;

EXECTIME_API exectime_status *exectime_graph_new(exectime_graph **graph);

/* Reads an ONNX model that has shapes; its weights may be absent. There is one node for each of
 * the model's, in the model's order, and values have the model's names. */
EXECTIME_API exectime_status *exectime_graph_read_onnx(const char *path, exectime_graph **graph);

/* The same, for a model whose inputs have dimensions to set. No shape is inferred. The error
 * for a dimension that is not set, or not the model's, lists the dimensions. */
EXECTIME_API exectime_status *exectime_graph_read_onnx_with(const char *path,
                                                            const exectime_onnx_options *options,
                                                            exectime_graph **graph);

EXECTIME_API void exectime_graph_free(exectime_graph *graph);

/* Both copy their description. Add a value before the nodes that use it; nodes may come in any
 * order. `number` may be NULL. */
EXECTIME_API exectime_status *exectime_graph_add_value(exectime_graph *graph,
                                                       const exectime_value *value, size_t *number);
EXECTIME_API exectime_status *exectime_graph_add_node(exectime_graph *graph,
                                                      const exectime_node *node, size_t *number);

EXECTIME_API size_t exectime_graph_value_count(const exectime_graph *graph);
EXECTIME_API size_t exectime_graph_node_count(const exectime_graph *graph);

/* These live as long as the graph; NULL for a number past the end. */
EXECTIME_API const exectime_value *exectime_graph_value(const exectime_graph *graph, size_t number);
EXECTIME_API const exectime_node *exectime_graph_node(const exectime_graph *graph, size_t number);

#ifdef __cplusplus
}
#endif

#endif
