#include "importers/onnx/defaults.h"

#include "libprofiler/base/array.h"

#include <string.h>

#define SOFTMAXES " Softmax LogSoftmax Hardmax "

/* The first row that fits counts, and NULL stands for any op. */
static const struct {
    const char *ops;
    const char *attributes;
    const char *spellings;
} defaults[] = {
    {SOFTMAXES "TopK LpNormalization LayerNormalization RMSNormalization "
               "SimplifiedLayerNormalization OneHot Pack Unpack ",
     " axis ", " -1 "},
    {" DFT ", " axis ", " 1 "},
    {" TensorScatter ", " axis ", " -2 "},
    {" GridSample ", " mode ", " linear bilinear "},
    {" Resize Upsample ", " mode ", " nearest "},
    {" Pad ", " mode ", " constant "},
    {" DepthToSpace SpaceToDepth ", " mode ", " DCR "},
    {" RoiAlign ", " mode ", " avg "},
    {" TensorScatter ", " mode ", " linear "},
    {" NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss ", " reduction ", " mean "},
    {" LpNormalization LpPool GlobalLpPool ", " p ", " 2 "},
    {" Attention ", " left_window_size right_window_size ", " -1 "},
    {" LinearAttention ", " chunk_size ", " 64 "},
    {" LinearAttention ", " update_rule ", " gated_delta "},
    {" CausalConvWithState ", " activation ", " none "},
    {" CausalConvWithState ", " dilation ", " 1 "},
    {" BlackmanWindow HammingWindow HannWindow MelWeightMatrix ", " output_datatype periodic ",
     " 1 "},
    {" DeformConv ", " offset_group ", " 1 "},
    {" IsInf ", " detect_negative detect_positive ", " 1 "},
    {" Multinomial ", " sample_size ", " 1 "},
    {" ReverseSequence ", " batch_axis ", " 1 "},
    {" RoiAlign ", " output_height output_width ", " 1 "},
    {" STFT ", " onesided ", " 1 "},
    {" Trilu ", " upper ", " 1 "},
    {" RNN ", " activations ", " Tanh Tanh,Tanh "},
    {" Cast CastLike ", " round_mode ", " up "},
    {" ImageDecoder ", " pixel_format ", " RGB "},
    {" StringNormalizer ", " case_change_action ", " NONE "},
    {NULL, " dilations strides largest sorted spatial ", " 1 "},
    {NULL, " approximate reduction ", " none "},
    {NULL, " direction ", " forward "},
    {NULL, " coordinate_transformation_mode ", " half_pixel "},
    {NULL, " nearest_mode ", " round_prefer_floor "},
    {NULL, " keep_aspect_ratio_policy ", " stretch "},
    {NULL, " padding_mode ", " zeros "},
};

static const struct {
    const char *ops;
    int64_t before_opset;
    xt_onnx_attribute implied;
} older_defaults[] = {
    {SOFTMAXES, 13, {"axis", (const int64_t[]){1}, 1, NULL}},
    {" Resize ", 11, {"coordinate_transformation_mode", NULL, 0, "asymmetric"}},
    {" RoiAlign ", 16, {"coordinate_transformation_mode", NULL, 0, "output_half_pixel"}},
};

const char *xt_onnx_defaults(const char *op, const char *attribute)
{
    for (size_t i = 0; i < XT_LENGTH(defaults); i++)
        if (xt_onnx_is_among(attribute, defaults[i].attributes) &&
            (!defaults[i].ops || xt_onnx_is_among(op, defaults[i].ops)))
            return defaults[i].spellings;
    return NULL;
}

const xt_onnx_attribute *xt_onnx_older_default(const xt_onnx_node *node)
{
    for (size_t i = 0; node->opset && !node->domain[0] && i < XT_LENGTH(older_defaults); i++)
        if (node->opset < older_defaults[i].before_opset &&
            xt_onnx_is_among(node->op_type, older_defaults[i].ops) &&
            !xt_onnx_find_attribute(node, older_defaults[i].implied.name))
            return &older_defaults[i].implied;
    return NULL;
}
