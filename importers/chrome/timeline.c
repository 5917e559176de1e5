#include "importers/chrome/timeline.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <stdlib.h>

/* A span that has begun, and what is known so far of those directly in it. */
typedef struct frame {
    xt_timed_op op;
    int64_t inner_host_ns;
    int64_t inner_total_ns;
    int64_t inner_device_ns;
    xt_trace_device *inner_device; /* NULL if none of them was timed on a device */
    bool has_inner_ops;
    uint64_t most_inner_work;
} frame;

typedef struct thread {
    UT_hash_handle hh;
    uint64_t id;
    frame *frames; /* the outermost first */
    size_t depth;
    size_t capacity;
    xt_timed_run run; /* the last that it began; all zero if none */
    int64_t run_end_ns;
} thread;

typedef struct sweep {
    xt_chrome_timeline *timeline;
    const xt_chrome_timeline_visitor *visitor;
    thread *threads;
    size_t next_pruning; /* at this many threads */
    uint64_t runs_begun;
    thread *last_runner;
    int64_t runs_end_ns; /* the latest end of any run so far */
} sweep;

static int rank(const xt_trace_span *span)
{
    if (span->kind == XT_SPAN_RUN)
        return 0;
    return span->encloses ? 1 : span->start_ns == span->end_ns ? 2 : 3;
}

int xt_trace_span_compare(const void *left, const void *right)
{
    const xt_trace_span *a = left;
    const xt_trace_span *b = right;
    XT_ORDER_BY(a->start_ns, b->start_ns);
    XT_ORDER_BY(rank(a), rank(b));
    XT_ORDER_BY(b->end_ns, a->end_ns);
    XT_ORDER_BY(a->order, b->order);
    XT_ORDER_BY(a->kind, b->kind);
    return 0;
}

static int64_t duration_of(const xt_trace_span *span)
{
    return span->kind == XT_SPAN_COMMAND ? 0 : span->end_ns - span->start_ns;
}

static bool is_sample(const xt_trace_span *span)
{
    return span->kind == XT_SPAN_OP || span->kind == XT_SPAN_COMMAND;
}

static void work_out_sample(const xt_chrome_timeline *timeline, frame *closing)
{
    xt_trace_span *span = &closing->op.span;
    if (span->device_ns < 0 && closing->inner_device && timeline->parents_join_device) {
        span->device_ns = 0;
        span->device = closing->inner_device;
    }
    int64_t host_ns = duration_of(span);
    int64_t self_ns = host_ns > closing->inner_host_ns ? host_ns - closing->inner_host_ns : 0;
    int64_t ns = closing->inner_device ? xt_add_ns(self_ns, closing->inner_total_ns) : host_ns;
    if (span->device_ns >= 0) {
        self_ns = span->device_ns;
        ns = xt_add_ns(self_ns, closing->inner_device_ns);
    }
    closing->op.sample = (xt_sample){ns, self_ns, host_ns};
    closing->op.is_wrapper =
        closing->has_inner_ops && (!span->device_ns || closing->most_inner_work >= span->op->work);
}

/* A transfer counts for the end that is not the host. */
static xt_trace_device *timed_device(const xt_trace_span *span)
{
    return span->destination && !span->device->has_kernels ? span->destination : span->device;
}

static void add_to_parent(frame *parent, const frame *child)
{
    const xt_trace_span *span = &child->op.span;
    const bool sampled = is_sample(span);
    const bool on_device = sampled && span->device_ns >= 0;
    parent->inner_host_ns =
        xt_add_ns(parent->inner_host_ns,
                  span->kind == XT_SPAN_MODULE ? child->inner_host_ns : duration_of(span));
    parent->inner_total_ns =
        xt_add_ns(parent->inner_total_ns, sampled ? child->op.sample.ns : child->inner_total_ns);
    parent->inner_device_ns = xt_add_ns(parent->inner_device_ns,
                                        on_device ? child->op.sample.ns : child->inner_device_ns);
    if (!parent->inner_device)
        parent->inner_device = on_device ? timed_device(span) : child->inner_device;
    parent->has_inner_ops |= sampled || child->has_inner_ops;
    uint64_t work = sampled ? span->op->work : 0;
    work = work > child->most_inner_work ? work : child->most_inner_work;
    if (work > parent->most_inner_work)
        parent->most_inner_work = work;
}

static exectime_status *close_frame(sweep *self, thread *own)
{
    frame *closing = &own->frames[--own->depth];
    if (is_sample(&closing->op.span)) {
        work_out_sample(self->timeline, closing);
        XT_TRY(self->visitor->op(self->visitor->user, &closing->op));
    }
    if (own->depth)
        add_to_parent(closing - 1, closing);
    return NULL;
}

static bool contains(const xt_chrome_timeline *timeline, const xt_trace_span *parent,
                     const xt_trace_span *span)
{
    if (span->kind == XT_SPAN_COMMAND && span->order == parent->order)
        return true;
    return span->start_ns < parent->end_ns && span->end_ns - timeline->slack_ns <= parent->end_ns;
}

static exectime_status *close_outside(sweep *self, thread *own, const xt_trace_span *next)
{
    while (own->depth && !contains(self->timeline, &own->frames[own->depth - 1].op.span, next))
        XT_TRY(close_frame(self, own));
    return NULL;
}

static exectime_status *end_run(sweep *self, thread *own)
{
    xt_timed_run run = own->run;
    own->run = (xt_timed_run){0};
    return run.number ? self->visitor->run(self->visitor->user, &run) : NULL;
}

static void free_thread(thread *own)
{
    free(own->frames);
    free(own);
}

/* A server may start a thread for each run, so those that have nothing open are forgotten. */
static exectime_status *prune_threads(sweep *self, int64_t now_ns)
{
    size_t left = HASH_COUNT(self->threads);
    thread *own, *next;
    HASH_ITER (hh, self->threads, own, next) {
        while (own->depth && own->frames[own->depth - 1].op.span.end_ns < now_ns)
            XT_TRY(close_frame(self, own));
        if (own->run_end_ns < now_ns)
            XT_TRY(end_run(self, own));
        if (own->depth || own->run.number)
            continue;
        self->last_runner = self->last_runner == own ? NULL : self->last_runner;
        HASH_DEL(self->threads, own); /* NOLINT(*.Malloc): it misreads uthash's links */
        free_thread(own);
        left--;
    }
    self->next_pruning = 2 * left + 64;
    return NULL;
}

static exectime_status *find_thread(sweep *self, const xt_trace_span *span, thread **found)
{
    HASH_FIND(hh, self->threads, &span->thread, sizeof span->thread, *found);
    if (*found)
        return NULL;
    if (HASH_COUNT(self->threads) >= self->next_pruning)
        XT_TRY(prune_threads(self, span->start_ns));
    thread *own = calloc(1, sizeof *own);
    if (!own)
        return xt_no_memory();
    own->id = span->thread;
    HASH_ADD(hh, self->threads, id, sizeof own->id, own); /* NOLINT(*.Malloc): as above */
    *found = XT_HASH_KEEP(own);
    return *found ? NULL : xt_no_memory();
}

static bool is_running(const thread *own, int64_t now_ns)
{
    return own && own->run.number && now_ns <= own->run_end_ns;
}

/* The ops of a thread with no run of its own, such as a worker or autograd's, belong to the run
 * that began last of those that are under way. */
static xt_timed_run *run_around(const sweep *self, thread *own, int64_t now_ns)
{
    if (is_running(own, now_ns))
        return &own->run;
    if (is_running(self->last_runner, now_ns))
        return &self->last_runner->run;
    xt_timed_run *latest = NULL;
    for (thread *other = self->threads; other && now_ns <= self->runs_end_ns;
         other = other->hh.next)
        if (is_running(other, now_ns) && (!latest || other->run.number > latest->number))
            latest = &other->run;
    return latest;
}

static exectime_status *begin_run(sweep *self, thread *own, const xt_trace_span *span)
{
    XT_TRY(end_run(self, own));
    own->run = (xt_timed_run){.number = ++self->runs_begun, .latency_ns = duration_of(span)};
    own->run_end_ns = span->end_ns;
    self->last_runner = own;
    if (span->end_ns > self->runs_end_ns)
        self->runs_end_ns = span->end_ns;
    return NULL;
}

static exectime_status *begin_span(sweep *self, const xt_trace_span *span)
{
    thread *own;
    XT_TRY(find_thread(self, span, &own));
    if (span->kind == XT_SPAN_RUN)
        return begin_run(self, own, span);
    XT_TRY(close_outside(self, own, span));
    if (own->depth == own->capacity)
        XT_TRY(XT_RESERVE(own->frames, own->capacity, own->depth + 1));
    const char *outer = own->depth ? own->frames[own->depth - 1].op.span.label : "";
    xt_timed_op *op = &own->frames[own->depth].op;
    own->frames[own->depth++] = (frame){.op = {.span = *span, .runs_begun = self->runs_begun}};
    if (span->kind == XT_SPAN_ANNOTATION || span->kind == XT_SPAN_MODULE)
        return xt_chrome_catalog_path(&self->timeline->catalog, outer, span->label,
                                      &op->span.label);
    if (!span->label[0])
        op->span.label = outer;
    xt_timed_run *run = is_sample(span) ? run_around(self, own, span->start_ns) : NULL;
    if (run) {
        op->run = run->number;
        run->ops += span->device_ns != 0;
    }
    return span->kind == XT_SPAN_COMMAND ? close_frame(self, own) : NULL;
}

static exectime_status *sweep_spans(sweep *self)
{
    XT_TRY(xt_sorter_start(&self->timeline->spans));
    for (const void *span;;) {
        XT_TRY(xt_sorter_next(&self->timeline->spans, &span));
        if (!span)
            return prune_threads(self, INT64_MAX);
        XT_TRY(begin_span(self, span));
    }
}

exectime_status *xt_chrome_timeline_visit(xt_chrome_timeline *timeline,
                                          const xt_chrome_timeline_visitor *visitor)
{
    sweep self = {.timeline = timeline, .visitor = visitor};
    exectime_status *status = sweep_spans(&self);
    XT_HASH_FREE(self.threads, free_thread);
    return status;
}
