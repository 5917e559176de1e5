/* Convolutions and pools: ops that slide a window over their input. */
#include "importers/pytorch/describe/call.h"

#include "libprofiler/base/saturate.h"

/* Too few to fill a vector, as in the layer that reads an image. */
#define MAX_IMAGE_CHANNELS 4
/* Past any real extent or attribute, and small enough that no product of two overflows. */
#define MAX_EXTENT ((int64_t)1 << 30)

static int64_t within_reason(int64_t number, int64_t least)
{
    return number < least ? least : number > MAX_EXTENT ? MAX_EXTENT : number;
}

static int64_t attribute(const xt_torch_call *call, const char *name, size_t axis, int64_t fallback,
                         int64_t least)
{
    return within_reason(xt_torch_int_named(call, name, axis, fallback), least);
}

static int64_t slid_extent(const xt_torch_call *call, size_t axis, int64_t extent, int64_t window,
                           int64_t default_stride, bool transposed)
{
    int64_t stride = attribute(call, "stride", axis, default_stride, 1);
    int64_t padding = attribute(call, "padding", axis, 0, 0);
    int64_t reach = attribute(call, "dilation", axis, 1, 1) * (within_reason(window, 1) - 1) + 1;
    extent = within_reason(extent, 0);
    if (transposed)
        return within_reason((extent - 1) * stride - 2 * padding + reach +
                                 attribute(call, "output_padding", axis, 0, 0),
                             0);
    bool rounds_up = xt_torch_int_named(call, "ceil", 0, 0);
    int64_t steps = (extent + 2 * padding - reach + (rounds_up ? stride - 1 : 0)) / stride;
    /* A window may not start in the padding at the end. */
    if (rounds_up && steps * stride >= extent + padding)
        steps--;
    return within_reason(steps + 1, 0);
}

/* The filters show all this too, but libraries pick a different algorithm for each kind. */
static void add_kind(xt_torch_call *call, const xt_torch_tensor *input,
                     const exectime_tensor *weight, int64_t groups, bool transposed)
{
    bool pointwise = true;
    for (size_t axis = 2; axis < weight->rank; axis++)
        pointwise &= weight->dims[axis] == 1;
    if (transposed)
        xt_torch_add_word(call, " transposed");
    if (groups > 1)
        xt_torch_add_word(call, weight->dims[1] == 1 && weight->dims[0] == groups ? " depthwise"
                                                                                  : " grouped");
    else if (pointwise)
        xt_torch_add_word(call, " pointwise");
    else if (weight->dims[!transposed] <= MAX_IMAGE_CHANNELS)
        xt_torch_add_word(call, " few-channels");
    const char *layout = xt_torch_layout(input);
    if (layout && strcmp(layout, "channels-last") == 0)
        xt_torch_add_word(call, " channels-last");
    if (!pointwise)
        xt_torch_add_ints(call, "kernel", (int)strlen("kernel"), weight->dims + 2,
                          weight->rank - 2);
}

/* Every element of `swept` meets one filter. */
static uint64_t multiply_adds(const exectime_tensor *swept, const exectime_tensor *weight)
{
    exectime_tensor filter = {weight->type, weight->dims + 1, weight->rank - 1};
    return xt_multiply_count(xt_tensor_elements(swept), xt_tensor_elements(&filter));
}

static void convolve(xt_torch_call *call, bool depthwise, bool transposed)
{
    const xt_torch_tensor *filters = xt_torch_tensor_named(call, "weight", 3);
    const xt_torch_tensor *input =
        filters ? xt_torch_tensor_named(call, "input", filters->shape.rank - 1) : NULL;
    if (!input)
        return;
    const exectime_tensor *weight = &filters->shape;
    size_t axes = weight->rank - 2;
    size_t channels = input->shape.rank - axes - 1;
    int64_t *dims = xt_torch_add_output(call, &input->shape);
    int64_t groups = depthwise ? dims[channels] : attribute(call, "groups", 0, 1, 1);
    dims[channels] = transposed ? within_reason(weight->dims[1], 0) * groups : weight->dims[0];
    for (size_t axis = 0; axis < axes; axis++) {
        int64_t *extent = &dims[channels + 1 + axis];
        *extent = slid_extent(call, axis, *extent, weight->dims[2 + axis], 1, transposed);
    }
    if (!xt_torch_lacks_value(call, "stride") && !xt_torch_lacks_value(call, "padding"))
        call->work = multiply_adds(transposed ? &input->shape : &call->outputs[0], weight);
    add_kind(call, input, weight, groups, transposed);
}

void xt_torch_convolution(xt_torch_call *call)
{
    convolve(call, false, xt_torch_int_named(call, "transposed", 0, 0));
}

void xt_torch_depthwise(xt_torch_call *call)
{
    convolve(call, true, false);
}

void xt_torch_transposed_convolution(xt_torch_call *call)
{
    convolve(call, false, true);
}

/* The gradient of the input and that of the weights each cost one forward pass. */
void xt_torch_convolution_backward(xt_torch_call *call)
{
    const xt_torch_tensor *gradient = xt_torch_tensor_named(call, "gradient", 3);
    const xt_torch_tensor *operands[] = {xt_torch_tensor_named(call, "input", 3),
                                         xt_torch_tensor_named(call, "weight", 3)};
    if (!gradient || !operands[0] || !operands[1])
        return;
    const exectime_tensor *weight = &operands[1]->shape;
    bool transposed = xt_torch_int_named(call, "transposed", 0, 0);
    uint64_t pass = multiply_adds(transposed ? &operands[0]->shape : &gradient->shape, weight);
    for (size_t i = 0; i < 2; i++) {
        if (!xt_torch_int_named(call, "output_mask", i, 1))
            continue;
        xt_torch_add_output(call, &operands[i]->shape);
        call->work = xt_add_count(call->work, pass);
    }
    if (xt_torch_lacks_value(call, "output_mask"))
        call->work = 0;
    add_kind(call, operands[0], weight, attribute(call, "groups", 0, 1, 1), transposed);
}

void xt_torch_pool(xt_torch_call *call)
{
    const exectime_tensor *input = &call->tensors[0].shape;
    size_t axes = xt_torch_ints_named(call, "kernel").count;
    if (!axes || axes >= input->rank)
        return;
    /* One number may stand for all the axes after the batch and the channels. */
    if (axes == 1 && input->rank > 3)
        axes = input->rank - 2;
    int64_t *extents = xt_torch_add_output(call, input) + input->rank - axes;
    uint64_t window = 1;
    for (size_t axis = 0; axis < axes; axis++) {
        int64_t kernel = attribute(call, "kernel", axis, 1, 1);
        extents[axis] = slid_extent(call, axis, extents[axis], kernel, kernel, false);
        window = xt_multiply_count(window, (uint64_t)kernel);
    }
    call->work = xt_multiply_count(xt_tensor_elements(&call->outputs[0]), window);
}

void xt_torch_pool_with_indices(xt_torch_call *call)
{
    xt_torch_pool(call);
    if (!call->output_count)
        return;
    xt_torch_add_output(call, &call->outputs[0]);
    call->outputs[1].type = "int64";
}

void xt_torch_resize(xt_torch_call *call)
{
    const exectime_tensor *input = &call->tensors[0].shape;
    xt_torch_ints size = xt_torch_ints_named(call, "size");
    if (!size.count || size.count > input->rank)
        return;
    int64_t *extents = xt_torch_add_output(call, input) + input->rank - size.count;
    for (size_t axis = 0; axis < size.count; axis++)
        extents[axis] = within_reason(size.at[axis], 0);
    const uint64_t before = xt_tensor_elements(input),
                   after = xt_tensor_elements(&call->outputs[0]);
    call->work = before > after ? before : after;
}
