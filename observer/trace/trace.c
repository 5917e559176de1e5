#include "observer/trace/trace.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/base/system.h"
#include "observer/observer.h"
#include "observer/spans/ops.h"
#include "observer/spans/run_end.h"

#include <stdlib.h>
#include <unistd.h>

/* A long run is written in parts, which bounds both memory and what a crash can lose. */
#define MAX_UNWRITTEN_OPS 4096
#define MAX_UNWRITTEN_NS (250 * XT_MILLISECOND)

typedef struct traced_op {
    xt_span span;
    xt_trace_site *site; /* NULL while the span is spare */
    pid_t thread;
    bool is_cancelled;
    uint64_t link;
} traced_op;

/* Runs a statement with the timeline locked. A write is where a thread could be cancelled. */
#define WRITING(trace, statement)                                                                  \
    do {                                                                                           \
        XT_DEFER_CANCEL();                                                                         \
        xt_mutex_lock(&(trace)->writing);                                                          \
        statement;                                                                                 \
        xt_mutex_unlock(&(trace)->writing);                                                        \
    } while (0)

static exectime_trace *trace_of(const xt_run *run)
{
    return (exectime_trace *)run->tracker;
}

/* A timer reports when it is polled, and may while a long op is open, to bound its own memory. */
static void draw_command(void *user, const exectime_command *command)
{
    const traced_op *op = user;
    /* The commands that an op gathers after it should have ended are not its own. */
    if (!op->span.is_wanted || (op->span.lane && op->span.lane->is_abandoned))
        return;
    exectime_trace *trace = trace_of(op->span.run);
    if (command->start_ns < 0 || command->end_ns < command->start_ns) {
        xt_losses_add(&trace->tracker.losses, XT_UNTRUSTED, 1, op->span.subject.name,
                      "a command ended before it started");
        return;
    }
    xt_slice slice = op->site->slice;
    slice.name = command->name;
    slice.category = "command";
    slice.start_ns = command->start_ns;
    slice.end_ns = command->end_ns;
    /* A credited command may be older than its op, and an arrow cannot point back in time. */
    slice.link = command->start_ns >= op->span.began ? op->link : 0;
    const char *queue = command->queue ? command->queue : op->span.pool->backend->id;
    WRITING(trace, xt_timeline_add_to_queue(trace->timeline, queue, &slice));
}

static void watch_commands(xt_span *span)
{
    if (span->pool->timer.watch_commands)
        span->pool->timer.watch_commands(span->timer, draw_command, span);
}

static void draw_op(xt_span *span)
{
    exectime_trace *trace = trace_of(span->run);
    const traced_op *op = (traced_op *)span;
    xt_slice slice = op->site->slice;
    slice.category = op->is_cancelled ? "cancelled" : slice.category;
    slice.start_ns = span->began;
    slice.end_ns = span->began + span->host_ns;
    slice.link = op->is_cancelled ? 0 : op->link;
    WRITING(trace, xt_timeline_add_to_thread(trace->timeline, op->thread, &slice));
}

static void let_go_of_site(xt_span *span)
{
    traced_op *op = (traced_op *)span;
    xt_trace_site *site = op->site;
    op->site = NULL;
    span->is_wanted = false;
    xt_trace_release(NULL, site);
}

static void draw_run(xt_run *run, const xt_lane *lanes, const xt_moment *end)
{
    (void)lanes;
    exectime_trace *trace = trace_of(run);
    xt_slice slice = {.name = run->is_cancelled ? "cancelled run" : "run",
                      .start_ns = run->began.ns,
                      .end_ns = end->ns};
    WRITING(trace, xt_timeline_add_run(trace->timeline, run->number, &slice);
            xt_timeline_flush(trace->timeline));
}

static const xt_tracker_client trace_client = {
    .span_size = sizeof(traced_op),
    .run_size = sizeof(xt_run),
    .batch = MAX_UNWRITTEN_OPS,
    .settled = let_go_of_site,
    .ended = draw_run,
    .made = watch_commands,
    .arrived = draw_op,
};

static bool is_inherited(const void *run)
{
    return ((const xt_run *)run)->tracker->is_inherited;
}

static void *run_begin(void *user)
{
    xt_tracker *tracker = user;
    return tracker->is_inherited ? NULL : xt_tracker_run_begin(tracker);
}

static void run_end(void *run)
{
    if (!is_inherited(run))
        xt_run_end(run);
}

static void run_cancel(void *run)
{
    if (!is_inherited(run))
        xt_run_cancel(run);
}

static void *op_begin(void *run, void *opaque_site)
{
    xt_trace_site *site = opaque_site;
    if (!site || is_inherited(run))
        return NULL;
    pid_t thread = xt_gettid();
    traced_op *op =
        (traced_op *)xt_op_begin(run, site->pool, &(xt_subject){.name = &site->name}, true);
    if (!op)
        return NULL;
    atomic_fetch_add(&site->holders, 1);
    op->site = site;
    op->thread = thread;
    op->is_cancelled = false;
    op->link =
        site->pool->timer.watch_commands ? atomic_fetch_add(&trace_of(run)->link_count, 1) + 1 : 0;
    return op;
}

/* The op keeps its site until it is drawn, so ops that never repeat cost no lasting memory. */
static exectime_status *op_begin_unprepared(void *run, exectime_backend *backend,
                                            const exectime_op *op, void **token)
{
    exectime_observer *observer = trace_of(run)->observer;
    exectime_site *site;
    XT_TRY(xt_observer_prepare_op(observer, backend, op, true, &site));
    *token = op_begin(run, site->own);
    exectime_observer_release(observer, site);
    return NULL;
}

static void op_end(void *run, void *token)
{
    exectime_trace *trace = trace_of(run);
    xt_lane *lane = is_inherited(run) ? NULL : xt_op_own_lane(run, token);
    if (!lane)
        return;
    xt_op_end(run, token);
    if (lane->stopped) {
        int64_t began_ns = lane->run->began.ns, written_ns = lane->thread->written_ns;
        int64_t since_ns = written_ns > began_ns ? written_ns : began_ns;
        if (lane->stopped->began + lane->stopped->host_ns - since_ns < MAX_UNWRITTEN_NS)
            return;
        xt_tracker_hand_over(&trace->tracker, lane);
    }
    WRITING(trace, xt_timeline_flush(trace->timeline));
    lane->thread->written_ns = xt_now_ns();
}

static void op_cancel(void *run, void *token)
{
    traced_op *op = token;
    if (xt_op_own_lane(run, &op->span)) {
        op->is_cancelled = true;
        op->span.is_wanted = false;
    }
    op_end(run, token);
}

static const exectime_observer_vtable trace_observer = {
    .struct_size = sizeof trace_observer,
    .prepare = xt_trace_prepare,
    .run_begin = run_begin,
    .op_begin = op_begin,
    .op_end = op_end,
    .run_end = run_end,
    .op_credit = xt_op_credit,
    .release = xt_trace_release,
    .op_cancel = op_cancel,
    .run_cancel = run_cancel,
};

/* The timeline goes after the timers, since one that was left open may still draw. */
static exectime_status *free_trace(exectime_trace *trace)
{
    bool is_own = !trace->tracker.is_inherited;
    for (xt_span *span = trace->tracker.pools.made_spans; span; span = span->next_made)
        let_go_of_site(span);
    xt_tracker_release(&trace->tracker);
    exectime_observer_free(trace->observer);
    exectime_status *unwritten = xt_timeline_close(trace->timeline);
    if (is_own)
        xt_mutex_destroy(&trace->writing);
    free(trace);
    return unwritten;
}

exectime_status *exectime_trace_open(const char *path, const exectime_trace_options *options,
                                     exectime_trace **trace)
{
    if (trace)
        *trace = NULL;
    if (!path || !trace)
        return xt_null_argument(__func__);
    exectime_trace_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_trace_options"));
    exectime_trace *made = calloc(1, sizeof *made);
    if (!made)
        return xt_no_memory();
    xt_tracker_init(&made->tracker, &trace_client, own.max_pending);
    xt_mutex_init(&made->writing);
    exectime_status *status = exectime_observer_new(&trace_observer, made, &made->observer);
    if (!status)
        status = xt_timeline_create(path, &made->timeline);
    if (status) {
        exectime_status_free(free_trace(made));
    } else {
        made->observer->extras =
            (xt_observer_extras){.note_foreign_site = xt_tracker_note_foreign_site,
                                 .op_begin_unprepared = op_begin_unprepared};
        *trace = made;
    }
    return status;
}

exectime_observer *exectime_trace_observer(exectime_trace *trace)
{
    return trace ? trace->observer : NULL;
}

static exectime_status *wait_for_commands(exectime_trace *trace, int64_t timeout_ns)
{
    xt_tracker *tracker = &trace->tracker;
    size_t unfinished = xt_pending_wait(&tracker->pending, timeout_ns);
    if (unfinished)
        return xt_error(EXECTIME_ERROR_TIMEOUT,
                        "the timeline lacks the unfinished commands of %zu ops, the first being %s",
                        unfinished, ((traced_op *)tracker->pending.oldest)->site->slice.name);
    if (tracker->runs.open_count)
        xt_losses_add(&tracker->losses, XT_UNTRUSTED, tracker->runs.open_count, NULL,
                      "its run was never ended");
    return xt_losses_report(&tracker->losses, "ops are incomplete on the timeline");
}

exectime_status *exectime_trace_close(exectime_trace *trace, int64_t timeout_ns)
{
    if (!trace)
        return NULL;
    exectime_status *gaps = NULL;
    if (!trace->tracker.is_inherited)
        gaps = wait_for_commands(trace, timeout_ns);
    if (timeout_ns < 0) {
        exectime_status_free(gaps);
        gaps = xt_error(EXECTIME_ERROR_ARGUMENT, "%s: timeout_ns is negative", __func__);
    }
    exectime_status *unwritten = free_trace(trace);
    if (!unwritten)
        return gaps;
    exectime_status_free(gaps);
    return unwritten;
}
