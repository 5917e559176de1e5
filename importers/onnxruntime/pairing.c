/* Launches and kernels are sorted by node, and then each node's are gone through together by time.
 * A GPU may be far behind the host, so a kernel goes to the oldest launch that can be its own. */
#include "importers/onnxruntime/pairing.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

static int launches_by_time(const void *left, const void *right)
{
    const xt_trace_span *a = &((const xt_ort_launch *)left)->span;
    const xt_trace_span *b = &((const xt_ort_launch *)right)->span;
    XT_ORDER_BY(a->start_ns, b->start_ns);
    XT_ORDER_BY(a->kind, b->kind);
    XT_ORDER_BY(b->order, a->order);
    return 0;
}

static int launches_by_node(const void *left, const void *right)
{
    XT_ORDER_BY(((const xt_ort_launch *)left)->id, ((const xt_ort_launch *)right)->id);
    return launches_by_time(left, right);
}

static int kernels_by_time(const void *left, const void *right)
{
    const xt_ort_kernel *a = left;
    const xt_ort_kernel *b = right;
    XT_ORDER_BY(a->start_ns, b->start_ns);
    XT_ORDER_BY(b->order, a->order);
    return 0;
}

static int kernels_by_node(const void *left, const void *right)
{
    const xt_ort_kernel *a = left;
    const xt_ort_kernel *b = right;
    XT_ORDER_BY(a->id, b->id);
    XT_ORDER_BY(a->correlation, b->correlation);
    return kernels_by_time(left, right);
}

xt_ort_pairing xt_ort_pairing_start(void)
{
    return (xt_ort_pairing){
        .launches = {.item_size = sizeof(xt_ort_launch), .compare = launches_by_time},
        .kernels = {.item_size = sizeof(xt_ort_kernel), .compare = kernels_by_time},
    };
}

typedef struct merge {
    xt_ort_pairing *pairing;
    exectime_status *(*take)(void *user, const xt_ort_launch *launch);
    void *user;
    xt_sorter launches; /* both by node */
    xt_sorter kernels;
    xt_ort_launch current; /* has no op before the first */
    xt_ort_kernel first;   /* of the current launch, if that has any */
    const xt_ort_launch *next;
    uint64_t clock_offset_us; /* from this node's starts to their correlation ids; 0 if unknown */
} merge;

static exectime_status *sort_launches(merge *self)
{
    xt_ort_pairing *pairing = self->pairing;
    int64_t run_end_ns = -1;
    XT_TRY(xt_sorter_start(&pairing->launches));
    for (const void *item;;) {
        XT_TRY(xt_sorter_next(&pairing->launches, &item));
        if (!item)
            return xt_sorter_start(&self->launches);
        xt_ort_launch launch = *(const xt_ort_launch *)item;
        if (launch.span.kind == XT_SPAN_RUN) {
            run_end_ns = launch.span.end_ns > run_end_ns ? launch.span.end_ns : run_end_ns;
            continue;
        }
        launch.run_end_ns = run_end_ns < launch.span.start_ns ? INT64_MAX : run_end_ns;
        launch.id = pairing->by_place ? (uint64_t)launch.span.order
                    : pairing->by_op  ? launch.op_id
                                      : launch.id;
        XT_TRY(xt_sorter_add(&self->launches, &launch));
    }
}

static exectime_status *sort_kernels(merge *self)
{
    xt_ort_pairing *pairing = self->pairing;
    uint64_t last_id = 0;
    XT_TRY(xt_sorter_start(&pairing->kernels));
    for (const void *item;;) {
        XT_TRY(xt_sorter_next(&pairing->kernels, &item));
        if (!item)
            return xt_sorter_start(&self->kernels);
        xt_ort_kernel kernel = *(const xt_ort_kernel *)item;
        /* WebGPU has one queue, so another node's kernel ends a launch. */
        kernel.begins_launch = kernel.own_clock && kernel.id != last_id;
        last_id = kernel.id;
        kernel.id = pairing->by_place ? (uint64_t)kernel.follows
                    : pairing->by_op  ? kernel.op_id
                                      : kernel.id;
        XT_TRY(xt_sorter_add(&self->kernels, &kernel));
    }
}

static exectime_status *advance(merge *self)
{
    if (self->current.span.op)
        XT_TRY(self->take(self->user, &self->current));
    if (!self->next || self->next->id != self->current.id)
        self->clock_offset_us = 0;
    self->current = self->next ? *self->next : (xt_ort_launch){0};
    const void *next;
    XT_TRY(xt_sorter_next(&self->launches, &next));
    self->next = next;
    return NULL;
}

static uint64_t start_us(const xt_ort_launch *launch)
{
    return (uint64_t)(launch->span.start_ns / XT_MICROSECOND);
}

static bool next_can_have(const merge *self, const xt_ort_kernel *kernel)
{
    const xt_ort_launch *next = self->next;
    return next && next->id == kernel->id &&
           (kernel->own_clock || kernel->correlation || next->span.start_ns <= kernel->start_ns);
}

static bool is_surely_another_launch(const merge *self, const xt_ort_kernel *kernel)
{
    return kernel->begins_launch || kernel->correlation != self->first.correlation;
}

static bool is_past_current_run(const merge *self, const xt_ort_kernel *kernel)
{
    return !kernel->own_clock && kernel->start_ns > self->current.run_end_ns &&
           kernel->start_ns >= self->next->span.start_ns;
}

/* Whether the kernel belongs to a later launch of the current one's node. */
static bool is_for_later(const merge *self, const xt_ort_kernel *kernel)
{
    if (!next_can_have(self, kernel))
        return false;
    if (self->current.span.device_ns >= 0)
        return is_surely_another_launch(self, kernel) ||
               (!kernel->correlation &&
                (kernel->program == self->first.program || is_past_current_run(self, kernel)));
    if (self->clock_offset_us)
        return start_us(self->next) + self->clock_offset_us <= kernel->correlation;
    return is_past_current_run(self, kernel);
}

static exectime_status *add_kernel(merge *self, const xt_ort_kernel *kernel)
{
    xt_ort_launch *current = &self->current;
    while (self->next && self->next->id <= kernel->id &&
           (!current->span.op || current->id != kernel->id || is_for_later(self, kernel)))
        XT_TRY(advance(self));
    const bool has_kernels = current->span.device_ns >= 0;
    if (!current->span.op || current->id != kernel->id ||
        (has_kernels && is_surely_another_launch(self, kernel))) {
        self->pairing->stray_kernels++;
        return NULL;
    }
    if (!has_kernels)
        self->first = *kernel;
    if (!self->clock_offset_us && kernel->correlation > start_us(current))
        self->clock_offset_us = kernel->correlation - start_us(current);
    current->span.device_ns = xt_add_ns(has_kernels ? current->span.device_ns : 0, kernel->ns);
    return NULL;
}

static exectime_status *merge_all(merge *self)
{
    XT_TRY(sort_launches(self));
    XT_TRY(sort_kernels(self));
    xt_ort_pairing_release(self->pairing);
    XT_TRY(advance(self));
    for (const void *kernel;;) {
        XT_TRY(xt_sorter_next(&self->kernels, &kernel));
        if (!kernel)
            break;
        XT_TRY(add_kernel(self, kernel));
    }
    while (self->next || self->current.span.op)
        XT_TRY(advance(self));
    return NULL;
}

exectime_status *xt_ort_pair(xt_ort_pairing *pairing,
                             exectime_status *(*take)(void *user, const xt_ort_launch *launch),
                             void *user)
{
    merge self = {
        pairing,
        take,
        user,
        .launches = {.item_size = sizeof(xt_ort_launch), .compare = launches_by_node},
        .kernels = {.item_size = sizeof(xt_ort_kernel), .compare = kernels_by_node},
    };
    exectime_status *status = merge_all(&self);
    xt_sorter_release(&self.launches);
    xt_sorter_release(&self.kernels);
    return status;
}

void xt_ort_pairing_release(xt_ort_pairing *pairing)
{
    xt_sorter_release(&pairing->launches);
    xt_sorter_release(&pairing->kernels);
}
