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
    bool lost_kernel; /* one in it has no known time */
    uint64_t inner_work;
} frame;

typedef struct thread {
    UT_hash_handle hh;
    uint64_t id;
    frame *frames; /* the outermost first */
    size_t depth;
    size_t capacity;
    xt_timed_run run; /* the last that it began; all zero if none */
    int64_t run_start_ns;
    int64_t run_end_ns;
    const char *run_label;
    int64_t finish_ns;      /* when the run and its kernels had all ended */
    int64_t last_finish_ns; /* the same for the run before it */
} thread;

typedef struct sweep {
    xt_chrome_timeline *timeline;
    const xt_chrome_timeline_visitor *visitor;
    thread *threads;
    size_t next_pruning; /* at this many threads */
    uint64_t runs_begun;
    bool runs_were_found;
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
        closing->has_inner_ops && (!span->device_ns || closing->inner_work >= span->op->work);
}

static void add_to_parent(frame *parent, const frame *child)
{
    const xt_trace_span *span = &child->op.span;
    const bool sampled = xt_trace_span_is_sample(span);
    const bool on_device = sampled && span->device_ns >= 0;
    parent->inner_host_ns =
        xt_add_ns(parent->inner_host_ns,
                  span->kind == XT_SPAN_MODULE ? child->inner_host_ns : duration_of(span));
    parent->inner_total_ns =
        xt_add_ns(parent->inner_total_ns, sampled ? child->op.sample.ns : child->inner_total_ns);
    parent->inner_device_ns = xt_add_ns(parent->inner_device_ns,
                                        on_device ? child->op.sample.ns : child->inner_device_ns);
    if (!parent->inner_device)
        parent->inner_device = on_device ? xt_timed_device(span) : child->inner_device;
    parent->has_inner_ops |= sampled || child->has_inner_ops;
    parent->lost_kernel |= child->lost_kernel;
    const uint64_t work = sampled ? span->op->work : 0;
    parent->inner_work =
        xt_add_count(parent->inner_work, work > child->inner_work ? work : child->inner_work);
}

static exectime_status *close_frame(sweep *self, thread *own)
{
    frame *closing = &own->frames[--own->depth];
    if (xt_trace_span_is_sample(&closing->op.span)) {
        work_out_sample(self->timeline, closing);
        /* Its time on the host would pass for that of an op on the CPU. */
        if (!closing->lost_kernel || closing->op.span.device_ns >= 0)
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
    /* The driver's calls are timed by another clock, so one may seem to outlast its op. */
    if (!span->encloses && (span->kind == XT_SPAN_CALL || span->kind == XT_SPAN_COMMAND))
        return span->start_ns < parent->end_ns;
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
    if (run.number && self->runs_were_found) {
        /* The wait for the kernels of the run before is not this run's time. */
        const bool queued =
            own->last_finish_ns > own->run_start_ns && own->last_finish_ns < own->finish_ns;
        run.latency_ns = own->finish_ns - (queued ? own->last_finish_ns : own->run_start_ns);
        own->last_finish_ns = own->finish_ns;
    }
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

/* A thread with no run of its own, such as a worker or autograd's, joins the newest open run. */
static thread *runner_at(const sweep *self, thread *own, int64_t now_ns)
{
    if (is_running(own, now_ns))
        return own;
    if (is_running(self->last_runner, now_ns))
        return self->last_runner;
    thread *latest = NULL;
    for (thread *other = self->threads; other && now_ns <= self->runs_end_ns;
         other = other->hh.next)
        if (is_running(other, now_ns) && (!latest || other->run.number > latest->run.number))
            latest = other;
    return latest;
}

static exectime_status *begin_run(sweep *self, thread *own, const xt_trace_span *span)
{
    XT_TRY(end_run(self, own));
    own->run = (xt_timed_run){.number = ++self->runs_begun, .latency_ns = duration_of(span)};
    own->run_start_ns = span->start_ns;
    own->run_end_ns = own->finish_ns = span->end_ns;
    own->run_label = self->runs_were_found ? span->label : NULL;
    self->last_runner = own;
    if (span->end_ns > self->runs_end_ns)
        self->runs_end_ns = span->end_ns;
    return NULL;
}

/* The innermost op around the last frame, or NULL. */
static frame *launcher_of(const thread *own)
{
    for (size_t depth = own->depth - 1; depth--;)
        if (own->frames[depth].op.span.kind == XT_SPAN_OP)
            return &own->frames[depth];
    return NULL;
}

static exectime_status *report_command(const sweep *self, thread *runner, xt_timed_op command,
                                       const xt_trace_op *op)
{
    xt_trace_span *span = &command.span;
    const int64_t end_ns = xt_add_ns(span->device_start_ns, span->device_ns);
    runner->finish_ns = end_ns > runner->finish_ns ? end_ns : runner->finish_ns;
    const int64_t in_run_ns = span->device_start_ns - runner->run_start_ns;
    if (span->idle_ns > in_run_ns)
        span->idle_ns = in_run_ns > 0 ? in_run_ns : 0;
    return self->visitor->command ? self->visitor->command(self->visitor->user, &command, op)
                                  : NULL;
}

/* Takes the last frame, which is a command's. */
static exectime_status *close_command(sweep *self, thread *own, thread *runner)
{
    xt_timed_op *command = &own->frames[own->depth - 1].op;
    xt_trace_span *span = &command->span;
    frame *launcher = launcher_of(own);
    if (span->device_ns < 0) {
        if (launcher)
            launcher->lost_kernel = true;
        own->depth--;
        return NULL;
    }
    xt_trace_span *op = launcher ? &launcher->op.span : NULL;
    op = op && !op->has_vague_name && !span->destination ? op : NULL;
    span->label = op ? op->label : span->label;
    if (runner)
        XT_TRY(report_command(self, runner, *command, op ? op->op : span->op));
    if (!op)
        return close_frame(self, own);
    if (op->device_ns < 0) {
        op->device = span->device;
        op->device_ns = 0;
    }
    /* An op that ran on two kinds of GPU has a sample on each. */
    if (strcmp(op->device->name, span->device->name) != 0) {
        span->op = op->op;
        return close_frame(self, own);
    }
    op->device_ns = xt_add_ns(op->device_ns, span->device_ns);
    own->depth--;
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
        return xt_chrome_catalog_path(&self->timeline->catalog, outer,
                                      span->label == own->run_label ? "" : span->label,
                                      &op->span.label);
    if (!span->label[0])
        op->span.label = outer;
    op->span.is_bookkeeping &= self->timeline->has_kernels;
    thread *runner = xt_trace_span_is_sample(span) && !span->was_queued_before
                         ? runner_at(self, own, span->start_ns)
                         : NULL;
    if (runner) {
        op->run = runner->run.number;
        /* A kernel in an op is counted with it. */
        runner->run.ops += span->device_ns != 0 && (span->kind == XT_SPAN_OP || !launcher_of(own));
    }
    return span->kind == XT_SPAN_COMMAND ? close_command(self, own, runner) : NULL;
}

static exectime_status *sweep_spans(sweep *self)
{
    xt_sorter *spans = &self->timeline->spans;
    xt_sorter *runs = &self->timeline->found_runs;
    const void *span, *run;
    XT_TRY(xt_sorter_start(spans));
    XT_TRY(xt_sorter_start(runs));
    XT_TRY(xt_sorter_next(spans, &span));
    XT_TRY(xt_sorter_next(runs, &run));
    self->runs_were_found = run;
    while (span) {
        const bool run_is_next = run && xt_trace_span_compare(run, span) <= 0;
        XT_TRY(begin_span(self, run_is_next ? run : span));
        XT_TRY(run_is_next ? xt_sorter_next(runs, &run) : xt_sorter_next(spans, &span));
    }
    return prune_threads(self, INT64_MAX);
}

exectime_status *xt_chrome_timeline_visit(xt_chrome_timeline *timeline,
                                          const xt_chrome_timeline_visitor *visitor)
{
    sweep self = {.timeline = timeline, .visitor = visitor};
    exectime_status *status = sweep_spans(&self);
    XT_HASH_FREE(self.threads, free_thread);
    return status;
}
