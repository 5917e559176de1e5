#include "observer/spans/pools.h"

#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"
#include "libprofiler/measure/steady_timer.h"
#include "libprofiler/model/backend.h"

#include <utlist.h>

#define TAKEN_AT_ONCE 16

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

void xt_pools_init(xt_pools *pools, size_t span_size, void (*made)(xt_span *span))
{
    pools->span_size = span_size;
    pools->made = made;
    pools->inherited.timer = xt_idle_timer;
    xt_lock_init(&pools->lock);
}

void xt_pools_release(xt_pools *pools)
{
    for (xt_span *span = pools->made_spans, *next; span; span = next) {
        next = span->next_made;
        span->pool->timer.destroy(span->timer);
        free(span);
    }
    XT_HASH_FREE(pools->by_backend, free);
    xt_lock_destroy(&pools->lock);
}

void xt_pools_disown(xt_pools *pools)
{
    for (xt_span *span = pools->made_spans; span; span = span->next_made) {
        span->is_wanted = false;
        if (!span->pool->timer.on_host) {
            span->pool->spare = NULL;
            span->pool = &pools->inherited;
        }
    }
}

static exectime_status *add_span(xt_pools *pools, xt_span_pool *pool, xt_span **added)
{
    xt_span *span = xt_calloc_lines(pools->span_size);
    if (!span)
        return xt_no_memory();
    exectime_status *status = pool->timer.create(pool->backend->user, &span->timer);
    if (status) {
        free(span);
        return xt_error_within(status, "backend %s could not make a timer",
                               exectime_backend_id(pool->backend));
    }
    span->pool = pool;
    if (pools->made)
        pools->made(span);
    xt_lock_take(&pools->lock);
    LL_PREPEND2(pools->made_spans, span, next_made);
    pool->has_made_a_timer = true;
    xt_lock_drop(&pools->lock);
    *added = span;
    return NULL;
}

exectime_status *xt_spans_take(xt_pools *pools, xt_span_pool *pool, xt_span **spans)
{
    xt_lock_take(&pools->lock);
    xt_span *first = pool->spare, *last = first;
    for (int count = 1; last && last->next && count < TAKEN_AT_ONCE; count++)
        last = last->next;
    if (last) {
        pool->spare = last->next;
        last->next = NULL;
    }
    *spans = first;
    xt_lock_drop(&pools->lock);
    return first ? NULL : add_span(pools, pool, spans);
}

void xt_spans_give_back(xt_pools *pools, xt_span *spans)
{
    xt_span *span, *next;
    xt_lock_take(&pools->lock);
    LL_FOREACH_SAFE (spans, span, next)
        LL_PREPEND(span->pool->spare, span);
    xt_lock_drop(&pools->lock);
}

static xt_span_pool *add_pool(xt_pools *pools, const exectime_backend *backend,
                              const exectime_timer_vtable *timer)
{
    xt_span_pool *pool = xt_calloc_lines(sizeof *pool);
    if (!pool)
        return NULL;
    pool->is_steady = xt_timer_is_steady(timer);
    pool->number = HASH_COUNT(pools->by_backend);
    pool->timer = *timer;
    pool->backend = backend;
    HASH_ADD_PTR(pools->by_backend, backend, pool);
    return XT_HASH_KEEP(pool);
}

exectime_status *xt_pools_find(xt_pools *pools, const exectime_backend *backend,
                               const exectime_timer_vtable *timer, xt_span_pool **pool)
{
    xt_lock_take(&pools->lock);
    HASH_FIND_PTR(pools->by_backend, &backend, *pool);
    if (!*pool)
        *pool = add_pool(pools, backend, timer);
    bool has_a_timer = *pool && (*pool)->has_made_a_timer;
    xt_lock_drop(&pools->lock);
    if (!*pool)
        return xt_no_memory();
    if (has_a_timer)
        return NULL;
    /* A factory that fails says so now, where an error can be returned, and not in a run. */
    xt_span *first;
    XT_TRY(add_span(pools, *pool, &first));
    xt_spans_give_back(pools, first);
    return NULL;
}

void xt_span_lose(xt_span *span, xt_losses *losses, xt_loss kind, const char *cause)
{
    if (span->is_wanted && !(span->run && span->run->is_cancelled))
        xt_losses_add(losses, kind, 1, span->subject.name, cause);
    span->is_wanted = false;
}

bool xt_span_poll(xt_span *span, xt_losses *losses)
{
    bool done = false;
    exectime_status *failure = span->pool->timer.poll(span->timer, &done, &span->ns);
    if (!failure && (!done || span->ns >= 0))
        return done;
    xt_span_lose(span, losses, XT_UNTRUSTED,
                 failure ? exectime_status_message(failure) : "its clock ran backwards");
    exectime_status_free(failure);
    span->ns = 0;
    return true;
}
