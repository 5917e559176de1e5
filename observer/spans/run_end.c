#include "observer/spans/run_end.h"

#include "observer/spans/ops.h"

static void close_lane(xt_run *run, xt_lane *lane)
{
    if (lane->thread_id == xt_thread_id()) {
        xt_close_open_ops(run->tracker, lane, run->is_cancelled);
        return;
    }
    if (!run->is_cancelled)
        xt_losses_add(&run->tracker->losses, XT_UNTRUSTED, lane->open_count, NULL, XT_NOT_ENDED);
    lane->is_abandoned = true;
    run->is_partial = true; /* only that thread may look at which ops are missing */
}

void xt_run_end(void *run)
{
    xt_run *ended = run;
    xt_tracker *tracker = ended->tracker;
    xt_moment end = xt_moment_now(ended->began.of_counter);
    xt_lane *lanes = xt_lanes_claim(&tracker->lanes, ended);
    bool polled = false;
    for (xt_lane *lane = lanes; lane; lane = lane->next) {
        if (lane->open_count)
            close_lane(ended, lane);
        if (lane->latest_ticks > end.after)
            ended->clock_ran_backwards = true;
        polled |= lane->stopped != NULL;
        xt_tracker_hand_over(tracker, lane);
    }
    if (!polled && atomic_load_explicit(&tracker->pending.count, memory_order_relaxed))
        xt_pending_add(&tracker->pending, NULL);
    tracker->client.ended(ended, lanes, &end);
    xt_lanes_give_back(&tracker->lanes, lanes);
    tracker->runs.open_count--;
    xt_run_let_go(&tracker->runs, ended, 1);
}

void xt_run_cancel(void *run)
{
    ((xt_run *)run)->is_cancelled = true;
    xt_run_end(run);
}
