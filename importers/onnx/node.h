/* An ONNX node and the values that it names, with no protobuf type in sight. */
#ifndef XT_ONNX_NODE_H
#define XT_ONNX_NODE_H

#include <exectime/op.h>

typedef struct xt_onnx_value {
    const char *name;
    /* Its type is NULL unless the value is a tensor with a whole shape. */
    exectime_tensor tensor;
    size_t number; /* its place among the model's values */
    bool known;    /* a tensor with a whole shape, or no tensor at all (a sequence, a map) */
    bool weight;   /* an initializer, or the result of a Constant */
    bool input;    /* of its graph; for a weight, one that a caller may override */
    bool optional; /* of an optional type, so perhaps a tensor when it runs */
    bool output;   /* a result of its graph */
    bool read;     /* by some node */
    bool nested;   /* belongs to a subgraph */
} xt_onnx_value;

/* An attribute of integers or of text. Other kinds are left out. */
typedef struct xt_onnx_attribute {
    const char *name;
    const int64_t *ints;
    size_t int_count;
    const char *text; /* NULL for integers; a list is joined with commas */
} xt_onnx_attribute;

typedef struct xt_onnx_node {
    const char *name;  /* "" if it has none */
    const char *label; /* its name, or else "<op>_<place in its graph>" */
    /* Its label, unless its doc string is "exectime.layer=NAME": in an optimized model, that names
     * the original's node. */
    const char *layer;
    const char *op_type;
    int64_t opset;                /* the model's version of ONNX's own ops; 0 if it states none */
    const char *domain;           /* "" for ONNX's own */
    const xt_onnx_value **inputs; /* NULL for an optional one that is absent */
    size_t input_count;
    const xt_onnx_value **outputs; /* likewise */
    size_t output_count;
    const xt_onnx_attribute *attributes; /* sorted by name */
    size_t attribute_count;
    /* For a node of the main graph: what its subgraphs read from there, perhaps with repeats. */
    const xt_onnx_value **captures;
    size_t capture_count;
    uint64_t nested_weight_bytes; /* likewise: the weights that its subgraphs hold themselves */
    const struct xt_onnx_node *parent; /* the node whose subgraph it is in, or NULL */
} xt_onnx_node;

/* A value whose shape is no part of a key: an absent one, or an unused result with no shape. */
static inline bool xt_onnx_is_left_out(const xt_onnx_value *value)
{
    return !value || (!value->known && !value->read && !value->output);
}

/* For lists of words, each with a space on both sides. */
bool xt_onnx_is_among(const char *word, const char *words);

/* NULL if there is no such attribute, or no node. */
const xt_onnx_attribute *xt_onnx_find_attribute(const xt_onnx_node *node, const char *name);

/* An attribute of one integer; 0 if absent. */
int64_t xt_onnx_integer(const xt_onnx_node *node, const char *name);

/* A convolution's filters; NULL for another op, or where a profile has left them out. */
const exectime_tensor *xt_onnx_filters(const exectime_op *op);

#endif
