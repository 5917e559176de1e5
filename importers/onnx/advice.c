/* What to tell a user whose model lacks a shape. */
#include "importers/onnx/describe.h"

#include "libprofiler/base/error.h"

#include <string.h>

#define PYTHON_INFER                                                                               \
    "python3 -c \"import onnx, sys; m = onnx.load(sys.argv[1], load_external_data=False); "        \
    "[setattr(d, 'dim_value', max(d.dim_value, 1)) for i in m.graph.input "                        \
    "for d in i.type.tensor_type.shape.dim]; m.graph.ClearField('value_info'); "                   \
    "[o.type.tensor_type.ClearField('shape') for o in m.graph.output if "                          \
    "o.type.HasField('tensor_type')]; "                                                            \
    "onnx.save(onnx.shape_inference.infer_shapes(m, data_prop=True), sys.argv[2])\" "              \
    "MODEL.onnx SHAPED.onnx"

/* Common ops whose results' shapes follow from those of their inputs; and those that also take the
 * values of all inputs but the first. */
static const char ops_of_shapes[] =
    " Abs Add AveragePool BatchNormalization Cast Clip Concat Constant Conv ConvTranspose "
    "DequantizeLinear Div Dropout Erf Exp Flatten Gather Gelu Gemm GlobalAveragePool HardSigmoid "
    "HardSwish Identity LRN LayerNormalization LeakyRelu Log MatMul MaxPool Mul Neg PRelu Pow "
    "QuantizeLinear Relu Sigmoid Softmax Sqrt Sub Sum Tanh Transpose ";
static const char ops_of_values[] =
    " Pad ReduceMean ReduceSum Reshape Slice Split Squeeze Unsqueeze ";

static bool is_inferred(const xt_onnx_node *node)
{
    if (node->domain[0])
        return false;
    if (!xt_onnx_is_among(node->op_type, ops_of_values))
        return xt_onnx_is_among(node->op_type, ops_of_shapes);
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->weight)
            return false;
    return true;
}

/* ONNX's own inference knows neither other domains nor computed shapes, and only a batch can be set
 * to 1 without knowing the model. */
static bool inference_suffices(const xt_onnx_model *model)
{
    for (size_t i = 0; i < model->value_count; i++) {
        const xt_onnx_value *value = model->values[i];
        if (value->input && !value->known && !value->only_batch_open)
            return false;
    }
    for (size_t i = 0; i < model->node_count; i++)
        if (!is_inferred(model->nodes[i]))
            return false;
    return true;
}

exectime_status *xt_onnx_missing_shape(const xt_onnx_model *model, const xt_onnx_value *value)
{
    const char *advice =
        inference_suffices(model)
            ? "to add shapes, with a batch of 1 where that is open, run: " PYTHON_INFER
            : "write the shapes into the model's value_info, or use exectime profile, predict or "
              "plan, which find them";
    if (value->symbol)
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "tensor \"%.200s\" has the symbolic dimension \"%.200s\"; %s", value->name,
                        value->symbol, advice);
    return xt_error(EXECTIME_ERROR_FORMAT, "tensor \"%.200s\" has no shape; %s", value->name,
                    advice);
}
