#include "libprofiler/model/op.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/names.h"

#include <stdlib.h>
#include <string.h>

typedef struct element_type {
    const char *name;
    unsigned bits;
    bool quantized;
} element_type;

/* Wider integers hold indices and sums, not quantized activations. */
static const element_type element_types[] = {
    {"float", 32, false},
    {"int8", 8, true},
    {"uint8", 8, true},
    {"float16", 16, false},
    {"bfloat16", 16, false},
    {"int64", 64, false},
    {"int32", 32, false},
    {"bool", 8, false},
    {"double", 64, false},
    {"int16", 16, true},
    {"uint16", 16, true},
    {"uint32", 32, false},
    {"uint64", 64, false},
    {"int4", 4, true},
    {"uint4", 4, true},
    {"int2", 2, true},
    {"uint2", 2, true},
    {"complex64", 64, false},
    {"complex128", 128, false},
    {"float8e4m3fn", 8, false},
    {"float8e4m3fnuz", 8, false},
    {"float8e5m2fnuz", 8, false},
    {"float8e5m2", 8, false},
    {"float8e8m0", 8, false},
    {"float6e2m3", 6, false},
    {"float6e3m2", 6, false},
    {"float4e2m1", 4, false},
    {"string", 0, false},
    {"unknown", 0, false},
    /* A recorded kernel's work sizes. */
    {"global", 0, false},
    {"local", 0, false},
};

static const element_type foreign_type = {"", 0, false};

static const element_type *find_type(const char *name)
{
    for (size_t i = 0; name && i < XT_LENGTH(element_types); i++)
        if (strcmp(name, element_types[i].name) == 0)
            return &element_types[i];
    return &foreign_type;
}

unsigned xt_type_bits(const char *type)
{
    return find_type(type)->bits;
}

bool xt_type_is_quantized(const char *type)
{
    return find_type(type)->quantized;
}

uint64_t xt_tensor_elements(const exectime_tensor *tensor)
{
    uint64_t elements = tensor->type != NULL;
    for (size_t i = 0; tensor->type && i < tensor->rank; i++)
        elements = xt_multiply_count(elements, (uint64_t)tensor->dims[i]);
    return elements;
}

uint64_t xt_tensor_bytes(const exectime_tensor *tensor)
{
    uint64_t elements = xt_tensor_elements(tensor);
    unsigned bits = xt_type_bits(tensor->type);
    return xt_add_count(xt_multiply_count(elements / 8, bits), (elements % 8 * bits + 7) / 8);
}

static exectime_status *check_tensor(const exectime_tensor *tensor)
{
    if (!tensor->type)
        return NULL;
    size_t length = xt_type_name_length(tensor->type);
    if (!length || length > XT_MAX_TYPE_BYTES || tensor->type[length])
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a type is 1 to %d letters, digits and '_'",
                        XT_MAX_TYPE_BYTES);
    if (tensor->rank > XT_MAX_RANK)
        return xt_error(EXECTIME_ERROR_LIMIT, "its rank of %zu is past the limit of %d",
                        tensor->rank, XT_MAX_RANK);
    if (tensor->rank && !tensor->dims)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "it has a rank and no dimensions");
    for (size_t i = 0; i < tensor->rank; i++)
        if (tensor->dims[i] < 0)
            return xt_error(EXECTIME_ERROR_ARGUMENT, "dimension %zu is negative", i);
    return NULL;
}

static exectime_status *check_tensors(const exectime_op *op)
{
    if ((op->input_count && !op->inputs) || (op->output_count && !op->outputs))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "it has a count of tensors and no array");
    for (size_t i = 0; i < op->input_count; i++)
        XT_TRY(xt_error_within(check_tensor(&op->inputs[i]), "input %zu", i));
    for (size_t i = 0; i < op->output_count; i++)
        XT_TRY(xt_error_within(check_tensor(&op->outputs[i]), "output %zu", i));
    return op->variant ? xt_text_check(op->variant, XT_MAX_NAME_BYTES, "its variant") : NULL;
}

static exectime_status *derive_size(exectime_op *op)
{
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        uint64_t bytes = xt_tensor_bytes(tensor);
        if (!bytes && xt_tensor_elements(tensor) && find_type(tensor->type) == &foreign_type)
            return xt_error(
                EXECTIME_ERROR_ARGUMENT,
                "op %.*s: the width of type %s is unknown: set the op's size, or use ONNX's "
                "name for the type (float, float16, int8 and so on)",
                XT_MAX_NAME_BYTES, op->name, tensor->type);
        op->size = xt_add_count(op->size, bytes);
    }
    if (op->input_count && xt_type_is_quantized(op->inputs[0].type))
        op->quantized = true;
    return NULL;
}

exectime_status *xt_op_read_in_full(const exectime_op *given, exectime_op *op)
{
    XT_TRY(xt_sized_read(op, sizeof *op, given, "exectime_op"));
    if (!op->name)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the op has no name");
    if (!xt_op_has_shape(op))
        return NULL;
    XT_TRY(xt_error_within(check_tensors(op), "op %.*s", XT_MAX_NAME_BYTES, op->name));
    return op->size ? NULL : derive_size(op);
}

static size_t text_bytes(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *place_text(char **room, const char *text)
{
    if (!text)
        return NULL;
    char *copy = *room;
    *room = stpcpy(copy, text) + 1;
    return copy;
}

exectime_op *xt_op_copy(const exectime_op *op)
{
    size_t tensor_count = op->input_count + op->output_count;
    size_t dim_count = 0;
    size_t text_size = text_bytes(op->name) + text_bytes(op->variant) + text_bytes(op->label);
    for (size_t i = 0; i < tensor_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        dim_count += tensor->type ? tensor->rank : 0;
        text_size += text_bytes(tensor->type);
    }
    exectime_op *copy = malloc(sizeof *copy + tensor_count * sizeof(exectime_tensor) +
                               dim_count * sizeof(int64_t) + text_size);
    if (!copy)
        return NULL;
    exectime_tensor *tensors = (exectime_tensor *)(copy + 1);
    int64_t *dims = (int64_t *)(tensors + tensor_count);
    char *texts = (char *)(dims + dim_count);
    *copy = *op;
    copy->name = place_text(&texts, op->name);
    copy->variant = place_text(&texts, op->variant);
    copy->label = place_text(&texts, op->label);
    copy->inputs = tensors;
    copy->outputs = tensors + op->input_count;
    for (size_t i = 0; i < tensor_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        size_t rank = tensor->type ? tensor->rank : 0;
        tensors[i] = (exectime_tensor){place_text(&texts, tensor->type), dims, rank};
        for (size_t axis = 0; axis < rank; axis++)
            *dims++ = tensor->dims[axis];
    }
    return copy;
}
