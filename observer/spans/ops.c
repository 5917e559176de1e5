/* The begin and end of an op: the path that every nanosecond of overhead is on. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "observer/spans/tracker.h"

#include <utlist.h>

#define NOT_ENDED "it was not ended, on the thread where it began, within its run"

static inline void notice_fork(xt_tracker *tracker)
{
    if (__builtin_expect(xt_tracker_saw_fork(tracker), false))
        xt_tracker_disown(tracker);
}

static xt_lane *find_lane(xt_tracked_run *run)
{
    pthread_t self = pthread_self();
    xt_lane *lane = atomic_load_explicit(&run->lanes, memory_order_acquire);
    while (lane && !pthread_equal(lane->thread_id, self))
        lane = lane->next;
    return lane ? lane : xt_run_add_lane(run);
}

static exectime_status *take_span(xt_tracker *tracker, xt_lane *lane, xt_span_pool *pool,
                                  xt_span **span)
{
    if (!lane)
        return xt_no_memory();
    if (pool->number >= lane->spare_capacity)
        XT_TRY(XT_RESERVE(lane->spare, lane->spare_capacity, pool->number + 1));
    *span = lane->spare[pool->number];
    if (!*span)
        return xt_span_take(tracker, pool, span);
    lane->spare[pool->number] = (*span)->next;
    return NULL;
}

static bool includes(const xt_span_pool *outer, const xt_span_pool *inner)
{
    return outer == inner ||
           (!outer->timer.on_host && outer->timer.across_backends && inner->timer.across_backends &&
            outer->timer.poll == inner->timer.poll);
}

static void begin_on_device(const xt_tracker *tracker, xt_span *span)
{
    span->container = tracker->client.links_containers ? span->parent : NULL;
    while (span->container && !includes(span->container->pool, span->pool))
        span->container = span->container->parent;
    if (span->container)
        atomic_fetch_add(&span->container->holds, 1);
    atomic_store_explicit(&span->holds, 1, memory_order_relaxed);
    span->began_ns = xt_now_ns();
}

xt_span *xt_tracker_op_begin(xt_tracked_run *run, xt_span_pool *pool, const xt_numbered_key *key)
{
    xt_tracker *tracker = run->tracker;
    notice_fork(tracker);
    xt_lane *lane = find_lane(run);
    xt_span *span;
    exectime_status *failure = take_span(tracker, lane, pool, &span);
    if (failure) {
        xt_losses_add(&tracker->losses, XT_DROPPED, key, failure, NULL);
        return NULL;
    }
    span->key = key;
    span->lane = lane;
    span->nested_ns = 0;
    span->parent = lane->thread->innermost;
    lane->thread->innermost = span;
    lane->open_count++;
    if (!pool->timer.on_host)
        begin_on_device(tracker, span);
    pool->timer.start(span->timer);
    return span;
}

static void distrust(xt_tracker *tracker, xt_span *span, const char *cause)
{
    xt_losses_add(&tracker->losses, XT_UNTRUSTED, span->key, NULL, cause);
    span->key = NULL;
}

static void leave(xt_tracker *tracker, xt_span *span)
{
    xt_span **link = &span->lane->thread->innermost;
    if (*link != span)
        distrust(tracker, span, "it ended before an op that began inside it");
    while (*link != span)
        link = &(*link)->parent;
    *link = span->parent;
    span->lane->open_count--;
    span->lane = NULL;
}

static void finish_on_host(xt_tracker *tracker, xt_lane *lane, xt_span *span)
{
    if (!xt_span_poll(tracker, span)) {
        distrust(tracker, span, "its timer is on the host, yet was not done once stopped");
        span->ns = 0;
    }
    span->host_ns = span->ns;
    if (span->key)
        lane->samples[lane->sample_count++] = xt_span_sample(span);
    LL_PREPEND(lane->spare[span->pool->number], span);
}

static void await_device(xt_lane *lane, xt_span *span)
{
    span->host_ns = xt_now_ns() - span->began_ns;
    LL_PREPEND(lane->stopped, span);
    lane->stopped_count++;
}

static inline void end_span(xt_tracker *tracker, xt_lane *lane, xt_span *span)
{
    span->pool->timer.stop(span->timer);
    leave(tracker, span);
    if (span->pool->timer.on_host)
        finish_on_host(tracker, lane, span);
    else
        await_device(lane, span);
    if (span->parent && span->parent->pool->timer.on_host)
        span->parent->nested_ns = xt_add_ns(span->parent->nested_ns, span->host_ns);
    if (lane->sample_count + lane->stopped_count >= tracker->client.batch)
        xt_lane_hand_over(tracker, lane);
}

void xt_tracker_op_end(void *run, void *token)
{
    xt_span *span = token;
    xt_tracker *tracker = ((xt_tracked_run *)run)->tracker;
    notice_fork(tracker);
    /* From another thread nothing here is safe to touch: the op stays open until its run ends. */
    xt_lane *lane = xt_span_own_lane(span);
    if (lane)
        end_span(tracker, lane, span);
}

void xt_lane_abandon(xt_tracker *tracker, xt_lane *lane)
{
    xt_losses_add_unnamed(&tracker->losses, XT_UNTRUSTED, lane->open_count, NOT_ENDED);
    lane->abandoned = true;
}

void xt_lane_close_open_ops(xt_tracker *tracker, xt_lane *lane)
{
    for (xt_span *span = lane->thread->innermost, *parent; span; span = parent) {
        parent = span->parent;
        if (span->lane != lane)
            continue;
        if (lane->abandoned)
            span->key = NULL;
        distrust(tracker, span, NOT_ENDED);
        end_span(tracker, lane, span);
    }
    lane->abandoned = false;
}

void xt_tracker_op_credit(void *run, void *token, void *event)
{
    notice_fork(((xt_tracked_run *)run)->tracker);
    for (const xt_span *span = token; span; span = span->container)
        if (span->pool->timer.credit)
            span->pool->timer.credit(span->timer, event);
}
