#include "observer/spans/tracker.h"

#define DEFAULT_MAX_PENDING 16384

static void before_fork(void *tracker)
{
    (void)tracker;
}

/* A child forgets its parent's work at once, so that no op has to look for a fork. */
static void after_fork(void *user)
{
    xt_tracker *tracker = user;
    if (tracker->fork_count == xt_fork_count())
        return;
    tracker->fork_count = xt_fork_count();
    tracker->is_inherited = true;
    xt_pending_setup setup = tracker->pending.setup;
    xt_pending_init(&tracker->pending, &setup);
    xt_pools_disown(&tracker->pools);
    xt_lanes_disown(&tracker->lanes);
    xt_losses_disown(&tracker->losses);
    for (xt_run *run = tracker->runs.made; run; run = run->next_made) {
        run->is_partial = true;
        if (tracker->client.inherited)
            tracker->client.inherited(run);
    }
}

void xt_tracker_init(xt_tracker *tracker, const xt_tracker_client *client, uint64_t max_pending)
{
    tracker->client = *client;
    xt_losses_init(&tracker->losses);
    xt_runs_init(&tracker->runs, client->run_size);
    xt_pools_init(&tracker->pools, client->span_size, client->made);
    xt_pending_init(&tracker->pending,
                    &(xt_pending_setup){.limit = max_pending ? max_pending : DEFAULT_MAX_PENDING,
                                        .pools = &tracker->pools,
                                        .runs = &tracker->runs,
                                        .losses = &tracker->losses,
                                        .arrived = client->arrived,
                                        .settled = client->settled});
    xt_lanes_init(&tracker->lanes);
    tracker->fork_count = xt_fork_count();
    tracker->fork_guard = (xt_fork_guard){
        .rank = XT_RANK_OBSERVERS, .lock = before_fork, .unlock = after_fork, .user = tracker};
    xt_fork_guard_add(&tracker->fork_guard);
}

void xt_tracker_release(xt_tracker *tracker)
{
    xt_fork_guard_remove(&tracker->fork_guard);
    /* Timers first: one that is still open on another thread may look at its lane until then. */
    xt_pools_release(&tracker->pools);
    xt_lanes_release(&tracker->lanes);
    xt_pending_release(&tracker->pending);
    xt_runs_release(&tracker->runs);
    xt_losses_release(&tracker->losses);
}

xt_run *xt_tracker_run_begin(xt_tracker *tracker)
{
    bool too_many = tracker->runs.open_count >= XT_MAX_OPEN_RUNS;
    xt_run *run = too_many ? NULL : xt_runs_begin(&tracker->runs, tracker);
    if (run)
        run->began = xt_moment_now(xt_counter_is_used());
    else
        xt_losses_add(&tracker->losses, XT_DROPPED, 1, NULL,
                      too_many ? "its run was not timed, because 131,072 others were never ended "
                                 "(end or cancel every run)"
                               : "there was no memory for its run");
    return run;
}

void xt_tracker_note_foreign_site(void *run)
{
    xt_losses_add(&((xt_run *)run)->tracker->losses, XT_DROPPED, 1, NULL,
                  "its site was prepared on another observer than its run's (with a group, "
                  "prepare sites on the group)");
}

void xt_tracker_hand_over(xt_tracker *tracker, xt_lane *lane)
{
    xt_span *stopped = lane->stopped;
    lane->stopped = NULL;
    lane->stopped_count = 0;
    if (stopped)
        xt_pending_add(&tracker->pending, stopped);
}

bool xt_tracker_make_room(xt_tracker *tracker, xt_lane *lane)
{
    xt_spill spill;
    xt_room room;
    while ((room = xt_lanes_make_room(&tracker->lanes, lane, &spill)) == XT_ROOM_SPILLED) {
        if (spill.stopped)
            xt_pending_add(&tracker->pending, spill.stopped);
        if (spill.run && tracker->client.spilled)
            tracker->client.spilled(spill.run, &spill.readings);
        if (spill.run)
            xt_run_let_go(&tracker->runs, spill.run, 1);
        free(spill.readings.items);
    }
    return room == XT_ROOM_MADE;
}
