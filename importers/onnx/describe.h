/* What an ONNX op is called in a store, so that profiles and graphs arrive at the same key. */
#ifndef XT_ONNX_DESCRIBE_H
#define XT_ONNX_DESCRIBE_H

#include "importers/onnx/model.h"
#include "libprofiler/model/names.h"

typedef struct xt_onnx_variant {
    char text[XT_MAX_NAME_BYTES + 1];
} xt_onnx_variant;

/* Sets the variant (written to `variant`) and the work of an op whose tensors are set. With a node
 * it also sets the name and label; with NULL the op's name must be set. Absent inputs may be left
 * out or have a NULL type. Works without the onnx feature. */
void xt_onnx_describe(const xt_onnx_node *node, exectime_op *op, xt_onnx_variant *variant);

/* The parts of that. */
void xt_onnx_write_variant(const xt_onnx_node *node, const exectime_op *op,
                           xt_onnx_variant *variant);
uint64_t xt_onnx_work(const xt_onnx_node *node, const exectime_op *op);

/* The value that a variant leaves out for an op's attribute: its default in the newest opset, as a
 * list of its spellings. NULL where that is 0, or is not known. */
const char *xt_onnx_defaults(const char *op, const char *attribute);

/* An attribute that the node leaves out, where its opset has another default than the newest. */
const xt_onnx_attribute *xt_onnx_older_default(const xt_onnx_node *node);

/* The error for a value that has no shape. */
exectime_status *xt_onnx_missing_shape(const xt_onnx_model *model, const xt_onnx_value *value);

/* For lists of words, each with a space on both sides. */
bool xt_onnx_is_among(const char *word, const char *words);

/* NULL if there is no such attribute, or no node. */
const xt_onnx_attribute *xt_onnx_find_attribute(const xt_onnx_node *node, const char *name);

/* An attribute of one integer; 0 if absent. */
int64_t xt_onnx_integer(const xt_onnx_node *node, const char *name);

/* A convolution's filters; NULL for another op, or where a profile has left them out. */
const exectime_tensor *xt_onnx_filters(const exectime_op *op);

#endif
