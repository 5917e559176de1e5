/* A variant is words with spaces between them: the domain, a convolution's kind, and then each
 * attribute that may change the cost. Attributes count unless they are known not to, so that ops
 * never seen before are kept apart too. Defaults are left out, as only some writers state them. */
#include "importers/onnx/describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Longer values are data, such as a forest's nodes or a vocabulary, and only their length counts.
 */
#define MAX_INTEGERS 32
#define MAX_TEXT_BYTES 64

/* Too few to fill a vector, as in the layer that reads an image. */
#define MAX_IMAGE_CHANNELS 4

/* Lists of words, each with a space on both sides. */
static const char free_or_visible[] =
    " allowzero auto_pad ceil_mode channels count_include_pad dtype group hidden_size keepdims"
    " noop_with_empty_axes num_outputs output_dtype output_padding output_shape pads saturate seed"
    " shape split starts ends stash_type to value_int value_ints value_string value_strings ";
static const char ops_with_visible_axes[] =
    " Concat QLinearConcat Split Flatten Squeeze Unsqueeze Slice QuantizeLinear DequantizeLinear ";
static const char ops_on_last_axis[] =
    " Softmax LogSoftmax Hardmax TopK LpNormalization LayerNormalization RMSNormalization"
    " SimplifiedLayerNormalization ";
static const char one_by_default[] = " dilations strides largest sorted spatial ";
static const char default_texts[] =
    " direction=forward approximate=none reduction=none mode=nearest mode=constant mode=DCR"
    " coordinate_transformation_mode=half_pixel nearest_mode=round_prefer_floor"
    " keep_aspect_ratio_policy=stretch padding_mode=zeros ";

static bool is_among(const char *word, const char *words)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

EXECTIME_PRINTF(2, 3) static void append(xt_onnx_variant *variant, const char *format, ...)
{
    size_t length = strlen(variant->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(variant->text + length, sizeof variant->text - length, format, arguments);
    va_end(arguments);
}

static void append_integers(xt_onnx_variant *variant, const char *name, const int64_t *ints,
                            size_t count)
{
    if (count > MAX_INTEGERS) {
        append(variant, " %s#%zu", name, count);
        return;
    }
    append(variant, " %s", name);
    for (size_t i = 0; i < count; i++)
        append(variant, "%c%" PRId64, i ? ',' : '=', ints[i]);
}

static void append_text(xt_onnx_variant *variant, const xt_onnx_attribute *attribute)
{
    char word[2 * MAX_TEXT_BYTES];
    size_t length = strlen(attribute->text);
    if (length > MAX_TEXT_BYTES)
        snprintf(word, sizeof word, "%s#%zu", attribute->name, length);
    else
        snprintf(word, sizeof word, "%s=%s", attribute->name, attribute->text);
    if (length && !is_among(word, default_texts))
        append(variant, " %s", word);
}

static bool all_equal(const xt_onnx_attribute *attribute, int64_t value)
{
    for (size_t i = 0; i < attribute->int_count; i++)
        if (attribute->ints[i] != value)
            return false;
    return true;
}

/* Counted from the front, so that -1 and the last axis are one variant. */
static void append_axes(xt_onnx_variant *variant, const xt_onnx_attribute *attribute,
                        const exectime_op *op)
{
    if (is_among(op->name, ops_with_visible_axes) || attribute->int_count > MAX_INTEGERS)
        return;
    int64_t rank = op->input_count ? (int64_t)op->inputs[0].rank : 0;
    int64_t axes[MAX_INTEGERS] = {0};
    for (size_t i = 0; i < attribute->int_count; i++)
        axes[i] = attribute->ints[i] + (attribute->ints[i] < 0 ? rank : 0);
    int64_t usual = is_among(op->name, ops_on_last_axis) ? rank - 1 : 0;
    if (strcmp(attribute->name, "axes") == 0 || axes[0] != usual)
        append_integers(variant, attribute->name, axes, attribute->int_count);
}

static void append_attribute(xt_onnx_variant *variant, const xt_onnx_attribute *attribute,
                             const exectime_op *op)
{
    const char *name = attribute->name;
    if (is_among(name, free_or_visible) ||
        (is_among(name, " kernel_shape ") && xt_onnx_filters(op)))
        return;
    if (attribute->text)
        append_text(variant, attribute);
    else if (is_among(name, " axis axes "))
        append_axes(variant, attribute, op);
    else if (!all_equal(attribute, is_among(name, one_by_default)))
        append_integers(variant, name, attribute->ints, attribute->int_count);
}

/* The filters show all this too, but runtimes pick a different algorithm for each kind. */
static void append_convolution(xt_onnx_variant *variant, const xt_onnx_node *node,
                               const exectime_op *op, const exectime_tensor *filters)
{
    int64_t groups = xt_onnx_integer(node, "group");
    if (!node && filters->dims[1] && !strstr(op->name, "Transpose"))
        groups = op->inputs[0].dims[1] / filters->dims[1];
    xt_onnx_attribute kernel = {"kernel_shape", filters->dims + 2, filters->rank - 2, NULL};
    if (groups > 1)
        append(variant, filters->dims[1] == 1 ? " depthwise" : " grouped");
    else if (all_equal(&kernel, 1))
        append(variant, " pointwise");
    else if (filters->dims[1] <= MAX_IMAGE_CHANNELS)
        append(variant, " few-channels");
    if (!all_equal(&kernel, 1))
        append_integers(variant, kernel.name, kernel.ints, kernel.int_count);
}

void xt_onnx_write_variant(const xt_onnx_node *node, const exectime_op *op,
                           xt_onnx_variant *variant)
{
    variant->text[0] = '\0';
    if (node)
        append(variant, "%s", node->domain);
    const exectime_tensor *filters = xt_onnx_filters(op);
    if (filters)
        append_convolution(variant, node, op, filters);
    for (size_t i = 0; node && i < node->attribute_count; i++)
        append_attribute(variant, &node->attributes[i], op);
    xt_name_repair(variant->text);
}
