/* How much an ONNX op computes and moves. */
#ifndef XT_ONNX_WORK_H
#define XT_ONNX_WORK_H

#include "importers/onnx/node.h"

/* Sets the work and the bytes of an op, where its name and tensors tell them, and marks it as
 * quantized if it computes in integers on a float input. `node` may be NULL. */
void xt_onnx_count(const xt_onnx_node *node, exectime_op *op);

#endif
