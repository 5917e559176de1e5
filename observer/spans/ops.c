#include "observer/spans/ops.h"

#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <utlist.h>

static void leave(xt_tracker *tracker, xt_span *span)
{
    xt_span **link = &span->lane->thread->innermost;
    if (*link != span)
        xt_span_lose(span, &tracker->losses, XT_UNTRUSTED,
                     "it ended before an op that began inside it");
    while (*link != span)
        link = &(*link)->parent;
    *link = span->parent;
    span->lane->open_count--;
    span->lane = NULL;
}

static void finish_on_host(xt_tracker *tracker, xt_lane *lane, xt_span *span)
{
    bool in_ticks = span->pool->is_steady;
    int64_t elapsed = 0;
    if (in_ticks)
        elapsed = lane->latest_ticks - span->began;
    else if (xt_span_poll(span, &tracker->losses))
        elapsed = span->ns;
    else
        xt_span_lose(span, &tracker->losses, XT_UNTRUSTED,
                     "its timer is on the host, yet was not done once stopped");
    span->host_ns = in_ticks ? xt_ticks_in_ns(elapsed > 0 ? elapsed : 0, lane->tick_ns) : elapsed;
    if (span->is_wanted && lane->readings.count == lane->readings.capacity &&
        !xt_tracker_make_room(tracker, lane))
        xt_span_lose(span, &tracker->losses, XT_DROPPED, "out of memory");
    if (span->is_wanted)
        xt_lane_add_reading(lane, span, elapsed, in_ticks ? XT_IN_TICKS : elapsed);
    else if (lane->run && tracker->client.missed)
        tracker->client.missed(lane->run, &span->subject);
    LL_PREPEND(lane->thread->spare[span->pool->number], span);
}

/* A steady span ends at its lane's latest ticks. */
static void end_span(xt_tracker *tracker, xt_lane *lane, xt_span *span)
{
    if (!span->pool->is_steady)
        span->pool->timer.stop(span->timer);
    leave(tracker, span);
    if (span->pool->timer.on_host) {
        finish_on_host(tracker, lane, span);
    } else {
        span->host_ns = xt_now_ns() - span->began;
        LL_PREPEND(lane->stopped, span);
        lane->stopped_count++;
    }
    if (span->parent && span->parent->pool->timer.on_host)
        span->parent->nested_ns = xt_add_ns(span->parent->nested_ns, span->host_ns);
    if (lane->stopped_count >= tracker->client.batch)
        xt_tracker_hand_over(tracker, lane);
}

void xt_op_end(void *opaque_run, void *token)
{
    xt_run *run = opaque_run;
    xt_span *span = token;
    /* From another thread nothing here is safe to touch: the op stays open until its run ends. */
    xt_lane *lane = xt_op_own_lane(run, span);
    if (lane && span->pool->is_steady)
        xt_lane_read_ticks(run, lane, run->began.of_counter);
    if (lane)
        end_span(run->tracker, lane, span);
}

void xt_op_cancel(void *run, void *token)
{
    if (xt_op_own_lane(run, token))
        ((xt_span *)token)->is_wanted = false;
    xt_op_end(run, token);
}

void xt_close_open_ops(xt_tracker *tracker, xt_lane *lane, bool are_counted)
{
    for (xt_span *span = lane->thread->innermost, *parent; lane->open_count; span = parent) {
        parent = span->parent;
        if (span->lane != lane)
            continue;
        span->is_wanted &= !are_counted;
        xt_span_lose(span, &tracker->losses, XT_UNTRUSTED, XT_NOT_ENDED);
        end_span(tracker, lane, span);
    }
}

/* A timer can only be stopped by its own thread, so abandoned ops wait until that comes back. */
static xt_lane *add_lane(xt_run *run, const xt_op_name *first_op)
{
    xt_tracker *tracker = run->tracker;
    xt_lane *abandoned;
    xt_lane *lane = xt_lanes_add(&tracker->lanes, run, first_op, &abandoned);
    for (xt_lane *each = abandoned; each; each = each->next) {
        xt_close_open_ops(tracker, each, true);
        xt_tracker_hand_over(tracker, each);
        each->is_abandoned = false;
    }
    if (abandoned)
        xt_lanes_give_back(&tracker->lanes, abandoned);
    if (lane && lane->open_count) {
        lane->run = NULL; /* the ops that it adopted are not this run's */
        xt_close_open_ops(tracker, lane, false);
        lane->run = run;
    }
    return lane;
}

static inline xt_lane *find_lane(xt_run *run)
{
    uintptr_t self = xt_thread_id();
    xt_lane *lane = atomic_load_explicit(&run->lanes, memory_order_acquire);
    while (lane && lane->thread_id != self)
        lane = lane->next;
    return lane;
}

/* Every op writes here, so it has cache lines of its own. */
static bool reserve_spare_lists(xt_thread *thread, size_t count)
{
    if (count <= thread->spare_capacity)
        return true;
    xt_span **lists = xt_calloc_lines(2 * count * sizeof(xt_span *));
    if (!lists)
        return false;
    for (size_t i = 0; i < thread->spare_capacity; i++)
        lists[i] = thread->spare[i];
    free(thread->spare);
    thread->spare = lists;
    thread->spare_capacity = 2 * count;
    return true;
}

static exectime_status *take_span(xt_tracker *tracker, xt_lane *lane, xt_span_pool *pool,
                                  xt_span **span)
{
    /* Only a lane with room is ever spilled, which bounds the device spans of a forgotten run. */
    if (!lane || (!lane->readings.capacity && !xt_tracker_make_room(tracker, lane)))
        return xt_no_memory();
    xt_thread *thread = lane->thread;
    if (!reserve_spare_lists(thread, pool->number + 1))
        return xt_no_memory();
    if (!thread->spare[pool->number])
        XT_TRY(xt_spans_take(&tracker->pools, pool, &thread->spare[pool->number]));
    *span = xt_thread_take_spare(thread, pool);
    return NULL;
}

static bool includes(const xt_span_pool *outer, const xt_span_pool *inner)
{
    return outer == inner ||
           (!outer->timer.on_host && outer->timer.across_backends && inner->timer.across_backends &&
            outer->timer.poll == inner->timer.poll);
}

static void begin_on_device(xt_run *run, xt_span *span)
{
    span->container = run->tracker->client.links_containers ? span->parent : NULL;
    while (span->container && !includes(span->container->pool, span->pool))
        span->container = span->container->parent;
    if (span->container)
        atomic_fetch_add(&span->container->holds, 1);
    atomic_store_explicit(&span->holds, 1, memory_order_relaxed);
    span->run = run;
    if (span->subject.name->devices & ~run->devices)
        run->devices |= span->subject.name->devices;
    xt_run_hold(run);
    span->began = xt_now_ns();
}

xt_span *xt_op_begin(xt_run *run, xt_span_pool *pool, const xt_subject *subject, bool is_wanted)
{
    xt_lane *lane = find_lane(run);
    lane = lane ? lane : add_lane(run, subject->name);
    xt_span *span;
    exectime_status *failure = take_span(run->tracker, lane, pool, &span);
    if (failure) {
        xt_losses_add_failure(&run->tracker->losses, XT_DROPPED, subject->name, failure);
        if (run->tracker->client.missed)
            run->tracker->client.missed(run, subject);
        return NULL;
    }
    xt_lane_enter(lane, span, subject, is_wanted, pool->is_steady && run->began.of_counter);
    if (!pool->timer.on_host)
        begin_on_device(run, span);
    if (pool->is_steady)
        span->began = xt_lane_read_ticks(run, lane, run->began.of_counter);
    else
        pool->timer.start(span->timer);
    return span;
}

xt_span *xt_op_next(xt_run *run, xt_span *previous, xt_span_pool *pool, const xt_subject *subject,
                    bool is_wanted)
{
    xt_lane *lane = xt_op_own_lane(run, previous);
    /* Making room takes long enough to show in the next op's time. */
    if (!lane || !pool->is_steady || previous->pool != pool ||
        lane->readings.count == lane->readings.capacity) {
        xt_op_end(run, previous);
        return xt_op_begin(run, pool, subject, is_wanted);
    }
    int64_t ticks = xt_lane_read_ticks(run, lane, run->began.of_counter);
    end_span(run->tracker, lane, previous);
    xt_span *span = xt_thread_take_spare(lane->thread, pool);
    xt_lane_enter(lane, span, subject, is_wanted, pool->is_steady && run->began.of_counter);
    span->began = ticks;
    return span;
}

void xt_op_credit(void *run, void *token, void *event)
{
    (void)run;
    for (const xt_span *span = token; span; span = span->container)
        if (span->pool->timer.credit)
            span->pool->timer.credit(span->timer, event);
}
