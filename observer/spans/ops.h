/* The begin and end of any op. fast_ops.h has a shortcut for the most common kind. */
#ifndef XT_OPS_H
#define XT_OPS_H

#include "observer/spans/tracker.h"

#define XT_NOT_ENDED "it was not ended, on the thread where it began, within its run"

/* Gives NULL, and counts a loss, if there is no span to be had. An op that is not wanted is timed
 * all the same, so that the op around it gets a true self time. */
xt_span *xt_op_begin(xt_run *run, xt_span_pool *pool, const xt_subject *subject, bool is_wanted);

/* Ends `previous` first, with the same reading if both are on the steady clock. */
xt_span *xt_op_next(xt_run *run, xt_span *previous, xt_span_pool *pool, const xt_subject *subject,
                    bool is_wanted);

/* For an observer's vtable. */
void xt_op_end(void *run, void *token);
void xt_op_cancel(void *run, void *token);
void xt_op_credit(void *run, void *token, void *event);

/* Ends the open ops of one of this thread's lanes, as losses unless they have been counted. */
void xt_close_open_ops(xt_tracker *tracker, xt_lane *lane, bool are_counted);

/* NULL once the op has ended, and on any thread but its own. */
static inline xt_lane *xt_op_own_lane(const xt_run *run, const xt_span *span)
{
    xt_lane *lane = span->lane;
    return lane && lane->thread_id == xt_thread_id() && lane->run == run ? lane : NULL;
}

#endif
