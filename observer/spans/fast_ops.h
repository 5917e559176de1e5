/* The fast path, for the most common op: warm, timed by the processor's counter,
 * with no op around it. Each function calls nothing, and gives way to ops.h for any other op. */
#ifndef XT_FAST_OPS_H
#define XT_FAST_OPS_H

#include "observer/spans/ops.h"

#define XT_LIKELY(condition) __builtin_expect(!!(condition), true)

/* NULL if the op needs the general path. */
static inline xt_span *xt_fast_op_begin(xt_run *run, const xt_span_pool *pool,
                                        const xt_subject *subject)
{
    xt_lane *lane = atomic_load_explicit(&run->lanes, memory_order_acquire);
    while (lane && !XT_LIKELY(lane->thread_id == xt_thread_id()))
        lane = lane->next;
    if (!XT_LIKELY(lane && pool->is_steady && run->began.of_counter))
        return NULL;
    xt_span *span = xt_thread_take_spare(lane->thread, pool);
    if (XT_LIKELY(span)) {
        xt_lane_enter(lane, span, subject, true, true);
        span->began = xt_lane_read_ticks(run, lane, true);
    }
    return span;
}

/* Adds its reading and returns its lane, or else does nothing and returns NULL. */
static inline xt_lane *xt_fast_op_read(xt_run *run, const xt_span *span)
{
    xt_lane *lane = xt_op_own_lane(run, span);
    if (!XT_LIKELY(lane && (span->is_wanted & span->on_counter) && !span->parent &&
                   lane->thread->innermost == span &&
                   lane->readings.count < lane->readings.capacity))
        return NULL;
    xt_lane_add_reading(lane, span, xt_lane_read_ticks(run, lane, true) - span->began, XT_IN_TICKS);
    return lane;
}

static inline bool xt_fast_op_end(xt_run *run, xt_span *span)
{
    xt_lane *lane = xt_fast_op_read(run, span);
    if (!XT_LIKELY(lane))
        return false;
    xt_span **spare = &lane->thread->spare[span->pool->number];
    span->next = *spare;
    *spare = span;
    span->lane = NULL;
    lane->thread->innermost = NULL;
    lane->open_count--;
    return true;
}

/* Ends the span's op, and goes on with the same span for the next. */
static inline bool xt_fast_op_next(xt_run *run, xt_span *span, const xt_span_pool *pool,
                                   const xt_subject *subject)
{
    const xt_lane *lane = XT_LIKELY(span->pool == pool) ? xt_fast_op_read(run, span) : NULL;
    if (!XT_LIKELY(lane))
        return false;
    span->subject = *subject;
    span->nested_ns = 0;
    span->first_body = 0;
    span->began = lane->latest_ticks;
    return true;
}

#endif
