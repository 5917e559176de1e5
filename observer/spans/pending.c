/* The spans whose device has not finished yet. */
#include "libprofiler/base/clock.h"
#include "libprofiler/base/saturate.h"
#include "observer/spans/tracker.h"

#include <utlist.h>

/* Queues mostly finish in order, so a quick look ends after this many unfinished spans. */
#define QUICK_LOOK_MISSES 16
/* All are polled when a quarter are new: a constant cost for each span, however long the list. */
#define NEW_SHARE_FOR_SWEEP 4

static void release_hold(xt_tracker *tracker, xt_span *span)
{
    if (atomic_fetch_sub(&span->holds, 1) > 1)
        return;
    tracker->client.settled(tracker, span);
    xt_span_give_back(tracker, span);
}

static void settle(xt_tracker *tracker, xt_span *span)
{
    if (span->container) {
        span->container->nested_ns = xt_add_ns(span->container->nested_ns, span->ns);
        release_hold(tracker, span->container);
    }
    release_hold(tracker, span);
}

static xt_span *unlink_span(xt_pending *pending, xt_span **link)
{
    xt_span *span = *link;
    *link = span->next;
    if (!*link)
        pending->end = link;
    pending->count--;
    return span;
}

static void settle_finished(xt_tracker *tracker, size_t misses_allowed)
{
    xt_pending *pending = &tracker->pending;
    for (xt_span **link = &pending->oldest; *link && misses_allowed;) {
        if (xt_span_poll(tracker, *link)) {
            settle(tracker, unlink_span(pending, link));
        } else {
            link = &(*link)->next;
            misses_allowed--;
        }
    }
}

/* The newest go: with the oldest dropped, a device that lags would never finish any. */
static void admit(xt_tracker *tracker, xt_span *span)
{
    xt_pending *pending = &tracker->pending;
    span->arrival = ++pending->arrivals;
    if (tracker->client.arrived)
        tracker->client.arrived(tracker, span);
    if (xt_span_poll(tracker, span)) {
        settle(tracker, span);
    } else if (pending->count >= tracker->max_pending) {
        xt_losses_add(&tracker->losses, XT_DROPPED, span->key, NULL,
                      "max_pending ops were already waiting for their device");
        span->key = NULL;
        span->ns = 0;
        settle(tracker, span);
    } else {
        span->next = NULL;
        *pending->end = span;
        pending->end = &span->next;
        pending->count++;
    }
}

void xt_pending_add(xt_tracker *tracker, xt_span *newest_first)
{
    xt_pending *pending = &tracker->pending;
    xt_span *oldest_first = NULL;
    xt_span *span, *next;
    size_t added = 0;
    LL_FOREACH_SAFE (newest_first, span, next) {
        LL_PREPEND(oldest_first, span);
        added++;
    }
    pthread_mutex_lock(&pending->mutex);
    uint64_t arrivals = pending->arrivals + added;
    bool sweep = (arrivals - pending->arrivals_at_sweep) * NEW_SHARE_FOR_SWEEP >= pending->count;
    if (sweep)
        pending->arrivals_at_sweep = arrivals;
    settle_finished(tracker, sweep ? SIZE_MAX : QUICK_LOOK_MISSES);
    LL_FOREACH_SAFE (oldest_first, span, next)
        admit(tracker, span);
    pthread_mutex_unlock(&pending->mutex);
}

/* Returns the last arrival. */
static uint64_t hurry(xt_tracker *tracker)
{
    xt_pending *pending = &tracker->pending;
    pthread_mutex_lock(&pending->mutex);
    settle_finished(tracker, SIZE_MAX);
    for (const xt_span *span = pending->oldest; span; span = span->next)
        if (span->pool->timer.hurry)
            span->pool->timer.hurry(span->timer);
    uint64_t last_arrival = pending->arrivals;
    pthread_mutex_unlock(&pending->mutex);
    return last_arrival;
}

/* Returns how many spans up to that arrival are unfinished. */
static size_t collect(xt_tracker *tracker, uint64_t last_awaited)
{
    xt_pending *pending = &tracker->pending;
    size_t unfinished = 0;
    pthread_mutex_lock(&pending->mutex);
    settle_finished(tracker, SIZE_MAX);
    for (const xt_span *span = pending->oldest; span; span = span->next)
        unfinished += span->arrival <= last_awaited;
    pthread_mutex_unlock(&pending->mutex);
    return unfinished;
}

void xt_pending_collect(xt_tracker *tracker)
{
    xt_tracker_disown(tracker);
    collect(tracker, 0);
}

size_t xt_pending_wait(xt_tracker *tracker, int64_t timeout_ns)
{
    xt_tracker_disown(tracker);
    xt_wait wait = xt_wait_begin(timeout_ns);
    uint64_t last_awaited = hurry(tracker);
    size_t unfinished = collect(tracker, last_awaited);
    while (unfinished && xt_wait_pause(&wait))
        unfinished = collect(tracker, last_awaited);
    return unfinished;
}
