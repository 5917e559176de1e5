/* Whether a node of a model can be the one that ran in an event, and with which tensors. */
#ifndef XT_ORT_FIT_H
#define XT_ORT_FIT_H

#include "importers/onnx/node.h"
#include "importers/onnxruntime/event.h"

/* If so, `tensors` holds one for each of the node's inputs and then its outputs: the model's where
 * it has a shape, else the event's, else none. If `lenient`, the event also outranks the shapes
 * that a run need not keep to: all but those of the main graph's inputs and of constants. */
bool xt_ort_fit(const xt_onnx_node *node, const xt_ort_node *ran, bool lenient,
                exectime_tensor *tensors);

/* Whether the model gives every shape that is part of the node's key. */
bool xt_ort_has_all_shapes(const xt_onnx_node *node);

#endif
