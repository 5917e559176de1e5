/* What CLBlast does not compute. All kernels take the same arguments, and one work-item computes
 * one of `count` things: see device.h. */
#define KERNEL(name, parameters)                                                                   \
    kernel void name(global const float *a, global const float *b, global const float *c,          \
                     global float *out, int count, struct parameters p)

KERNEL(add, broadcast)
{
    int i = get_global_id(0), a_at = 0, b_at = 0;
    if (i >= count)
        return;
    for (int axis = p.rank - 1, rest = i; axis >= 0; rest /= p.dims[axis--]) {
        a_at += rest % p.dims[axis] * p.a_steps[axis];
        b_at += rest % p.dims[axis] * p.b_steps[axis];
    }
    out[i] = b ? a[a_at] + b[b_at] : a[a_at];
}

KERNEL(clip, bounds)
{
    int i = get_global_id(0);
    if (i >= count)
        return;
    float low = b ? *b : p.low, high = c ? *c : p.high;
    float raised = a[i] < low ? low : a[i];
    out[i] = raised > high ? high : raised;
}

KERNEL(copy, rows)
{
    int i = get_global_id(0);
    if (i < count)
        out[p.offset + i / p.length * p.step + i % p.length] = a[i];
}

KERNEL(mean, reduction)
{
    int line = get_global_id(0);
    if (line >= count)
        return;
    int first = line / p.step * p.length * p.step + line % p.step;
    float sum = 0;
    for (int i = 0; i < p.length; i++)
        sum += a[first + i * p.step];
    out[line] = sum / p.length;
}

KERNEL(softmax, reduction)
{
    int line = get_global_id(0), span = p.length * p.step;
    if (line >= count)
        return;
    int first = line / p.step * span + line % p.step, end = first + span;
    float largest = -INFINITY, sum = 0;
    for (int i = first; i < end; i += p.step)
        largest = fmax(largest, a[i]);
    for (int i = first; i < end; i += p.step)
        sum += exp(a[i] - largest);
    for (int i = first; i < end; i += p.step)
        out[i] = exp(a[i] - largest) / sum;
}

/* One field of the window, for depth, height and width. */
#define AXES(field) ((int3)(p.axes[DEPTH].field, p.axes[HEIGHT].field, p.axes[WIDTH].field))

static int3 coordinates(int index, int3 dims)
{
    return (int3)(index / dims.z / dims.y, index / dims.z % dims.y, index % dims.z);
}

static bool within(int3 at, int3 first, int3 end)
{
    return all(at >= first && at < end);
}

/* Where a tap of the window at an output position lies in the input. */
#define TAP_AT(position, tap)                                                                      \
    (coordinates(position, AXES(out)) * AXES(stride) + (tap)*AXES(dilation) - AXES(pad_before))
#define INSIDE(at) within(at, (int3)0, AXES(in))
#define INPUT(plane, at)                                                                           \
    a[(plane)*p.in_plane + ((at).x * p.axes[HEIGHT].in + (at).y) * p.axes[WIDTH].in + (at).z]
#define FOR_EACH_TAP(tap)                                                                          \
    for (int3 tap = 0; tap.x < p.axes[DEPTH].size; tap.x++)                                        \
        for (tap.y = 0; tap.y < p.axes[HEIGHT].size; tap.y++)                                      \
            for (tap.z = 0; tap.z < p.axes[WIDTH].size; tap.z++)

KERNEL(unfold, window)
{
    int i = get_global_id(0), layer = i / p.out_plane;
    if (i >= count)
        return;
    int3 at = TAP_AT(i % p.out_plane, coordinates(layer % p.taps, AXES(size)));
    out[i] = INSIDE(at) ? INPUT(layer / p.taps, at) : 0;
}

KERNEL(depthwise, window)
{
    int i = get_global_id(0), plane = i / p.out_plane, filter = plane % p.filters;
    if (i >= count)
        return;
    global const float *weight = &b[filter * p.taps];
    float sum = c ? c[filter] : 0;
    FOR_EACH_TAP(tap)
    {
        int3 at = TAP_AT(i % p.out_plane, tap);
        if (INSIDE(at))
            sum += *weight * INPUT(plane / p.multiplier, at);
        weight++;
    }
    out[i] = sum;
}

KERNEL(max_pool, window)
{
    int i = get_global_id(0);
    if (i >= count)
        return;
    float largest = -INFINITY;
    FOR_EACH_TAP(tap)
    {
        int3 at = TAP_AT(i % p.out_plane, tap);
        if (INSIDE(at))
            largest = fmax(largest, INPUT(i / p.out_plane, at));
    }
    out[i] = largest;
}

KERNEL(average_pool, window)
{
    int i = get_global_id(0), counted = 0;
    if (i >= count)
        return;
    float sum = 0;
    FOR_EACH_TAP(tap)
    {
        int3 at = TAP_AT(i % p.out_plane, tap);
        if (INSIDE(at))
            sum += INPUT(i / p.out_plane, at);
        counted += p.count_padding ? within(at, -AXES(pad_before), AXES(in) + AXES(pad_after))
                                   : INSIDE(at);
    }
    out[i] = sum / counted;
}
