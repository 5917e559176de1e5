#include "observer/trace/trace.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "observer/observer.h"

#include <stdlib.h>
#include <unistd.h>

/* A long run is written in parts, which bounds both memory and what a crash can lose. */
#define MAX_UNWRITTEN_OPS 4096
#define MAX_UNWRITTEN_NS (250 * XT_MILLISECOND)

typedef struct traced_op {
    xt_span span;
    exectime_trace *trace;
    xt_trace_site *site; /* NULL while the span is spare */
    pid_t thread;
    uint64_t link;
} traced_op;

/* A timer reports when it is polled, and may while a long op is open, to bound its own memory. */
static void draw_command(void *user, const exectime_command *command)
{
    const traced_op *op = user;
    /* The commands that an op gathers after it should have ended are not its own. */
    if (!op->span.key || (op->span.lane && op->span.lane->abandoned))
        return;
    if (command->start_ns < 0 || command->end_ns < command->start_ns) {
        xt_losses_add(&op->trace->tracker.losses, XT_UNTRUSTED, op->span.key, NULL,
                      "a command ended before it started");
        return;
    }
    xt_slice slice = op->site->slice;
    slice.name = command->name;
    slice.category = "command";
    slice.start_ns = command->start_ns;
    slice.end_ns = command->end_ns;
    /* A credited command may be older than its op, and an arrow cannot point back in time. */
    slice.link = command->start_ns >= op->span.began_ns ? op->link : 0;
    const char *queue = command->queue ? command->queue : op->span.pool->backend->id;
    pthread_mutex_lock(&op->trace->writing);
    xt_timeline_add_to_queue(op->trace->timeline, queue, &slice);
    pthread_mutex_unlock(&op->trace->writing);
}

static void watch_commands(xt_tracker *tracker, xt_span *span)
{
    ((traced_op *)span)->trace = (exectime_trace *)tracker;
    if (span->pool->timer.watch_commands)
        span->pool->timer.watch_commands(span->timer, draw_command, span);
}

static void draw_op(xt_tracker *tracker, xt_span *span)
{
    exectime_trace *trace = (exectime_trace *)tracker;
    const traced_op *op = (traced_op *)span;
    xt_slice slice = op->site->slice;
    slice.start_ns = span->began_ns;
    slice.end_ns = span->began_ns + span->host_ns;
    slice.link = op->link;
    pthread_mutex_lock(&trace->writing);
    xt_timeline_add_to_thread(trace->timeline, op->thread, &slice);
    pthread_mutex_unlock(&trace->writing);
}

static void let_go_of_site(xt_tracker *tracker, xt_span *span)
{
    traced_op *op = (traced_op *)span;
    xt_trace_release(tracker, op->site);
    op->site = NULL;
    span->key = NULL;
}

static const xt_tracker_client trace_client = {
    .span_size = sizeof(traced_op),
    .batch = MAX_UNWRITTEN_OPS,
    .settled = let_go_of_site,
    .made = watch_commands,
    .arrived = draw_op,
};

static void *run_begin(void *user)
{
    xt_tracker *tracker = user;
    if (xt_tracker_is_inherited(tracker))
        return NULL;
    xt_tracked_run *run = xt_tracker_run_begin(tracker);
    if (run)
        run->start_ns = xt_now_ns();
    else
        xt_losses_add_unnamed(&tracker->losses, XT_DROPPED, 1, "there was no memory for its run");
    return run;
}

static void run_end(void *opaque_run)
{
    xt_tracked_run *run = opaque_run;
    exectime_trace *trace = (exectime_trace *)run->tracker;
    if (xt_tracker_is_inherited(&trace->tracker)) {
        free(run);
        return;
    }
    uint64_t number = run->number;
    int64_t start_ns = run->start_ns;
    int64_t end_ns = xt_now_ns();
    xt_tracker_run_end(run);
    pthread_mutex_lock(&trace->writing);
    xt_timeline_add_run(trace->timeline, number, start_ns, end_ns);
    xt_timeline_flush(trace->timeline);
    pthread_mutex_unlock(&trace->writing);
}

static void *op_begin(void *opaque_run, void *opaque_site)
{
    xt_tracked_run *run = opaque_run;
    xt_trace_site *site = opaque_site;
    if (!site || xt_tracker_saw_fork(run->tracker))
        return NULL;
    pid_t thread = gettid();
    traced_op *op = (traced_op *)xt_tracker_op_begin(run, site->pool, &site->key);
    if (!op)
        return NULL;
    atomic_fetch_add(&site->holders, 1);
    op->site = site;
    op->thread = thread;
    op->link =
        site->pool->timer.watch_commands ? atomic_fetch_add(&op->trace->link_count, 1) + 1 : 0;
    return op;
}

static void op_end(void *opaque_run, void *token)
{
    xt_tracked_run *run = opaque_run;
    exectime_trace *trace = (exectime_trace *)run->tracker;
    xt_lane *lane = xt_span_own_lane(token);
    if (!lane || xt_tracker_saw_fork(run->tracker))
        return;
    xt_tracker_op_end(run, token);
    if (lane->stopped) {
        int64_t since_ns = lane->written_ns > run->start_ns ? lane->written_ns : run->start_ns;
        if (lane->stopped->began_ns + lane->stopped->host_ns - since_ns < MAX_UNWRITTEN_NS)
            return;
        xt_lane_hand_over(run->tracker, lane);
    }
    pthread_mutex_lock(&trace->writing);
    xt_timeline_flush(trace->timeline);
    pthread_mutex_unlock(&trace->writing);
    lane->written_ns = xt_now_ns();
}

static void op_credit(void *run, void *token, void *event)
{
    if (!xt_tracker_saw_fork(((xt_tracked_run *)run)->tracker))
        xt_tracker_op_credit(run, token, event);
}

static const exectime_observer_vtable trace_observer = {
    .struct_size = sizeof trace_observer,
    .prepare = xt_trace_prepare,
    .run_begin = run_begin,
    .op_begin = op_begin,
    .op_end = op_end,
    .run_end = run_end,
    .op_credit = op_credit,
    .release = xt_trace_release,
};

/* The timeline goes after the timers, since one that was left open may still draw. */
static exectime_status *free_trace(exectime_trace *trace)
{
    for (xt_span *span = trace->tracker.made_spans; span; span = span->next_made)
        xt_trace_release(trace, ((traced_op *)span)->site);
    xt_tracker_release(&trace->tracker);
    exectime_observer_free(trace->observer);
    exectime_status *unwritten = xt_timeline_close(trace->timeline);
    pthread_mutex_destroy(&trace->writing);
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
    pthread_mutex_init(&made->writing, NULL);
    exectime_status *status = exectime_observer_new(&trace_observer, made, &made->observer);
    if (!status)
        status = xt_timeline_create(path, &made->timeline);
    if (status) {
        exectime_status_free(free_trace(made));
    } else {
        made->observer->note_foreign_site = xt_tracker_note_foreign_site;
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
    size_t unfinished = xt_pending_wait(tracker, timeout_ns);
    if (unfinished)
        return xt_error(EXECTIME_ERROR_TIMEOUT,
                        "the timeline lacks the unfinished commands of %zu ops, the first being %s",
                        unfinished, ((traced_op *)tracker->pending.oldest)->site->slice.name);
    return xt_losses_report(&tracker->losses, "ops are incomplete on the timeline");
}

exectime_status *exectime_trace_close(exectime_trace *trace, int64_t timeout_ns)
{
    if (!trace)
        return NULL;
    exectime_status *gaps = NULL;
    if (!xt_tracker_is_inherited(&trace->tracker))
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
