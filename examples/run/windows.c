/* Lowering the ops that slide a window: convolutions and pools. */
#include "lowering.h"

#include <string.h>

/* Sums of a few of these, and of an input's length, stay within an int. */
enum { MAX_EXTENT = 1 << 24 };

/* Leaves `values` as they are if the attribute is absent. */
static exectime_status *read_ints(struct lowering *lowering, const char *name, size_t count,
                                  int64_t least, int64_t *values)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(lowering, name, INTS);
    REQUIRE(!attribute || attribute->n_ints == count, "%s needs %zu numbers", name, count);
    for (size_t i = 0; i < count; i++) {
        if (attribute)
            values[i] = attribute->ints[i];
        REQUIRE(values[i] >= least && values[i] <= MAX_EXTENT, "%s is missing or out of range",
                name);
    }
    return NULL;
}

enum padding { EXPLICIT, VALID, SAME_UPPER, SAME_LOWER };

static exectime_status *read_padding(struct lowering *lowering, enum padding *padding)
{
    static const char *const names[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
    const Onnx__AttributeProto *given = ATTRIBUTE(lowering, "auto_pad", STRING);
    for (*padding = EXPLICIT; *padding <= SAME_LOWER; ++*padding)
        if (!given || (given->s.len == strlen(names[*padding]) &&
                       memcmp(given->s.data, names[*padding], given->s.len) == 0))
            return NULL;
    return FAIL(UNSUPPORTED, "its auto_pad is none of ONNX's");
}

/* Works out the output's length, and the padding unless it is explicit. */
static exectime_status *fit_axis(struct window_axis *axis, enum padding padding, bool round_up)
{
    int64_t extent = (int64_t)(axis->size - 1) * axis->dilation + 1;
    REQUIRE(extent <= MAX_EXTENT, "its window is too large");
    REQUIRE(padding == EXPLICIT || axis->pad_before + axis->pad_after == 0,
            "it has both pads and auto_pad");
    if (padding >= SAME_UPPER) {
        int total = (axis->in - 1) / axis->stride * axis->stride + (int)extent - axis->in;
        total = total > 0 ? total : 0;
        axis->pad_before = (total + (padding == SAME_LOWER)) / 2;
        axis->pad_after = total - axis->pad_before;
    }
    int room = axis->in + axis->pad_before + axis->pad_after - (int)extent;
    int spare = round_up ? axis->stride - 1 : 0;
    REQUIRE(room + spare >= 0, "its window is larger than its input");
    axis->out = (room + spare) / axis->stride + 1;
    /* Rounding up never adds a window that starts past the input. */
    if (round_up && (axis->out - 1) * axis->stride >= axis->in + axis->pad_before)
        axis->out--;
    return NULL;
}

/* Also checks the output's shape. `filters` is NULL for a pool. */
static exectime_status *read_window(struct lowering *lowering, const exectime_tensor *filters,
                                    struct window *window)
{
    const exectime_tensor *x = input(lowering, 0);
    REQUIRE(x->rank >= 3 && x->rank <= 5, "only 1, 2 or 3 spatial dimensions are computed");
    REQUIRE(!filters || filters->rank == x->rank, "its filters do not fit its input");
    size_t count = x->rank - 2;
    int64_t sizes[3] = {0}, strides[3] = {1, 1, 1}, dilations[3] = {1, 1, 1}, pads[6] = {0};
    if (filters)
        memcpy(sizes, &filters->dims[2], count * sizeof *sizes);
    TRY(read_ints(lowering, "kernel_shape", count, 1, sizes));
    TRY(read_ints(lowering, "strides", count, 1, strides));
    TRY(read_ints(lowering, "dilations", count, 1, dilations));
    TRY(read_ints(lowering, "pads", 2 * count, 0, pads));
    enum padding padding;
    TRY(read_padding(lowering, &padding));
    bool round_up = !filters && int_attribute(lowering, "ceil_mode", 0);

    int64_t dims[5] = {x->dims[0], filters ? filters->dims[0] : x->dims[1]};
    const struct window_axis unit = {.in = 1, .out = 1, .size = 1, .stride = 1, .dilation = 1};
    *window = (struct window){.axes = {unit, unit, unit}, .filters = 1, .multiplier = 1};
    double taps = 1;
    for (size_t i = 0; i < count; i++) {
        REQUIRE(!filters || sizes[i] == filters->dims[2 + i], "kernel_shape is not its filters'");
        struct window_axis *axis = &window->axes[3 - count + i];
        *axis = (struct window_axis){.in = (int)x->dims[2 + i],
                                     .size = (int)sizes[i],
                                     .stride = (int)strides[i],
                                     .dilation = (int)dilations[i],
                                     .pad_before = (int)pads[i],
                                     .pad_after = (int)pads[count + i]};
        TRY(fit_axis(axis, padding, round_up));
        dims[2 + i] = axis->out;
        taps *= axis->size;
    }
    TRY(expect_output(lowering, dims, x->rank));
    window->in_plane = elements_between(x, 2, x->rank);
    window->out_plane = elements_between(output(lowering), 2, x->rank);
    REQUIRE(taps * window->out_plane * elements_between(x, 0, 2) <= MAX_ELEMENTS,
            "its windows cover more than %d elements", MAX_ELEMENTS);
    window->taps = (int)taps;
    return NULL;
}

static struct kernel *add_window(struct lowering *lowering, enum kernel_kind kind,
                                 const struct window *window)
{
    struct kernel *kernel =
        add_kernel(lowering, kind, elements(output(lowering)), input_value(lowering, 0));
    kernel->parameters.window = *window;
    return kernel;
}

/* Lays out the input with a column for each window. Returns the value that holds the result. */
static size_t add_unfold(struct lowering *lowering, const struct window *window)
{
    bool unchanged = window->taps == 1;
    for (int i = DEPTH; i <= WIDTH; i++)
        unchanged &= window->axes[i].stride == 1 && window->axes[i].in == window->axes[i].out;
    if (unchanged)
        return input_value(lowering, 0);
    struct kernel *kernel = add_window(lowering, KERNEL_UNFOLD, window);
    kernel->count = elements_between(input(lowering, 0), 0, 2) * window->taps * window->out_plane;
    kernel->values[OUT] = lowering->model->value_count - 1;
    struct value *scratch = &lowering->model->values[kernel->values[OUT]];
    if (scratch->size < (size_t)kernel->count * sizeof(float))
        scratch->size = (size_t)kernel->count * sizeof(float);
    return kernel->values[OUT];
}

exectime_status *lower_conv(struct lowering *lowering)
{
    const exectime_tensor *x = input(lowering, 0), *w = input(lowering, 1);
    const exectime_tensor *bias = input(lowering, 2);
    struct window window;
    TRY(read_window(lowering, w, &window));
    int filters = (int)w->dims[0], depth = (int)w->dims[1], groups = (int)x->dims[1] / depth;
    REQUIRE(groups * depth == x->dims[1] && groups == int_attribute(lowering, "group", 1) &&
                filters % groups == 0,
            "its channels, filters and group do not fit each other");
    REQUIRE(!bias || (bias->rank == 1 && bias->dims[0] == filters),
            "its bias does not fit its filters");

    if (depth == 1 && groups > 1) {
        window.filters = filters;
        window.multiplier = filters / groups;
        struct kernel *kernel = add_window(lowering, KERNEL_DEPTHWISE, &window);
        kernel->values[B] = input_value(lowering, 1);
        kernel->values[C] = input_value(lowering, 2);
        return NULL;
    }
    size_t columns = add_unfold(lowering, &window);
    const exectime_tensor per_channel = {"float", (int64_t[]){filters, 1, 1, 1}, x->rank - 1};
    if (bias)
        TRY(add_broadcast(lowering, input_value(lowering, 2), &per_channel, NO_VALUE));
    struct kernel *kernel =
        add_kernel(lowering, KERNEL_PRODUCT, (int)x->dims[0] * groups, input_value(lowering, 1));
    kernel->values[B] = columns;
    kernel->parameters.product = (struct product){.m = filters / groups,
                                                  .n = window.out_plane,
                                                  .k = depth * window.taps,
                                                  .groups = groups,
                                                  .alpha = 1,
                                                  .beta = bias ? 1 : 0};
    return NULL;
}

exectime_status *lower_max_pool(struct lowering *lowering)
{
    struct window window;
    TRY(read_window(lowering, NULL, &window));
    int_attribute(lowering, "storage_order", 0); /* only matters to the second output */
    add_window(lowering, KERNEL_MAX_POOL, &window);
    return NULL;
}

exectime_status *lower_average_pool(struct lowering *lowering)
{
    struct window window;
    TRY(read_window(lowering, NULL, &window));
    window.count_padding = int_attribute(lowering, "count_include_pad", 0) != 0;
    add_window(lowering, KERNEL_AVERAGE_POOL, &window);
    return NULL;
}

exectime_status *lower_global_average_pool(struct lowering *lowering)
{
    const exectime_tensor *x = input(lowering, 0);
    REQUIRE(x->rank >= 3 && x->rank <= 5, "only 1, 2 or 3 spatial dimensions are computed");
    add_kernel(lowering, KERNEL_MEAN, elements_between(x, 0, 2), input_value(lowering, 0))
        ->parameters.reduction = (struct reduction){elements_between(x, 2, x->rank), 1};
    return expect_output(lowering, (int64_t[]){x->dims[0], x->dims[1], 1, 1, 1}, x->rank);
}
