/* The work of other runtimes' ops, from the ONNX op that does the same. */
#ifndef XT_ONNX_COUNTERPARTS_H
#define XT_ONNX_COUNTERPARTS_H

#include <exectime/op.h>

/* The name of the ONNX op that has the work and bytes of this op of LiteRT or OpenVINO, given the
 * same tensors. "" for one that has no such op, and NULL for any other name. */
const char *xt_onnx_counterpart(const char *name);

/* The multiply-adds of their convolutions and dense layers, whose weights are not laid out as in
 * ONNX. 0 for any other op. */
uint64_t xt_weighted_work(const exectime_op *op);

/* Sets the work and bytes of an op of any of these runtimes, from its name, tensors and variant. */
void xt_op_find_work(exectime_op *op);

#endif
