/* Multiply-adds for the ops that are made of them, and elements touched for the rest. Ops are known
 * by a part of their name, which covers the fused and quantized forms that runtimes add. */
#include "importers/onnx/describe.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"
#include "store/estimate/shape_features.h"

#include <limits.h>

/* 0 where the op is not of the form that the rule knows. The op has an input and an output. */
typedef uint64_t work_rule(const xt_onnx_node *node, const exectime_op *op);

/* A negative axis counts from the end. 1 where there is no such axis. */
static uint64_t extent(const exectime_tensor *tensor, int axis)
{
    size_t place = axis < 0 ? tensor->rank - (size_t)-axis : (size_t)axis;
    return tensor->type && place < tensor->rank ? (uint64_t)tensor->dims[place] : 1;
}

static uint64_t elements_per(const exectime_tensor *tensor, uint64_t parts)
{
    return parts ? xt_tensor_elements(tensor) / parts : 0;
}

static uint64_t for_each_result(const exectime_op *op, uint64_t steps)
{
    return xt_multiply_count(xt_tensor_elements(&op->outputs[0]), steps);
}

static uint64_t convolution(const xt_onnx_node *node, const exectime_op *op)
{
    (void)node;
    const exectime_tensor *filters = xt_onnx_filters(op);
    if (!filters)
        return 0;
    const exectime_tensor *swept = strstr(op->name, "Transpose") ? op->inputs : op->outputs;
    return xt_multiply_count(xt_tensor_elements(swept), elements_per(filters, extent(filters, 0)));
}

/* From the first input and the result alone, since profiles leave prepacked weights out. */
static uint64_t matrix_product(const xt_onnx_node *node, const exectime_op *op)
{
    const exectime_tensor *left = &op->inputs[0];
    if (strstr(op->name, "Gemm"))
        return for_each_result(op, elements_per(left, extent(&op->outputs[0], 0)));
    return for_each_result(op, extent(left, xt_onnx_integer(node, "transA") ? -2 : -1));
}

static uint64_t pooling(const xt_onnx_node *node, const exectime_op *op)
{
    const xt_onnx_attribute *kernel = xt_onnx_find_attribute(node, "kernel_shape");
    uint64_t window = kernel != NULL;
    for (size_t i = 0; kernel && i < kernel->int_count; i++)
        window = xt_multiply_count(window, kernel->ints[i] > 0 ? (uint64_t)kernel->ints[i] : 0);
    return for_each_result(op, window);
}

/* Every step of every sequence passes through both weight matrices. */
static uint64_t recurrence(const xt_onnx_node *node, const exectime_op *op)
{
    (void)node;
    if (op->input_count < 3 || op->inputs[1].rank != 3)
        return 0;
    uint64_t weights =
        xt_add_count(xt_tensor_elements(&op->inputs[1]), xt_tensor_elements(&op->inputs[2]));
    return xt_multiply_count(elements_per(op->inputs, extent(op->inputs, -1)), weights);
}

/* Scores and their weighted sum; and the projection, where the second input is its matrix. */
static uint64_t attention(const xt_onnx_node *node, const exectime_op *op)
{
    (void)node;
    const exectime_tensor *query = &op->inputs[0];
    const exectime_tensor *second = &op->inputs[op->input_count > 1];
    uint64_t length = extent(second->rank > 2 ? second : query, -2);
    for (size_t i = 1; i < op->output_count; i++)
        if (op->outputs[i].rank >= 4 && extent(&op->outputs[i], -2) > length)
            length = extent(&op->outputs[i], -2);
    uint64_t projection = second->rank == 2 ? xt_tensor_elements(second) : 0;
    return xt_add_count(for_each_result(op, xt_multiply_count(length, 2)),
                        xt_multiply_count(elements_per(query, extent(query, -1)), projection));
}

/* With no "->" in an equation, an index is summed away if it occurs more than once. */
static bool is_summed(const char *equation, const char *arrow, char index)
{
    return *arrow ? !strchr(arrow, index) : strchr(equation, index) != strrchr(equation, index);
}

/* The results times the extent of each index that is summed away. */
static uint64_t einsum(const xt_onnx_node *node, const exectime_op *op)
{
    const xt_onnx_attribute *equation = xt_onnx_find_attribute(node, "equation");
    if (!equation || !equation->text || strlen(equation->text) > XT_MAX_NAME_BYTES)
        return 0;
    const char *arrow = equation->text + strcspn(equation->text, "-");
    bool counted[UCHAR_MAX + 1] = {false};
    uint64_t steps = 1;
    size_t input = 0;
    int axis = 0;
    for (const char *at = equation->text; at < arrow && input < op->input_count; at++) {
        if (*at == ',') {
            input++;
            axis = 0;
        } else if (*at == '.') {
            axis = 0;
            for (const char *rest = at; rest < arrow && *rest != ','; rest++)
                axis -= *rest != '.' && *rest != ' ';
        } else if (*at != ' ') {
            if (!counted[(unsigned char)*at] && is_summed(equation->text, arrow, *at))
                steps = xt_multiply_count(steps, extent(&op->inputs[input], axis));
            counted[(unsigned char)*at] = true;
            axis++;
        }
    }
    return for_each_result(op, steps);
}

/* These read only a part of what may be a huge input, such as a table of embeddings. */
static uint64_t selection(const xt_onnx_node *node, const exectime_op *op)
{
    (void)node;
    return for_each_result(op, 1);
}

static const struct {
    const char *name_part;
    work_rule *rule;
} rules[] = {
    {"Conv", convolution}, {"Gemm", matrix_product}, {"MatMul", matrix_product},
    {"Pool", pooling},     {"LSTM", recurrence},     {"GRU", recurrence},
    {"RNN", recurrence},   {"Attention", attention}, {"Einsum", einsum},
    {"Gather", selection}, {"Slice", selection},     {"Embed", selection},
    {"Shape", selection},  {"Size", selection},
};

uint64_t xt_onnx_work(const xt_onnx_node *node, const exectime_op *op)
{
    uint64_t work = 0;
    for (size_t i = 0; !work && op->input_count && op->output_count && i < XT_LENGTH(rules); i++)
        if (strstr(op->name, rules[i].name_part))
            work = rules[i].rule(node, op);
    return work ? work : xt_largest_tensor_elements(op);
}
