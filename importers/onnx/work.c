/* Work is multiply-adds for the ops that are made of them, and elements for those that make a pass
 * over a tensor. For any other op it is not known. */
#include "importers/onnx/work.h"

#include "libprofiler/base/saturate.h"
#include "libprofiler/model/names.h"
#include "libprofiler/model/op.h"
#include "store/estimate/shape_features.h"

#include <limits.h>
#include <string.h>

/* Their forms that begin with "QLinear" count too. */
static const char one_pass[] =
    " Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh BatchNormalization Bernoulli"
    " BiasAdd BiasGelu BiasSoftmax BiasSplitGelu BitShift BitwiseAnd BitwiseNot BitwiseOr "
    "BitwiseXor"
    " Cast CastLike Ceil Celu Clip Concat ConstantOfShape Cos Cosh CumSum DepthToSpace"
    " DequantizeLinear Div DynamicQuantizeLinear Elu Equal Erf Exp Expand EyeLike FastGelu Floor "
    "Gelu"
    " GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GroupNorm"
    " GroupNormalization HardSigmoid HardSwish Hardmax InstanceNormalization IsInf IsNaN"
    " LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization Max Mean"
    " MeanVarianceNormalization Min Mish Mod Mul Neg NonZero Not OneHot Or PRelu Pad Pow"
    " QuantizeLinear QuickGelu RMSNormalization RandomNormal RandomNormalLike RandomUniform"
    " RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax"
    " ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu ReorderInput ReorderOutput"
    " Resize ReverseSequence Round ScatterElements ScatterND Selu Shrink Sigmoid Sign"
    " SimplifiedLayerNormalization Sin Sinh SkipGroupNorm SkipLayerNormalization"
    " SkipSimplifiedLayerNormalization Softmax Softplus Softsign SpaceToDepth Split Sqrt Sub Sum "
    "Swish"
    " Tan Tanh ThresholdedRelu Tile Transpose Trilu Upsample Where Xor ";
static const char lookups[] = " Gather GatherElements GatherND ";
/* These need not touch the data at all, or read a part of it that their tensors do not show. */
static const char unknown_bytes[] =
    " Dropout Flatten Identity Reshape Shape Size Squeeze Unsqueeze If Loop Scan SequenceMap"
    " BeamSearch GreedySearch Sampling WhisperBeamSearch EmbedLayerNormalization"
    " QEmbedLayerNormalization GatherBlockQuantized RotaryEmbedding MoE QMoE GridSample RoiAlign ";
static const char quantized_inside[] =
    " DynamicQuantizeMatMul DynamicQuantizeLSTM MatMulNBits MatMulBnb4 MatMulFpQ4 QMoE ";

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
    const exectime_tensor *result = &op->outputs[0];
    if (strstr(op->name, "Gemm"))
        return xt_multiply_count(xt_tensor_elements(left), extent(result, -1));
    if (xt_onnx_integer(node, "transBatchA") && xt_onnx_integer(node, "transA"))
        return for_each_result(op, extent(left, 0));
    /* A profile does not say whether it is transposed, but the rows of the result do. */
    bool transposed = node ? xt_onnx_integer(node, "transA")
                           : strstr(op->name, "Fused") && extent(left, -2) != extent(result, -2) &&
                                 extent(left, -1) == extent(result, -2);
    return for_each_result(op, extent(left, transposed ? -2 : -1));
}

static uint64_t pooling(const xt_onnx_node *node, const exectime_op *op)
{
    const xt_onnx_attribute *kernel = xt_onnx_find_attribute(node, "kernel_shape");
    uint64_t window = kernel != NULL;
    for (size_t i = 0; kernel && i < kernel->int_count; i++)
        window = xt_multiply_count(window, kernel->ints[i] > 0 ? (uint64_t)kernel->ints[i] : 0);
    return for_each_result(op, window);
}

/* In each direction, every step of every sequence takes its input and its state through each gate.
 * The results show the sizes, also where the weights were prepacked. */
static uint64_t recurrence(const xt_onnx_node *node, const exectime_op *op)
{
    const exectime_tensor *result = op->outputs;
    while (!result->type && result + 1 < op->outputs + op->output_count)
        result++;
    if (!result->type || result->rank < 3 || op->inputs[0].rank != 3)
        return 0;
    uint64_t gates = strstr(op->name, "LSTM") ? 4 : strstr(op->name, "GRU") ? 3 : 1;
    uint64_t directions = extent(result, xt_onnx_integer(node, "layout") ? -2 : -3);
    uint64_t width = extent(op->inputs, -1);
    uint64_t hidden = extent(result, -1);
    uint64_t weights =
        xt_multiply_count(xt_multiply_count(gates, hidden), xt_add_count(width, hidden));
    return xt_multiply_count(xt_multiply_count(elements_per(op->inputs, width), directions),
                             weights);
}

/* Scores and their weighted sum; and the projection, where the second input is its matrix. */
static uint64_t attention(const xt_onnx_node *node, const exectime_op *op)
{
    (void)node;
    const exectime_tensor *query = &op->inputs[0];
    const exectime_tensor *second = &op->inputs[op->input_count > 1];
    /* ONNX Runtime's own Attention, whose matrix was prepacked. */
    if ((second == query || second->rank < 2) &&
        xt_onnx_is_among(op->name, " Attention QAttention "))
        return 0;
    uint64_t length = extent(second->rank > 2 ? second : query, -2);
    for (size_t i = 1; i < op->output_count; i++)
        if (op->outputs[i].rank >= 4 && extent(&op->outputs[i], -2) > length)
            length = extent(&op->outputs[i], -2);
    bool projects = second->rank == 2 && xt_onnx_is_among(op->name, " Attention QAttention ");
    uint64_t projection = projects ? xt_tensor_elements(second) : 0;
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

/* A part of a name covers the fused and quantized forms that runtimes add. */
static work_rule *find_rule(const char *name)
{
    if (strstr(name, "Conv"))
        return convolution;
    if (strstr(name, "Gemm") || strstr(name, "MatMul"))
        return matrix_product;
    if (strstr(name, "Pool"))
        return pooling;
    if (xt_onnx_is_among(name, " LSTM DynamicQuantizeLSTM GRU RNN "))
        return recurrence;
    if (xt_onnx_is_among(name, " Attention QAttention MultiHeadAttention GroupQueryAttention "))
        return attention;
    if (xt_onnx_is_among(name, lookups) ||
        xt_onnx_is_among(name, " Slice GatherBlockQuantized EmbedLayerNormalization "
                               "QEmbedLayerNormalization RotaryEmbedding "))
        return selection;
    return strcmp(name, "Einsum") == 0 ? einsum : NULL;
}

/* A profile without its model leaves prepacked weights out. */
static bool lacks_weights(const xt_onnx_node *node, const exectime_op *op, work_rule *rule)
{
    if (node || (rule != convolution && rule != matrix_product && rule != recurrence))
        return false;
    for (size_t i = 1; i < op->input_count; i++)
        if (op->inputs[i].rank >= (rule == recurrence ? 3 : 2))
            return false;
    return true;
}

/* 0 where they are the op's size. */
static uint64_t count_bytes(const xt_onnx_node *node, const exectime_op *op, work_rule *rule)
{
    if (xt_onnx_is_among(op->name, unknown_bytes) || lacks_weights(node, op, rule))
        return EXECTIME_UNKNOWN_BYTES;
    if (rule != selection)
        return 0;
    /* It reads and writes its result, and reads the indices, which some runtimes put first. */
    uint64_t bytes = xt_multiply_count(xt_tensor_bytes(op->outputs), 2);
    if (xt_onnx_is_among(op->name, lookups) && op->input_count > 1) {
        const char *type = op->inputs[1].type;
        bool second = type && xt_onnx_is_among(type, " int32 int64 ");
        bytes = xt_add_count(bytes, xt_tensor_bytes(&op->inputs[second]));
    }
    return bytes && bytes < EXECTIME_UNKNOWN_BYTES ? bytes : EXECTIME_UNKNOWN_BYTES;
}

void xt_onnx_count(const xt_onnx_node *node, exectime_op *op)
{
    const char *plain = op->name + (strncmp(op->name, "QLinear", 7) == 0 ? 7 : 0);
    bool is_one_pass = xt_onnx_is_among(plain, one_pass);
    work_rule *rule =
        op->input_count && op->output_count && !is_one_pass ? find_rule(op->name) : NULL;
    op->work = rule ? rule(node, op) : is_one_pass ? xt_largest_tensor_elements(op) : 0;
    op->bytes = count_bytes(node, op, rule);
    op->quantized |= xt_onnx_is_among(op->name, quantized_inside);
}
