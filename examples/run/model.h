/* An ONNX model, ready to run: exectime's graph of it, each node's kernels, and the values. */
#ifndef RUN_MODEL_H
#define RUN_MODEL_H

#include "device.h"

#include <exectime/graph.h>

/* Keeps every index in a kernel within an int. */
#define MAX_ELEMENTS (1 << 30)
#define NO_VALUE SIZE_MAX

struct value {
    size_t size;
    const exectime_tensor *tensor; /* NULL if no node uses it */
    bool weight;
    void *data; /* of an input or a weight, unless kernels compute that weight */
};

struct node {
    const exectime_op *op;
    size_t output;
    struct kernel *kernels;
    size_t kernel_count;
};

/* Nodes and values have the graph's numbers. One more value, the last, is scratch space. */
struct model {
    exectime_graph *graph;
    struct node *nodes;
    size_t node_count;
    struct value *values;
    size_t value_count;
    size_t *outputs;
    size_t output_count;
    size_t random_weights; /* how many were absent */
};

/* Inputs are read from input_0.pb and so on in `input_folder`, or are random if it is NULL. Free
 * the model after a failure too. */
exectime_status *model_load(const char *path, const char *input_folder, struct model *model);
void model_free(struct model *model);

#endif
