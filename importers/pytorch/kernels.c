#include "importers/pytorch/kernels.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

/* A stream may start a kernel before the last has ended, so neighbours can overlap a little. */
#define MAX_OVERRUN_NS (100 * XT_MICROSECOND)

/* An id of 0 is none. */
typedef struct command {
    xt_trace_span span;
    uint64_t launch_id;
    uint64_t op_id;
} command;

/* A launch or an op. */
typedef struct anchor {
    uint64_t id;
    uint64_t thread;
    int64_t start_ns, end_ns, order;
    bool encloses;
    bool launches_graph;
} anchor;

static int by_id(const void *left, const void *right)
{
    const anchor *a = left, *b = right;
    XT_ORDER_BY(a->id, b->id);
    XT_ORDER_BY(a->start_ns, b->start_ns);
    return 0;
}

static int by_start(const command *a, const command *b)
{
    XT_ORDER_BY(a->span.start_ns, b->span.start_ns);
    XT_ORDER_BY(a->span.order, b->span.order);
    return 0;
}

static int by_stream(const void *left, const void *right)
{
    const command *a = left, *b = right;
    XT_ORDER_BY(a->span.thread, b->span.thread);
    return by_start(a, b);
}

static int by_device(const void *left, const void *right)
{
    const command *a = left, *b = right;
    XT_ORDER_BY((uintptr_t)xt_timed_device(&a->span), (uintptr_t)xt_timed_device(&b->span));
    return by_start(a, b);
}

static int by_launch(const void *left, const void *right)
{
    const command *a = left, *b = right;
    XT_ORDER_BY(a->launch_id, b->launch_id);
    return by_start(a, b);
}

static int by_op(const void *left, const void *right)
{
    const command *a = left, *b = right;
    XT_ORDER_BY(a->op_id, b->op_id);
    return by_start(a, b);
}

xt_pytorch_kernels xt_pytorch_kernels_start(xt_chrome_trace *trace)
{
    return (xt_pytorch_kernels){
        .trace = trace,
        .launches = {.item_size = sizeof(anchor), .compare = by_id},
        .ops = {.item_size = sizeof(anchor), .compare = by_id},
        .by_stream = {.item_size = sizeof(command), .compare = by_stream},
        .by_device = {.item_size = sizeof(command), .compare = by_device},
        .by_launch = {.item_size = sizeof(command), .compare = by_launch},
        .by_op = {.item_size = sizeof(command), .compare = by_op},
        .first_launched_ns = INT64_MAX,
    };
}

exectime_status *xt_pytorch_kernels_add(xt_pytorch_kernels *kernels, json_object *event,
                                        const xt_trace_span *span)
{
    json_object *args = xt_json_find(event, "args");
    const uint64_t launch_id = xt_chrome_id(args, "correlation");
    uint64_t op_id = xt_chrome_id(args, "External id");
    op_id = op_id ? op_id : xt_chrome_id(args, "external id");
    if (span->kind == XT_SPAN_COMMAND) {
        kernels->commands++;
        /* Up to about PyTorch 2.2, a command's "External id" may only repeat its correlation. */
        return xt_sorter_add(&kernels->by_stream,
                             &(command){*span, launch_id, op_id == launch_id ? 0 : op_id});
    }
    anchor place = {op_id,       span->thread,   span->start_ns, span->end_ns,
                    span->order, span->encloses, false};
    if (span->kind == XT_SPAN_OP && op_id)
        XT_TRY(xt_sorter_add(&kernels->ops, &place));
    if (span->kind == XT_SPAN_CALL && launch_id) {
        place.id = launch_id;
        place.launches_graph = strstr(xt_chrome_text(event, "name"), "GraphLaunch") != NULL;
        XT_TRY(xt_sorter_add(&kernels->launches, &place));
        if (!kernels->first_launch_id || launch_id < kernels->first_launch_id)
            kernels->first_launch_id = launch_id;
    }
    return xt_chrome_trace_add(kernels->trace, span);
}

/* The kernels of one graph may run side by side, though the trace gives them one stream. */
static bool outlasts(const command *first, const command *next)
{
    return first->span.thread == next->span.thread && first->span.start_ns < next->span.start_ns &&
           (!first->launch_id || first->launch_id != next->launch_id) &&
           first->span.end_ns - next->span.end_ns > MAX_OVERRUN_NS;
}

static exectime_status *check_durations(xt_pytorch_kernels *kernels)
{
    const void *next;
    XT_TRY(xt_sorter_start(&kernels->by_stream));
    XT_TRY(xt_sorter_next(&kernels->by_stream, &next));
    while (next) {
        command each = *(const command *)next;
        XT_TRY(xt_sorter_next(&kernels->by_stream, &next));
        if (each.span.device_ns < 0 || (next && outlasts(&each, next))) {
            kernels->impossible++;
            each.span.device_ns = -1;
            each.span.end_ns = each.span.start_ns;
        }
        XT_TRY(xt_sorter_add(&kernels->by_device, &each));
    }
    xt_sorter_release(&kernels->by_stream);
    return NULL;
}

static exectime_status *measure_idling(xt_pytorch_kernels *kernels)
{
    const xt_trace_device *device = NULL;
    int64_t busy_until_ns = 0;
    bool follows_unknown = false;
    XT_TRY(xt_sorter_start(&kernels->by_device));
    for (const void *item;;) {
        XT_TRY(xt_sorter_next(&kernels->by_device, &item));
        if (!item)
            break;
        command each = *(const command *)item;
        xt_trace_span *span = &each.span;
        if (xt_timed_device(span) != device)
            busy_until_ns = 0;
        device = xt_timed_device(span);
        span->device_start_ns = span->start_ns;
        if (span->start_ns > busy_until_ns && !follows_unknown)
            span->idle_ns = span->start_ns - busy_until_ns;
        follows_unknown = span->device_ns < 0;
        busy_until_ns = span->end_ns > busy_until_ns ? span->end_ns : busy_until_ns;
        XT_TRY(xt_sorter_add(&kernels->by_launch, &each));
    }
    xt_sorter_release(&kernels->by_device);
    return NULL;
}

static exectime_status *place_at(xt_pytorch_kernels *kernels, xt_trace_span span, const anchor *at)
{
    span.thread = at->thread;
    span.start_ns = at->start_ns;
    span.end_ns = at->end_ns;
    span.order = at->order;
    span.encloses = at->encloses;
    return xt_chrome_trace_add(kernels->trace, &span);
}

/* `match` is NULL for a command that has none. */
typedef exectime_status *pair_fn(xt_pytorch_kernels *kernels, command *each, const anchor *match);

static exectime_status *pair_with_launch(xt_pytorch_kernels *kernels, command *each,
                                         const anchor *launch)
{
    if (!launch)
        return xt_sorter_add(&kernels->by_op, each);
    if (each->span.start_ns < kernels->first_launched_ns)
        kernels->first_launched_ns = each->span.start_ns;
    return place_at(kernels, each->span, launch);
}

/* With neither a launch nor an op, a command belongs to the run that is under way when it starts,
 * unless it is older than all the commands that do have a launch. */
static exectime_status *pair_with_op(xt_pytorch_kernels *kernels, command *each, const anchor *op)
{
    if (op)
        return place_at(kernels, each->span, op);
    each->span.was_queued_before = each->launch_id && kernels->first_launched_ns != INT64_MAX &&
                                   (each->launch_id < kernels->first_launch_id ||
                                    each->span.start_ns < kernels->first_launched_ns);
    kernels->queued += each->span.was_queued_before;
    return xt_chrome_trace_add(kernels->trace, &each->span);
}

static exectime_status *join(xt_pytorch_kernels *kernels, xt_sorter *anchors, xt_sorter *commands,
                             pair_fn *pair)
{
    const void *next_anchor, *next_command;
    XT_TRY(xt_sorter_start(anchors));
    XT_TRY(xt_sorter_start(commands));
    XT_TRY(xt_sorter_next(anchors, &next_anchor));
    XT_TRY(xt_sorter_next(commands, &next_command));
    for (uint64_t paired = 0; next_anchor || next_command;) {
        const anchor *place = next_anchor;
        command each = next_command ? *(const command *)next_command : (command){0};
        const uint64_t id = anchors == &kernels->ops ? each.op_id : each.launch_id;
        if (place && (!next_command || place->id < id)) {
            kernels->empty_graphs += place->launches_graph && place->id != paired;
            XT_TRY(xt_sorter_next(anchors, &next_anchor));
            continue;
        }
        paired = id;
        XT_TRY(pair(kernels, &each, place && place->id == id ? place : NULL));
        XT_TRY(xt_sorter_next(commands, &next_command));
    }
    xt_sorter_release(anchors);
    xt_sorter_release(commands);
    return NULL;
}

exectime_status *xt_pytorch_kernels_finish(xt_pytorch_kernels *kernels)
{
    kernels->trace->timeline.has_kernels = kernels->commands;
    XT_TRY(check_durations(kernels));
    XT_TRY(measure_idling(kernels));
    XT_TRY(join(kernels, &kernels->launches, &kernels->by_launch, pair_with_launch));
    return join(kernels, &kernels->ops, &kernels->by_op, pair_with_op);
}

void xt_pytorch_kernels_release(xt_pytorch_kernels *kernels)
{
    xt_sorter_release(&kernels->launches);
    xt_sorter_release(&kernels->ops);
    xt_sorter_release(&kernels->by_stream);
    xt_sorter_release(&kernels->by_device);
    xt_sorter_release(&kernels->by_launch);
    xt_sorter_release(&kernels->by_op);
}
