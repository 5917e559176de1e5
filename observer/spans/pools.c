/* Spans are made as they are needed, each with a timer from its backend, and used again. */
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/backend.h"
#include "observer/spans/tracker.h"

#include <utlist.h>

static exectime_status *create_nothing(void *user, void **timer)
{
    (void)user;
    *timer = NULL;
    return NULL;
}

static void do_nothing(void *timer)
{
    (void)timer;
}

static exectime_status *poll_nothing(void *timer, bool *done, int64_t *ns)
{
    (void)timer;
    *done = true;
    *ns = 0;
    return NULL;
}

const exectime_timer_vtable xt_idle_timer = {
    .struct_size = sizeof xt_idle_timer,
    .create = create_nothing,
    .destroy = do_nothing,
    .start = do_nothing,
    .stop = do_nothing,
    .poll = poll_nothing,
};

static exectime_status *add_span(xt_tracker *tracker, xt_span_pool *pool, xt_span **added)
{
    xt_span *span = xt_calloc_lines(tracker->client.span_size);
    if (!span)
        return xt_no_memory();
    exectime_status *status = pool->timer.create(pool->backend->user, &span->timer);
    if (status) {
        free(span);
        return xt_error_within(status, "backend %s could not make a timer",
                               exectime_backend_id(pool->backend));
    }
    span->pool = pool;
    if (tracker->client.made)
        tracker->client.made(tracker, span);
    pthread_mutex_lock(&tracker->mutex);
    LL_PREPEND2(tracker->made_spans, span, next_made);
    pool->has_made_a_timer = true;
    pthread_mutex_unlock(&tracker->mutex);
    *added = span;
    return NULL;
}

exectime_status *xt_span_take(xt_tracker *tracker, xt_span_pool *pool, xt_span **span)
{
    pthread_mutex_lock(&tracker->mutex);
    *span = pool->spare;
    if (*span)
        pool->spare = (*span)->next;
    pthread_mutex_unlock(&tracker->mutex);
    return *span ? NULL : add_span(tracker, pool, span);
}

void xt_span_give_back(xt_tracker *tracker, xt_span *span)
{
    pthread_mutex_lock(&tracker->mutex);
    LL_PREPEND(span->pool->spare, span);
    pthread_mutex_unlock(&tracker->mutex);
}

static xt_span_pool *add_pool(xt_tracker *tracker, const xt_span_pool *description)
{
    xt_span_pool *pool = xt_calloc_lines(sizeof *pool);
    if (!pool)
        return NULL;
    *pool = *description;
    pool->number = HASH_COUNT(tracker->pools);
    HASH_ADD_PTR(tracker->pools, backend, pool);
    return XT_HASH_KEEP(pool);
}

exectime_status *xt_span_pool_find(xt_tracker *tracker, const exectime_backend *backend,
                                   const exectime_timer_vtable *timer, xt_span_pool **pool)
{
    xt_tracker_disown(tracker);
    pthread_mutex_lock(&tracker->mutex);
    HASH_FIND_PTR(tracker->pools, &backend, *pool);
    if (!*pool)
        *pool = add_pool(tracker, &(xt_span_pool){.timer = *timer, .backend = backend});
    bool has_a_timer = *pool && (*pool)->has_made_a_timer;
    pthread_mutex_unlock(&tracker->mutex);
    if (!*pool)
        return xt_no_memory();
    if (has_a_timer)
        return NULL;
    /* A factory that fails says so now, where an error can be returned, and not in a run. */
    xt_span *first;
    XT_TRY(add_span(tracker, *pool, &first));
    xt_span_give_back(tracker, first);
    return NULL;
}

void xt_tracker_free_pools(xt_tracker *tracker)
{
    bool inherited = xt_tracker_is_inherited(tracker);
    for (xt_span *span = tracker->made_spans, *next; span; span = next) {
        next = span->next_made;
        if (!inherited || span->pool->timer.on_host)
            span->pool->timer.destroy(span->timer);
        free(span);
    }
    XT_HASH_FREE(tracker->pools, free);
}
