/* The places where ONNX states a value's type and dimensions. */
#ifndef XT_ONNX_TENSOR_H
#define XT_ONNX_TENSOR_H

#include "importers/onnx/dims.h"
#include "importers/onnx/node.h"

/* Each gives `value` its shape if the message has a whole one, and may point it into the message.
 * An error is for a rank past the limit. */
exectime_status *xt_onnx_shape_from_tensor(xt_onnx_value *value, const Onnx__TensorProto *tensor);
exectime_status *xt_onnx_shape_from_sparse(xt_onnx_value *value,
                                           const Onnx__SparseTensorProto *sparse);

/* `dims` is room that lives as long as the value: xt_onnx_type_rank() for a type, and one for the
 * attribute of a Constant. */
size_t xt_onnx_type_rank(const Onnx__TypeProto *type);
exectime_status *xt_onnx_shape_from_type(xt_onnx_value *value, const Onnx__TypeProto *type,
                                         const xt_onnx_dims *set, int64_t *dims);
exectime_status *xt_onnx_shape_from_constant(xt_onnx_value *value,
                                             const Onnx__AttributeProto *attribute, int64_t *dims);

#endif
