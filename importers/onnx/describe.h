/* What an ONNX op is called in a store, so that profiles and graphs arrive at the same key. */
#ifndef XT_ONNX_DESCRIBE_H
#define XT_ONNX_DESCRIBE_H

#include "importers/onnx/node.h"
#include "libprofiler/model/names.h"

typedef struct xt_onnx_variant {
    char text[XT_MAX_NAME_BYTES + 1];
} xt_onnx_variant;

/* Sets the variant (written to `variant`), and what xt_onnx_count does, for an op whose tensors are
 * set. With a node it also sets the name and label; with NULL the op's name must be set. Absent
 * inputs may be left out or have a NULL type. Works without the onnx feature. */
void xt_onnx_describe(const xt_onnx_node *node, exectime_op *op, xt_onnx_variant *variant);

#endif
