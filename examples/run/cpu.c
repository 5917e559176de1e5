/* The host as a device: OpenBLAS and plain loops. */
#include "device.h"
#include "errors.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add(const float *a, const float *b, float *restrict out, int count,
                const struct broadcast *shape)
{
    int last = shape->rank - 1, length = shape->dims[last];
    int a_step = shape->a_steps[last], b_step = shape->b_steps[last];
    for (int row = 0; row < count / length; row++, out += length) {
        int a_at = 0, b_at = 0;
        for (int axis = last - 1, rest = row; axis >= 0; rest /= shape->dims[axis--]) {
            a_at += rest % shape->dims[axis] * shape->a_steps[axis];
            b_at += rest % shape->dims[axis] * shape->b_steps[axis];
        }
        for (int i = 0; i < length; i++)
            out[i] = a_step ? a[a_at + i] : a[a_at];
        for (int i = 0; b && i < length; i++)
            out[i] += b_step ? b[b_at + i] : b[b_at];
    }
}

static void clip(const float *in, float *restrict out, int count, float low, float high)
{
    for (int i = 0; i < count; i++) {
        float raised = in[i] < low ? low : in[i];
        out[i] = raised > high ? high : raised;
    }
}

static void copy(const float *in, float *out, int count, const struct rows *rows)
{
    for (int row = 0; row < count / rows->length; row++)
        memcpy(&out[rows->offset + row * rows->step], &in[row * rows->length],
               (size_t)rows->length * sizeof *in);
}

static void mean(const float *in, float *out, int count, const struct reduction *along)
{
    int step = along->step, span = along->length * step;
    for (int line = 0; line < count; line++) {
        int first = line / step * span + line % step;
        float sum = 0;
        for (int i = first; i < first + span; i += step)
            sum += in[i];
        out[line] = sum / (float)along->length;
    }
}

static void softmax(const float *in, float *out, int count, const struct reduction *along)
{
    int step = along->step, span = along->length * step;
    for (int line = 0; line < count; line++) {
        int first = line / step * span + line % step, end = first + span;
        float largest = -INFINITY, sum = 0;
        for (int i = first; i < end; i += step)
            largest = fmaxf(largest, in[i]);
        for (int i = first; i < end; i += step)
            sum += out[i] = expf(in[i] - largest);
        for (int i = first; i < end; i += step)
            out[i] /= sum;
    }
}

/* The outputs along one axis for which a tap lies inside the input, and where the first reads. */
struct reach {
    int first, end, source;
};

static struct reach reach_of(const struct window_axis *axis, int tap)
{
    int offset = tap * axis->dilation - axis->pad_before;
    int first = offset < 0 ? (axis->stride - 1 - offset) / axis->stride : 0;
    int end = (axis->in - offset + axis->stride - 1) / axis->stride;
    return (struct reach){first, end < axis->out ? end : axis->out, first * axis->stride + offset};
}

/* Combines a plane of outputs with what one tap of the window sees: the maximum, or a weighted sum.
 * Going tap by tap leaves an inner loop with no test for padding, which compilers vectorise. */
static void apply_tap(const float *in, float *restrict out, const struct window_axis axes[3],
                      const struct reach reach[3], bool maximum, float weight)
{
    int length = reach[WIDTH].end - reach[WIDTH].first, stride = axes[WIDTH].stride;
    for (int z = 0; length > 0 && z < reach[DEPTH].end - reach[DEPTH].first; z++) {
        for (int y = 0; y < reach[HEIGHT].end - reach[HEIGHT].first; y++) {
            int in_row = (reach[DEPTH].source + z * axes[DEPTH].stride) * axes[HEIGHT].in +
                         reach[HEIGHT].source + y * axes[HEIGHT].stride;
            int out_row = (reach[DEPTH].first + z) * axes[HEIGHT].out + reach[HEIGHT].first + y;
            const float *from = &in[in_row * axes[WIDTH].in + reach[WIDTH].source];
            float *to = &out[out_row * axes[WIDTH].out + reach[WIDTH].first];
            if (maximum)
                for (int x = 0; x < length; x++)
                    to[x] = from[x * stride] > to[x] ? from[x * stride] : to[x];
            else
                for (int x = 0; x < length; x++)
                    to[x] += weight * from[x * stride];
        }
    }
}

static void fill(float *out, int count, float value)
{
    for (int i = 0; i < count; i++)
        out[i] = value;
}

/* How many taps an average divides by, along one axis. */
static int taps_counted(const struct window_axis *axis, int position, bool count_padding)
{
    int first = count_padding ? -axis->pad_before : 0;
    int end = axis->in + (count_padding ? axis->pad_after : 0), counted = 0;
    for (int tap = 0; tap < axis->size; tap++) {
        int at = position * axis->stride + tap * axis->dilation - axis->pad_before;
        counted += at >= first && at < end;
    }
    return counted;
}

static void divide_by_taps(float *out, int planes, const struct window *window)
{
    for (int position = 0; position < window->out_plane; position++) {
        int taps = 1;
        for (int axis = WIDTH, rest = position; axis >= DEPTH; rest /= window->axes[axis--].out)
            taps *= taps_counted(&window->axes[axis], rest % window->axes[axis].out,
                                 window->count_padding);
        for (int plane = 0; plane < planes; plane++)
            out[plane * window->out_plane + position] /= (float)taps;
    }
}

static void slide(const struct kernel *kernel, const float *in, const float *filters,
                  const float *bias, float *out)
{
    const struct window *window = &kernel->parameters.window;
    bool maximum = kernel->kind == KERNEL_MAX_POOL;
    int layers = kernel->kind == KERNEL_UNFOLD ? window->taps : 1;
    int planes = kernel->count / window->out_plane / layers;
    float start = maximum ? -INFINITY : 0;
    for (int plane = 0; plane < planes; plane++) {
        int filter = plane % window->filters;
        for (int tap = 0; tap < window->taps; tap++) {
            float *layer = &out[(plane * layers + tap % layers) * window->out_plane];
            if (tap < layers)
                fill(layer, window->out_plane, bias ? bias[filter] : start);
            struct reach reach[3];
            for (int axis = WIDTH, rest = tap; axis >= DEPTH; rest /= window->axes[axis--].size)
                reach[axis] = reach_of(&window->axes[axis], rest % window->axes[axis].size);
            apply_tap(&in[plane / window->multiplier * window->in_plane], layer, window->axes,
                      reach, maximum, filters ? filters[filter * window->taps + tap] : 1);
        }
    }
    if (kernel->kind == KERNEL_AVERAGE_POOL)
        divide_by_taps(out, planes, window);
}

static void multiply(const float *a, const float *b, float *out, int count, const struct product *p)
{
    for (int i = 0; i < count; i++)
        cblas_sgemm(CblasRowMajor, p->transpose_a ? CblasTrans : CblasNoTrans,
                    p->transpose_b ? CblasTrans : CblasNoTrans, p->m, p->n, p->k, p->alpha,
                    &a[i % p->groups * p->m * p->k], p->transpose_a ? p->m : p->k,
                    &b[i * p->k * p->n], p->transpose_b ? p->k : p->n, p->beta,
                    &out[i * p->m * p->n], p->n);
}

static exectime_status *launch(struct device *device, const struct kernel *kernel,
                               void *const buffers[OPERAND_COUNT])
{
    (void)device;
    const float *a = buffers[A], *b = buffers[B], *c = buffers[C];
    float *out = buffers[OUT];
    switch (kernel->kind) {
    case KERNEL_ADD:
        add(a, b, out, kernel->count, &kernel->parameters.broadcast);
        break;
    case KERNEL_CLIP:
        clip(a, out, kernel->count, b ? *b : kernel->parameters.bounds.low,
             c ? *c : kernel->parameters.bounds.high);
        break;
    case KERNEL_COPY:
        copy(a, out, kernel->count, &kernel->parameters.rows);
        break;
    case KERNEL_MEAN:
        mean(a, out, kernel->count, &kernel->parameters.reduction);
        break;
    case KERNEL_SOFTMAX:
        softmax(a, out, kernel->count, &kernel->parameters.reduction);
        break;
    case KERNEL_UNFOLD:
    case KERNEL_DEPTHWISE:
    case KERNEL_MAX_POOL:
    case KERNEL_AVERAGE_POOL:
        slide(kernel, a, b, c, out);
        break;
    case KERNEL_PRODUCT:
        multiply(a, b, out, kernel->count, &kernel->parameters.product);
        break;
    }
    return NULL;
}

static exectime_status *allocate(struct device *device, size_t size, void **buffer)
{
    (void)device;
    return posix_memalign(buffer, 64, size) ? NO_MEMORY() : NULL;
}

static exectime_status *finish(struct device *device)
{
    (void)device;
    return NULL;
}

static void close_cpu(struct device *device)
{
    exectime_backend_free(device->backend);
    free(device);
}

exectime_status *cpu_open(struct device **device)
{
    if (!(*device = malloc(sizeof **device)))
        return NO_MEMORY();
    **device = (struct device){.allocate = allocate,
                               .release = free,
                               .launch = launch,
                               .finish = finish,
                               .close = close_cpu};
    return exectime_cpu_backend_new("cpu", &(*device)->backend);
}
