/* A variant is words with spaces between them: the domain, a convolution's kind, and then each
 * attribute that may change the cost. Attributes count unless they are known not to, so that ops
 * never seen before are kept apart too. Defaults are left out, as only some writers state them. */
#include "importers/onnx/describe.h"

#include "importers/onnx/defaults.h"
#include "importers/onnx/work.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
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

static void append_text(xt_onnx_variant *variant, const xt_onnx_attribute *attribute,
                        const exectime_op *op)
{
    const char *defaults = xt_onnx_defaults(op->name, attribute->name);
    size_t length = strlen(attribute->text);
    if (length > MAX_TEXT_BYTES)
        append(variant, " %s#%zu", attribute->name, length);
    else if (length && !(defaults && xt_onnx_is_among(attribute->text, defaults)))
        append(variant, " %s=%s", attribute->name, attribute->text);
}

static int64_t default_integer(const exectime_op *op, const char *name)
{
    const char *defaults = xt_onnx_defaults(op->name, name);
    return defaults ? strtoll(defaults, NULL, 10) : 0;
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
    if (xt_onnx_is_among(op->name, ops_with_visible_axes) || attribute->int_count > MAX_INTEGERS)
        return;
    int64_t rank = op->input_count ? (int64_t)op->inputs[0].rank : 0;
    int64_t axes[MAX_INTEGERS] = {0};
    for (size_t i = 0; i < attribute->int_count; i++)
        axes[i] = attribute->ints[i] + (attribute->ints[i] < 0 ? rank : 0);
    int64_t default_axis = default_integer(op, "axis");
    default_axis += default_axis < 0 ? rank : 0;
    if (strcmp(attribute->name, "axes") == 0 || axes[0] != default_axis)
        append_integers(variant, attribute->name, axes, attribute->int_count);
}

static void append_attribute(xt_onnx_variant *variant, const xt_onnx_attribute *attribute,
                             const exectime_op *op)
{
    const char *name = attribute->name;
    if (xt_onnx_is_among(name, free_or_visible) ||
        (xt_onnx_is_among(name, " kernel_shape ") && xt_onnx_filters(op)))
        return;
    if (attribute->text)
        append_text(variant, attribute, op);
    else if (xt_onnx_is_among(name, " axis axes "))
        append_axes(variant, attribute, op);
    else if (!all_equal(attribute, default_integer(op, name)))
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

static void write_variant(const xt_onnx_node *node, const exectime_op *op, xt_onnx_variant *variant)
{
    variant->text[0] = '\0';
    if (node)
        append(variant, "%s", node->domain);
    const exectime_tensor *filters = xt_onnx_filters(op);
    if (filters)
        append_convolution(variant, node, op, filters);
    const xt_onnx_attribute *implied = node ? xt_onnx_older_default(node) : NULL;
    for (size_t i = 0; node && i < node->attribute_count; i++) {
        if (implied && strcmp(implied->name, node->attributes[i].name) < 0) {
            append_attribute(variant, implied, op);
            implied = NULL;
        }
        append_attribute(variant, &node->attributes[i], op);
    }
    if (implied)
        append_attribute(variant, implied, op);
    xt_name_repair(variant->text);
}

void xt_onnx_describe(const xt_onnx_node *node, exectime_op *op, xt_onnx_variant *variant)
{
    if (node) {
        op->name = node->op_type;
        op->label = node->layer;
    }
    write_variant(node, op, variant);
    op->variant = variant->text;
    xt_onnx_count(node, op);
}
