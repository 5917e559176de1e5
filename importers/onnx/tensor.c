#include "importers/onnx/tensor.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/op.h"

/* By TensorProto.DataType, which the installed schema may know only the start of. */
static const char *const type_names[] = {
    NULL,
    "float",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "int64",
    "string",
    "bool",
    "float16",
    "double",
    "uint32",
    "uint64",
    "complex64",
    "complex128",
    "bfloat16",
    "float8e4m3fn",
    "float8e4m3fnuz",
    "float8e5m2",
    "float8e5m2fnuz",
    "uint4",
    "int4",
    "float4e2m1",
    "float8e8m0",
    "uint2",
    "int2",
    "float6e2m3",
    "float6e3m2",
};

static exectime_status *set_shape(xt_onnx_value *value, int32_t type, const int64_t *dims,
                                  size_t rank)
{
    if (rank > XT_MAX_RANK)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "tensor \"%.200s\": its rank of %zu is past the limit of %d", value->name,
                        rank, XT_MAX_RANK);
    for (size_t axis = 0; axis < rank; axis++)
        if (dims[axis] < 0)
            return NULL;
    if (type <= 0 || value->known)
        return NULL;
    const char *name = (size_t)type < XT_LENGTH(type_names) ? type_names[type] : "unknown";
    value->tensor = (exectime_tensor){name, dims, rank};
    value->known = true;
    return NULL;
}

exectime_status *xt_onnx_shape_from_tensor(xt_onnx_value *value, const Onnx__TensorProto *tensor)
{
    return set_shape(value, tensor->data_type, tensor->dims, tensor->n_dims);
}

exectime_status *xt_onnx_shape_from_sparse(xt_onnx_value *value,
                                           const Onnx__SparseTensorProto *sparse)
{
    return set_shape(value, sparse->values ? sparse->values->data_type : 0, sparse->dims,
                     sparse->n_dims);
}

size_t xt_onnx_type_rank(const Onnx__TypeProto *type)
{
    const Onnx__TensorShapeProto *shape = xt_onnx_declared_shape(type);
    return shape ? shape->n_dim : 0;
}

exectime_status *xt_onnx_shape_from_type(xt_onnx_value *value, const Onnx__TypeProto *type,
                                         const xt_onnx_dims *set, int64_t *dims)
{
    if (type && type->value_case != ONNX__TYPE_PROTO__VALUE__NOT_SET &&
        type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        value->known = true;
    value->optional |= type && type->value_case == ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE;
    const Onnx__TensorShapeProto *shape = xt_onnx_declared_shape(type);
    if (!type || !shape || value->known)
        return NULL;
    for (size_t axis = 0; axis < shape->n_dim; axis++) {
        const Onnx__TensorShapeProto__Dimension *dim = shape->dim[axis];
        dims[axis] = xt_onnx_dims_extent(set, value->name, axis, dim);
    }
    return set_shape(value, type->tensor_type->elem_type, dims, shape->n_dim);
}

exectime_status *xt_onnx_shape_from_constant(xt_onnx_value *value,
                                             const Onnx__AttributeProto *attribute, int64_t *dims)
{
    static const struct {
        const char *name;
        int32_t type;
        size_t rank;
    } literals[] = {
        {"value_float", ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, 0},
        {"value_floats", ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, 1},
        {"value_int", ONNX__TENSOR_PROTO__DATA_TYPE__INT64, 0},
        {"value_ints", ONNX__TENSOR_PROTO__DATA_TYPE__INT64, 1},
        {"value_string", ONNX__TENSOR_PROTO__DATA_TYPE__STRING, 0},
        {"value_strings", ONNX__TENSOR_PROTO__DATA_TYPE__STRING, 1},
    };
    if (attribute->t)
        return xt_onnx_shape_from_tensor(value, attribute->t);
    if (attribute->sparse_tensor)
        return xt_onnx_shape_from_sparse(value, attribute->sparse_tensor);
    dims[0] = (int64_t)(attribute->n_floats + attribute->n_ints + attribute->n_strings);
    for (size_t i = 0; attribute->name && i < XT_LENGTH(literals); i++)
        if (strcmp(attribute->name, literals[i].name) == 0)
            return set_shape(value, literals[i].type, dims, literals[i].rank);
    return NULL;
}
