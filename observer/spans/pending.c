#include "observer/spans/pending.h"

#include "libprofiler/base/saturate.h"
#include "libprofiler/base/system.h"

#include <utlist.h>

/* Queues mostly finish in order, so a quick look ends after this many unfinished spans. */
#define QUICK_LOOK_MISSES 16
/* All are polled once a quarter are new, so the cost for each span is constant. */
#define NEW_SHARE_FOR_SWEEP 4

void xt_pending_init(xt_pending *pending, const xt_pending_setup *setup)
{
    *pending = (xt_pending){.setup = *setup, .end = &pending->oldest};
    xt_mutex_init(&pending->mutex);
}

void xt_pending_release(xt_pending *pending)
{
    xt_mutex_destroy(&pending->mutex);
}

static void release_hold(xt_pending *pending, xt_span *span)
{
    /* A stopped op gains no more holds, so the last one needs no atomic step. */
    if (span->holds > 1 && atomic_fetch_sub(&span->holds, 1) > 1)
        return;
    pending->setup.settled(span);
    LL_PREPEND(pending->settled, span);
}

/* Neighbours are mostly of one run, whose holds then go in one step. */
static void give_back_and_unlock(xt_pending *pending)
{
    size_t holds = 0;
    for (xt_span *span = pending->settled; span; span = span->next) {
        holds++;
        if (!span->next || span->next->run != span->run) {
            xt_run_let_go(pending->setup.runs, span->run, holds);
            holds = 0;
        }
    }
    if (pending->settled)
        xt_spans_give_back(pending->setup.pools, pending->settled);
    pending->settled = NULL;
    xt_mutex_unlock(&pending->mutex);
}

static void settle(xt_pending *pending, xt_span *span)
{
    if (span->container) {
        span->container->nested_ns = xt_add_ns(span->container->nested_ns, span->ns);
        release_hold(pending, span->container);
    }
    release_hold(pending, span);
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

static void settle_finished(xt_pending *pending, size_t misses_allowed)
{
    for (xt_span **link = &pending->oldest; *link && misses_allowed;) {
        if (xt_span_poll(*link, pending->setup.losses)) {
            settle(pending, unlink_span(pending, link));
        } else {
            link = &(*link)->next;
            misses_allowed--;
        }
    }
}

/* Past the limit it drops the newest span. Dropping the oldest would keep nothing of a device that
 * lags. */
static void admit(xt_pending *pending, xt_span *span)
{
    span->arrival = ++pending->arrivals;
    if (pending->setup.arrived)
        pending->setup.arrived(span);
    if (xt_span_poll(span, pending->setup.losses)) {
        settle(pending, span);
    } else if (pending->count >= pending->setup.limit) {
        xt_span_lose(span, pending->setup.losses, XT_DROPPED,
                     "max_pending ops were already waiting for their device");
        span->ns = 0;
        settle(pending, span);
    } else {
        span->next = NULL;
        *pending->end = span;
        pending->end = &span->next;
        pending->count++;
    }
}

void xt_pending_add(xt_pending *pending, xt_span *newest_first)
{
    xt_span *oldest_first = NULL;
    xt_span *span, *next;
    size_t added = 0;
    LL_FOREACH_SAFE (newest_first, span, next) {
        LL_PREPEND(oldest_first, span);
        added++;
    }
    XT_DEFER_CANCEL();
    xt_mutex_lock(&pending->mutex);
    uint64_t arrivals = pending->arrivals + added;
    bool sweep = (arrivals - pending->arrivals_at_sweep) * NEW_SHARE_FOR_SWEEP >= pending->count;
    if (sweep)
        pending->arrivals_at_sweep = arrivals;
    settle_finished(pending, sweep ? SIZE_MAX : QUICK_LOOK_MISSES);
    LL_FOREACH_SAFE (oldest_first, span, next)
        admit(pending, span);
    give_back_and_unlock(pending);
}

/* Returns the last arrival. */
static uint64_t hurry(xt_pending *pending)
{
    XT_DEFER_CANCEL();
    xt_mutex_lock(&pending->mutex);
    settle_finished(pending, SIZE_MAX);
    for (const xt_span *span = pending->oldest; span; span = span->next)
        if (span->pool->timer.hurry)
            span->pool->timer.hurry(span->timer);
    uint64_t last_arrival = pending->arrivals;
    give_back_and_unlock(pending);
    return last_arrival;
}

/* Returns how many spans up to that arrival are unfinished. */
static size_t collect(xt_pending *pending, uint64_t last_awaited)
{
    size_t unfinished = 0;
    XT_DEFER_CANCEL();
    xt_mutex_lock(&pending->mutex);
    settle_finished(pending, SIZE_MAX);
    for (const xt_span *span = pending->oldest; span; span = span->next)
        unfinished += span->arrival <= last_awaited;
    give_back_and_unlock(pending);
    return unfinished;
}

void xt_pending_collect(xt_pending *pending)
{
    collect(pending, 0);
}

size_t xt_pending_wait(xt_pending *pending, int64_t timeout_ns)
{
    xt_wait wait = xt_wait_begin(timeout_ns);
    uint64_t last_awaited = hurry(pending);
    size_t unfinished = collect(pending, last_awaited);
    while (unfinished && xt_wait_pause(&wait))
        unfinished = collect(pending, last_awaited);
    return unfinished;
}
