/* Which rule describes which op, and what its arguments are called. */
#include "importers/pytorch/describe/call.h"

#include "libprofiler/base/array.h"

#include <stdio.h>

#define WINDOW "stride=1 padding=0 dilation=1"
/* Enough for the arguments of any op whose attributes do not matter. */
#define UNNAMED "_ _ _ _ _ _ _ _ _ _ _ _"
/* Views and allocations. */
#define BOOKKEEPING                                                                                \
    " alias as_strided chunk contiguous detach empty empty_like empty_strided expand expand_as"    \
    " flatten item lift_fresh narrow new_empty permute reshape _reshape_alias resize result_type"  \
    " select set slice split split_with_sizes squeeze t transpose unbind unflatten unsqueeze view" \
    " view_as _unsafe_view _local_scalar_dense "

static const struct {
    const char *names; /* each between spaces, without "aten::" or an in-place op's last '_' */
    xt_torch_rule *rule;
    const char *signature;
} rules[] = {
    {" conv1d conv2d conv3d ", xt_torch_convolution, "input weight _ " WINDOW " groups"},
    {" convolution _convolution convolution_overrideable ", xt_torch_convolution,
     "input weight _ " WINDOW " transposed output_padding groups"},
    {" cudnn_convolution ", xt_torch_convolution,
     "input weight padding=0 stride=1 dilation=1 groups"},
    {" mkldnn_convolution miopen_convolution miopen_depthwise_convolution _mps_convolution ",
     xt_torch_convolution, "input weight _ padding=0 stride=1 dilation=1 groups"},
    {" cudnn_convolution_relu miopen_convolution_relu ", xt_torch_convolution,
     "input weight _ " WINDOW " groups"},
    {" cudnn_convolution_add_relu ", xt_torch_convolution, "input weight _ _ _ " WINDOW " groups"},
    {" thnn_conv2d _slow_conv2d_forward slow_conv3d slow_conv3d_forward ", xt_torch_convolution,
     "input weight _ _ stride=1 padding=0"},
    {" slow_conv_dilated2d slow_conv_dilated3d ", xt_torch_convolution, "input weight _ _ " WINDOW},
    {" _nnpack_spatial_convolution ", xt_torch_convolution, "input weight _ padding=0 stride=1"},
    {" _conv_depthwise2d conv_depthwise3d ", xt_torch_depthwise, "input weight _ _ " WINDOW},
    {" conv_transpose1d conv_transpose2d conv_transpose3d ", xt_torch_transposed_convolution,
     "input weight _ stride=1 padding=0 output_padding groups dilation=1"},
    {" cudnn_convolution_transpose ", xt_torch_transposed_convolution,
     "input weight padding=0 output_padding stride=1 dilation=1 groups"},
    {" slow_conv_transpose2d slow_conv_transpose3d ", xt_torch_transposed_convolution,
     "input weight _ _ stride=1 padding=0 output_padding dilation=1"},
    {" quantized::conv2d quantized::conv2d_relu quantized::conv2d_dynamic quantized::conv3d"
     " quantized::conv3d_relu quantized::conv3d_dynamic ",
     xt_torch_convolution, "input weight | " WINDOW " groups"},
    {" quantized::conv2d_add quantized::conv2d_add_relu ", xt_torch_convolution,
     "input _ weight | " WINDOW " groups"},
    {" mkldnn::_convolution_pointwise ", xt_torch_convolution,
     "input weight _ padding=0 stride=1 dilation=1 groups"},
    {" convolution_backward ", xt_torch_convolution_backward,
     "gradient input weight _ " WINDOW " transposed _ groups output_mask="},
    {" _slow_conv2d_backward ", xt_torch_convolution_backward,
     "gradient input weight _ stride=1 padding=0 output_mask="},

    {" mm bmm matmul mv dot _int_mm ", xt_torch_product, "left right"},
    {" _scaled_mm ", xt_torch_product, "left right _ _ _"},
    {" addmm baddbmm addmv _addmm_activation ", xt_torch_product, "_ left right"},
    {" linear mkldnn_linear _weight_int8pack_mm mkldnn::_linear_pointwise ", xt_torch_linear,
     "left right _"},
    {" quantized::linear quantized::linear_relu quantized::linear_leaky_relu quantized::linear_tanh"
     " quantized::linear_dynamic quantized::linear_relu_dynamic quantized::linear_dynamic_fp16"
     " quantized::linear_relu_dynamic_fp16 ",
     xt_torch_linear, "left right"},
    {" mkl::_mkl_linear ", xt_torch_linear, "left _ right _"},
    {" lstm gru rnn_tanh rnn_relu _cudnn_rnn miopen_rnn ", xt_torch_recurrence, "input _ _ _"},
    {" mkldnn_rnn_layer ", xt_torch_recurrent_layer, "input _ state_weights _ _ _ _"},

    {" scaled_dot_product_attention _scaled_dot_product_attention_math ", xt_torch_attention,
     "query key value _ _ causal"},
    {" _scaled_dot_product_flash_attention ", xt_torch_attention, "query key value _ causal"},
    {" _scaled_dot_product_flash_attention_for_cpu ", xt_torch_attention,
     "query key value _ causal _"},
    {" _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention ",
     xt_torch_attention, "query key value _ _ _ causal"},
    {" _cudnn_attention_forward ", xt_torch_attention, "query key value _ bounds _ _ _ _ _ causal"},
    /* These two kernels take the sequence before the heads. */
    {" _flash_attention_forward ", xt_torch_attention,
     "query key_by_time value bounds _ _ _ _ causal_at_end"},
    {" _efficient_attention_forward ", xt_torch_attention,
     "query key_by_time value _ bounds _ _ _ _ causal"},
    {" _scaled_dot_product_flash_attention_backward ", xt_torch_attention_backward,
     "_ query key value _ _ _ _ _ _ _ causal"},
    {" _scaled_dot_product_flash_attention_for_cpu_backward ", xt_torch_attention_backward,
     "_ query key value _ _ _ causal _"},
    {" _scaled_dot_product_efficient_attention_backward ", xt_torch_attention_backward,
     "_ query key value _ _ _ _ _ _ _ causal"},
    {" _scaled_dot_product_cudnn_attention_backward _cudnn_attention_backward ",
     xt_torch_attention_backward, "_ query key value _ _ _ _ _ _ _ _ _ _ causal"},
    {" _flash_attention_backward ", xt_torch_attention_backward,
     "_ query key_by_time value _ _ bounds _ _ _ _ causal_at_end"},
    {" _efficient_attention_backward ", xt_torch_attention_backward,
     "_ query key_by_time value _ _ bounds _ _ _ _ _ _ _ causal"},

    {" max_pool1d max_pool2d max_pool3d mkldnn_max_pool2d ", xt_torch_pool,
     "input kernel= stride= padding=0 dilation=1 ceil"},
    {" max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices ",
     xt_torch_pool_with_indices, "input kernel= stride= padding=0 dilation=1 ceil"},
    {" avg_pool1d avg_pool2d avg_pool3d ", xt_torch_pool, "input kernel= stride= padding=0 ceil"},
    {" adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d adaptive_avg_pool3d"
     " _adaptive_avg_pool3d adaptive_max_pool2d upsample_nearest1d upsample_nearest2d"
     " upsample_nearest3d upsample_linear1d upsample_bilinear2d upsample_bicubic2d"
     " upsample_trilinear3d ",
     xt_torch_resize, "input size"},

    {" abs acos asin atan bitwise_not ceil celu cos elu erf exp exp2 expm1 floor gelu hardsigmoid"
     " hardswish hardtanh leaky_relu log log1p log2 log_sigmoid logical_not mish nan_to_num neg"
     " reciprocal relu relu6 round rsqrt selu sigmoid sign silu sin softplus sqrt square tan tanh"
     " threshold tril triu trunc ",
     xt_torch_elementwise, "_"},
    {" add sub rsub mul div true_divide floor_divide remainder fmod maximum minimum atan2"
     " clamp_min clamp_max bitwise_and bitwise_or bitwise_xor __and__ __or__ prelu _prelu_kernel"
     " threshold_backward gelu_backward silu_backward sigmoid_backward tanh_backward"
     " hardtanh_backward hardswish_backward hardsigmoid_backward leaky_relu_backward"
     " native_dropout_backward ",
     xt_torch_elementwise, "_ _"},
    {" pow ", xt_torch_power, "_ _"},
    {" clamp clip where addcmul addcdiv lerp masked_fill ", xt_torch_elementwise, "_ _ _"},
    {" eq ne lt le gt ge logical_and logical_or ", xt_torch_comparison, "_ _"},
    {" copy ", xt_torch_copy, "_ _"},
    {" fill zero ", xt_torch_fill, UNNAMED},

    {" batch_norm native_batch_norm cudnn_batch_norm miopen_batch_norm _batch_norm_impl_index"
     " _native_batch_norm_legit instance_norm ",
     xt_torch_like_first, "_ _ _ _ _ training=0"},
    {" _native_batch_norm_legit_no_training ", xt_torch_like_first, "_ _ _ _ _"},
    {" native_batch_norm_backward cudnn_batch_norm_backward ", xt_torch_like_first,
     "_ _ _ _ _ _ _"},
    {" layer_norm native_layer_norm rms_norm _fused_rms_norm ", xt_torch_like_first,
     "_ normalized= _ _"},
    {" native_layer_norm_backward ", xt_torch_like_first, "_ _ normalized= _ _ _ _ output_mask="},
    {" group_norm ", xt_torch_like_first, "_ groups= _ _"},
    {" native_group_norm ", xt_torch_like_first, "_ _ _ _ _ _ groups="},
    {" dropout native_dropout ", xt_torch_like_first, "_ _ training=0"},
    {" roll flip ", xt_torch_like_first, "_"},
    {" softmax _softmax _safe_softmax log_softmax _log_softmax cumsum cumprod ",
     xt_torch_along_axis, "_ axes"},
    {" _softmax_backward_data _log_softmax_backward_data ", xt_torch_along_axis, "_ _ axes"},
    {" sum mean nansum prod amax amin argmax argmin all any logsumexp ", xt_torch_reduction,
     "_ axes keep"},
    {" var std var_mean std_mean ", xt_torch_reduction, "_ axes _ keep"},
    {" norm linalg_vector_norm ", xt_torch_reduction, "_ _ axes keep"},
    {" cat concat ", xt_torch_concatenation, "_ axis"},
    {" gather ", xt_torch_gather, "input axis=0 index"},
    {" index_select ", xt_torch_selection, "input axis=0 index"},
    {" embedding ", xt_torch_embedding, "input index"},
    {" embedding_bag _embedding_bag _embedding_bag_forward_only ", xt_torch_embedding_bag,
     "input index offsets _ mode=0 _ _ last_offset"},

    /* Their numbers are offsets, sizes, fill values and step counts, which would only multiply
     * keys. */
    {BOOKKEEPING "arange clone full full_like new_full new_ones new_zeros ones ones_like"
                 " zeros zeros_like select_backward slice_backward _foreach_add _foreach_mul"
                 " _foreach_div _foreach_addcdiv _foreach_addcmul _foreach_lerp ",
     NULL, UNNAMED},
};

static bool is_listed(const char *name, const char *names)
{
    static const char prefix[] = "aten::";
    char word[80];
    if (!strstr(name, "::") || strchr(name, ' '))
        return false;
    if (strncmp(name, prefix, strlen(prefix)) == 0)
        name += strlen(prefix);
    size_t length = strlen(name);
    if (length > 1 && name[length - 1] == '_' && name[length - 2] != '_')
        length--;
    if (length + sizeof "  " > sizeof word)
        return false;
    snprintf(word, sizeof word, " %.*s ", (int)length, name);
    return strstr(names, word);
}

xt_torch_rule *xt_torch_find_rule(const char *name, const char **signature)
{
    if (strncmp(name, XT_TORCH_COLLECTIVE, strlen(XT_TORCH_COLLECTIVE)) == 0) {
        *signature = UNNAMED " | group=0";
        return NULL;
    }
    for (size_t i = 0; i < XT_LENGTH(rules); i++) {
        if (is_listed(name, rules[i].names)) {
            *signature = rules[i].signature;
            return rules[i].rule;
        }
    }
    return NULL;
}

bool xt_torch_is_bookkeeping(const char *name)
{
    /* The last ones do their work in other ops, if they have any. */
    return is_listed(name, BOOKKEEPING "dropout to _to_copy type_as resolve_conj resolve_neg ");
}
