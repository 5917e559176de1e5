#include "observer/profiler/turns.h"

#include "observer/profiler/catalog.h"

/* As an op's first_body: a new inference began in it, so a run that failed had left it open. */
#define LEFT_OPEN UINT64_MAX

static bool takes_turn(xt_turns *turns)
{
    if (turns->every <= 1)
        return true;
    for (int64_t owed = turns->skips_owed; owed;)
        if (atomic_compare_exchange_weak(&turns->skips_owed, &owed, owed > 0 ? owed - 1 : owed + 1))
            return owed < 0;
    return atomic_fetch_add(&turns->run_count, 1) % turns->every == 0;
}

/* Gives the op that this thread is in, and the first op of that op's run. */
static xt_span *find_outer_op(xt_tracker *tracker, const xt_op_name **outer_first_op)
{
    if (!atomic_load_explicit(&tracker->runs.open_count, memory_order_relaxed))
        return NULL;
    xt_lock_take(&tracker->lanes.lock);
    xt_span *op = xt_lanes_open_op(&tracker->lanes);
    if (op)
        *outer_first_op = op->lane->run->first_op;
    xt_lock_drop(&tracker->lanes.lock);
    return op && op->first_body != LEFT_OPEN ? op : NULL;
}

xt_run *xt_turns_begin_run(xt_turns *turns, xt_tracker *tracker)
{
    const xt_op_name *outer_first_op = NULL;
    xt_span *op = find_outer_op(tracker, &outer_first_op);
    xt_run *run = op || takes_turn(turns) ? xt_tracker_run_begin(tracker) : NULL;
    if (run && op) {
        op->first_body = op->first_body ? op->first_body : run->number;
        run->outer_op = op;
        run->outer_first_op = outer_first_op;
        run->is_body = true;
    }
    return run;
}

static bool ends_as_a_body(xt_run *run)
{
    xt_lanes *lanes = &run->tracker->lanes;
    xt_lock_take(&lanes->lock);
    xt_span *op = xt_lanes_open_op(lanes);
    /* The span may have gone on to time another op. */
    bool in_same_op = op == run->outer_op && op->first_body && op->first_body <= run->number;
    bool is_body = in_same_op && run->is_body;
    if (is_body) {
        xt_run *outer = op->lane->run;
        outer->devices |= run->devices;
        if (outer->is_partial || run->is_partial)
            outer->is_partial = run->is_partial = true;
    } else if (in_same_op) {
        op->first_body = LEFT_OPEN;
    }
    xt_lock_drop(&lanes->lock);
    return is_body;
}

void xt_turns_end_run(xt_turns *turns, xt_run *run)
{
    if (run->outer_op)
        run->is_body = ends_as_a_body(run);
    if (turns->every <= 1 || !run->first_op)
        return;
    xt_node *first = xt_node_named(run->first_op);
    if (run->is_body) {
        first->begins_a_body = true;
        turns->skips_owed += turns->every <= INT32_MAX ? (int64_t)turns->every - 1 : INT32_MAX;
    } else if (first->begins_a_body) {
        /* It is the body of a run that is not timed, and has taken a run's turn. */
        run->is_partial = true;
        turns->skips_owed--;
    }
}
