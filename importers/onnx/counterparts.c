/* LiteRT's ops go by their builtin names, and OpenVINO's by their layerType. */
#include "importers/onnx/counterparts.h"

#include "importers/onnx/node.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"

static const struct {
    const char *onnx;
    const char *names;
} counterparts[] = {
    {"MatMul", " BATCH_MATMUL "},
    {"Attention", " ScaledDotProductAttention "},
    {"MaxPool", " MAX_POOL_2D AVERAGE_POOL_2D L2_POOL_2D Pooling "},
    {"Gather", " GATHER GATHER_ND EMBEDDING_LOOKUP "},
    {"Slice", " SLICE STRIDED_SLICE StridedSlice "},
    {"Shape", " SHAPE RANK ShapeOf "},
    {"Reshape", " RESHAPE SQUEEZE EXPAND_DIMS "},
    {"Softmax", " SOFTMAX LOG_SOFTMAX L2_NORMALIZATION MVN NormalizeL2 RMS "},
    {"ReduceSum", " MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL ARG_MAX"
                  " ARG_MIN CUMSUM Reduce "},
    {"Resize", " RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR Interpolate "},
    {"Transpose", " TRANSPOSE CONCATENATION PACK UNPACK SPLIT SPLIT_V PAD PADV2 MIRROR_PAD TILE"
                  " BROADCAST_TO REVERSE_V2 DEPTH_TO_SPACE SPACE_TO_DEPTH BATCH_TO_SPACE_ND"
                  " SPACE_TO_BATCH_ND Reorder Concatenation Broadcast ShuffleChannels "},
    {"Add",
     " ADD ADD_N SUB MUL DIV POW FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE PRELU"
     " EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL LOGICAL_AND LOGICAL_OR SELECT"
     " SELECT_V2 Eltwise "},
    {"Relu",
     " RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU ELU GELU HARD_SWISH LOGISTIC TANH ABS"
     " NEG SIGN EXP LOG SIN COS SQRT RSQRT SQUARE CEIL FLOOR ROUND LOGICAL_NOT CAST QUANTIZE"
     " DEQUANTIZE Math Convert FakeQuantize "},
    {"", " Subgraph RNNCell RNNSeq CONV_2D DEPTHWISE_CONV_2D CONV_3D FULLY_CONNECTED FullyConnected"
         " Convolution TRANSPOSE_CONV CONV_3D_TRANSPOSE Convolution2DTransposeBias Deconvolution "},
};

/* Each value of one tensor meets all the weights of its channel. */
#define RESULT (-1)
#define LAST (-1)
static const struct {
    const char *names;
    int swept; /* which input that tensor is */
    int channel_axis;
} weighted[] = {
    {" CONV_2D DEPTHWISE_CONV_2D CONV_3D FULLY_CONNECTED FullyConnected ", RESULT, LAST},
    {" Convolution ", RESULT, 1},
    {" TRANSPOSE_CONV CONV_3D_TRANSPOSE ", 2, LAST},
    {" Convolution2DTransposeBias ", 0, LAST},
    {" Deconvolution ", 0, 1},
};

const char *xt_onnx_counterpart(const char *name)
{
    for (size_t i = 0; i < XT_LENGTH(counterparts); i++)
        if (xt_onnx_is_among(name, counterparts[i].names))
            return counterparts[i].onnx;
    return NULL;
}

uint64_t xt_weighted_work(const exectime_op *op)
{
    for (size_t i = 0; op->input_count > 1 && op->output_count && i < XT_LENGTH(weighted); i++) {
        int place = weighted[i].swept;
        if (!xt_onnx_is_among(op->name, weighted[i].names) || place >= (int)op->input_count)
            continue;
        const exectime_tensor *swept = place == RESULT ? op->outputs : &op->inputs[place];
        size_t axis = weighted[i].channel_axis == LAST ? swept->rank - 1 : 1;
        if (!swept->type || !op->inputs[1].type || axis >= swept->rank || !swept->dims[axis])
            return 0;
        return xt_multiply_count(xt_tensor_elements(swept) / (uint64_t)swept->dims[axis],
                                 xt_tensor_elements(&op->inputs[1]));
    }
    return 0;
}
