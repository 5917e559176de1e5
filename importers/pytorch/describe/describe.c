/* A variant is words with spaces between them: the kind of kernel that such a call gets, each
 * attribute that may change the cost, and the layout of each input that is not contiguous. */
#include "importers/pytorch/describe/call.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <stdio.h>
#include <stdlib.h>

/* A trace gives no element type for a list's members, so they are sized as PyTorch's default. */
#define LIST_MEMBER_BYTES 4
/* About what a view or an allocation touches. */
#define TENSOR_HEADER_BYTES 64
/* Keeps the key's text within its limit at any rank. */
#define MAX_TENSORS 90

static const struct {
    const char *traced;
    const char *type;
} types[] = {
    {"float", "float"},
    {"c10::Half", "float16"},
    {"c10::BFloat16", "bfloat16"},
    {"long int", "int64"},
    {"long", "int64"},
    {"long long", "int64"},
    {"__int64", "int64"},
    {"int", "int32"},
    {"bool", "bool"},
    {"double", "double"},
    {"TensorList", "unknown"},
    {"short int", "int16"},
    {"short", "int16"},
    {"signed char", "int8"},
    {"unsigned char", "uint8"},
    {"short unsigned int", "uint16"},
    {"unsigned short", "uint16"},
    {"unsigned int", "uint32"},
    {"long unsigned int", "uint64"},
    {"unsigned long", "uint64"},
    {"c10::qint8", "int8"},
    {"c10::quint8", "uint8"},
    {"c10::qint32", "int32"},
    {"c10::quint4x2", "uint4"},
    {"c10::complex<float>", "complex64"},
    {"c10::complex<double>", "complex128"},
    {"c10::Float8_e4m3fn", "float8e4m3fn"},
    {"c10::Float8_e4m3fnuz", "float8e4m3fnuz"},
    {"c10::Float8_e5m2", "float8e5m2"},
    {"c10::Float8_e5m2fnuz", "float8e5m2fnuz"},
    {"c10::Float8_e8m0fnu", "float8e8m0"},
};

static const char *type_named(const char *traced)
{
    for (size_t i = 0; traced && i < XT_LENGTH(types); i++)
        if (strcmp(traced, types[i].traced) == 0)
            return types[i].type;
    return NULL;
}

/* NULL for an argument that is no tensor. */
static const char *element_type(const exectime_pytorch_input *input)
{
    if (!input->type || input->rank > XT_MAX_RANK || (input->rank && !input->dims))
        return NULL;
    for (size_t axis = 0; axis < input->rank; axis++)
        if (input->dims[axis] < 0)
            return NULL;
    /* An empty list, or one too long to show, looks like a member of rank 0. */
    if (strcmp(input->type, "TensorList") == 0 && !input->rank)
        return NULL;
    const char *type = type_named(input->type);
    return type || !input->rank ? type : "unknown";
}

static void gather_tensors(xt_torch_call *call)
{
    size_t named = call->signature ? 1 : SIZE_MAX;
    for (const char *at = call->signature; at && (at = strchr(at, ' ')); at++)
        named++;
    for (size_t i = 0; i < call->argument_count && call->tensor_count < MAX_TENSORS; i++) {
        const exectime_pytorch_input *input = &call->arguments[i];
        const char *type = element_type(input);
        if (!type || input->position >= named)
            continue;
        const char *member_type = type_named(input->value);
        call->tensors[call->tensor_count++] =
            (xt_torch_tensor){{type, input->dims, input->rank},
                              input->strides,
                              input->position,
                              xt_type_bits(member_type ? member_type : type)};
    }
}

static void add_named_attributes(xt_torch_call *call)
{
    for (const char *at = call->signature; *at; at += strcspn(at, " "), at += *at == ' ') {
        int length = (int)strcspn(at, " =");
        if (at[length] != '=')
            continue;
        char name[32];
        snprintf(name, sizeof name, "%.*s", length, at);
        xt_torch_ints ints = xt_torch_ints_named(call, name);
        char *end;
        int64_t fallback = strtoll(at + length + 1, &end, 10);
        bool has_default = at[length + 1] != ' ' && end != at + length + 1;
        bool differs = false;
        for (size_t i = 0; i < ints.count; i++)
            differs |= !has_default || ints.at[i] != fallback;
        if (differs)
            xt_torch_add_ints(call, at, length, ints.at, ints.count);
    }
}

/* Of an op without a rule, every whole number may matter. Fractions are rates and scales. */
static void add_all_attributes(xt_torch_call *call)
{
    for (size_t i = 0; i < call->argument_count; i++) {
        xt_torch_ints ints = xt_torch_parse_ints(call->arguments[i].value);
        if (!ints.count || (ints.count == 1 && !ints.at[0]))
            continue;
        char name[32];
        int length = snprintf(name, sizeof name, "arg%zu", call->arguments[i].position);
        xt_torch_add_ints(call, name, length, ints.at, ints.count);
    }
}

static void add_layouts(xt_torch_call *call)
{
    for (size_t i = 0; i < call->tensor_count; i++) {
        const char *layout = xt_torch_layout(&call->tensors[i]);
        if (layout)
            xt_torch_add_word(call, " input%zu=%s", i, layout);
    }
}

static uint64_t bytes_moved(const xt_torch_call *call)
{
    if (!call->work || call->tensor_count == MAX_TENSORS)
        return EXECTIME_UNKNOWN_BYTES;
    if (call->bytes)
        return call->bytes;
    uint64_t bytes = 0;
    for (size_t i = 0; i < call->tensor_count; i++)
        bytes = xt_add_count(bytes, xt_torch_stored_bytes(&call->tensors[i]));
    for (size_t i = 0; i < call->output_count; i++) {
        /* An output that is made from a list has the type of its members. */
        const unsigned bits = xt_type_bits(call->outputs[i].type);
        const xt_torch_tensor output = {call->outputs[i],
                                        .bits = bits ? bits : call->tensors[0].bits};
        bytes = xt_add_count(bytes, xt_torch_stored_bytes(&output));
    }
    return bytes;
}

static void add_totals(exectime_op *op)
{
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        uint64_t elements = xt_tensor_elements(tensor);
        op->size = xt_add_count(op->size, xt_type_bits(tensor->type)
                                              ? xt_tensor_bytes(tensor)
                                              : xt_multiply_count(elements, LIST_MEMBER_BYTES));
    }
    op->quantized = op->input_count && xt_type_is_quantized(op->inputs[0].type);
}

exectime_status *exectime_pytorch_op_new(const char *name, const exectime_pytorch_input *inputs,
                                         size_t input_count, exectime_op **op)
{
    if (op)
        *op = NULL;
    if (!name || !op || (input_count && !inputs))
        return xt_null_argument(__func__);
    xt_torch_tensor tensors[MAX_TENSORS];
    xt_torch_call call = {.arguments = inputs, .argument_count = input_count, .tensors = tensors};
    xt_torch_rule *rule = xt_torch_find_rule(name, &call.signature);
    gather_tensors(&call);
    if (rule && call.tensor_count)
        rule(&call);
    if (call.signature)
        add_named_attributes(&call);
    else if (call.tensor_count)
        add_all_attributes(&call);
    add_layouts(&call);

    exectime_tensor shapes[MAX_TENSORS];
    for (size_t i = 0; i < call.tensor_count; i++)
        shapes[i] = tensors[i].shape;
    exectime_op described = EXECTIME_STRUCT(
        exectime_op, .name = name, .inputs = shapes, .input_count = call.tensor_count,
        .outputs = call.outputs, .output_count = call.output_count,
        .variant = call.variant[0] ? call.variant + 1 : NULL, .work = call.work,
        .bytes = bytes_moved(&call));
    add_totals(&described);
    /* A view costs the same whatever the size of its tensor. */
    if (call.tensor_count && xt_torch_is_bookkeeping(name)) {
        described.size = TENSOR_HEADER_BYTES;
        described.work = 0;
        described.bytes = EXECTIME_UNKNOWN_BYTES;
    }
    described.bytes = described.bytes == described.size ? 0 : described.bytes;
    *op = xt_op_copy(&described);
    return *op ? NULL : xt_no_memory();
}
