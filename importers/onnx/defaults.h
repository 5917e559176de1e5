/* The defaults of attributes, from ONNX's operator schemas and ONNX Runtime's. */
#ifndef XT_ONNX_DEFAULTS_H
#define XT_ONNX_DEFAULTS_H

#include "importers/onnx/node.h"

/* The value that a variant leaves out for an op's attribute: its default in the newest opset, as a
 * list of its spellings. NULL where that is 0, or is not known. */
const char *xt_onnx_defaults(const char *op, const char *attribute);

/* An attribute that the node leaves out, where its opset has another default than the newest. */
const xt_onnx_attribute *xt_onnx_older_default(const xt_onnx_node *node);

#endif
