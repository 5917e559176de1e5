/* Follows ops from their begin until their timer is done, for the profiler and for the trace.
 *
 * Its parts each use only those before them: losses, runs, pools, pending and lanes. This ties them
 * together, and ops.h and run_end.h act on it. */
#ifndef XT_TRACKER_H
#define XT_TRACKER_H

#include "observer/spans/lanes.h"
#include "observer/spans/pending.h"

/* The observer that a tracker serves. */
typedef struct xt_tracker_client {
    size_t span_size;      /* of a struct that begins with an xt_span */
    size_t run_size;       /* of one that begins with an xt_run */
    size_t batch;          /* how many device spans a lane gathers before they become pending */
    bool links_containers; /* for self times, and to credit an event to the ops around its own */
    void (*settled)(xt_span *span); /* as in xt_pending_setup */
    /* All of its ops have been closed, and its device spans are pending or settled. */
    void (*ended)(xt_run *run, const xt_lane *lanes, const xt_moment *end);

    /* The rest may be NULL. */

    void (*arrived)(xt_span *span);
    void (*made)(xt_span *span);
    /* Readings of a run that may not have ended, which cannot be held back any longer. */
    void (*spilled)(xt_run *run, const xt_readings *readings);
    /* An op on the host that gave no time: it warmed up, was cancelled or was lost. */
    void (*missed)(xt_run *run, const xt_subject *subject);
    /* In a forked child, for each run of its parent's, before it has any other thread. */
    void (*inherited)(xt_run *run);
} xt_tracker_client;

typedef struct xt_tracker {
    xt_tracker_client client;
    unsigned fork_count;
    bool is_inherited; /* this process did not make it */
    xt_fork_guard fork_guard;
    xt_losses losses;
    xt_runs runs;
    xt_pools pools;
    xt_pending pending;
    xt_lanes lanes;
} xt_tracker;

/* The tracker must be zeroed; a max_pending of 0 means the default. */
void xt_tracker_init(xt_tracker *tracker, const xt_tracker_client *client, uint64_t max_pending);
void xt_tracker_release(xt_tracker *tracker);

/* Gives NULL, and counts a loss, if there is no run to be had. */
xt_run *xt_tracker_run_begin(xt_tracker *tracker);

void xt_tracker_note_foreign_site(void *run);

/* Makes the lane's stopped spans pending. */
void xt_tracker_hand_over(xt_tracker *tracker, xt_lane *lane);

/* For a reading in one of this thread's lanes. False without memory. */
bool xt_tracker_make_room(xt_tracker *tracker, xt_lane *lane);

#endif
