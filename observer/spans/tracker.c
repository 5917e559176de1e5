/* A tracker's life, and what becomes of it in a forked child. */
#include "observer/spans/tracker.h"

#define DEFAULT_MAX_PENDING 16384

void xt_tracker_init(xt_tracker *tracker, const xt_tracker_client *client, uint64_t max_pending)
{
    tracker->client = *client;
    tracker->max_pending = max_pending ? max_pending : DEFAULT_MAX_PENDING;
    tracker->fork_count = xt_fork_count();
    tracker->inherited.timer = xt_idle_timer;
    tracker->pending.end = &tracker->pending.oldest;
    xt_losses_init(&tracker->losses);
    pthread_mutex_init(&tracker->pending.mutex, NULL);
    pthread_mutex_init(&tracker->mutex, NULL);
}

void xt_tracker_release(xt_tracker *tracker)
{
    /* Timers first: one that is still open on another thread may look at its lane until then. */
    xt_tracker_free_pools(tracker);
    xt_tracker_free_runs(tracker);
    xt_losses_release(&tracker->losses);
    pthread_mutex_destroy(&tracker->pending.mutex);
    pthread_mutex_destroy(&tracker->mutex);
}

void xt_tracker_note_foreign_site(void *run)
{
    xt_losses_add_unnamed(&((xt_tracked_run *)run)->tracker->losses, XT_DROPPED, 1,
                          "its site was prepared on another observer than its run's (with a "
                          "group, prepare sites on the group)");
}

bool xt_tracker_is_inherited(xt_tracker *tracker)
{
    return xt_tracker_saw_fork(tracker);
}

/* Spans that are open or stopped take their usual course, with no key and an idle timer. */
static void forget_parents_work(xt_tracker *tracker)
{
    for (xt_span *span = tracker->made_spans; span; span = span->next_made) {
        span->key = NULL;
        if (!span->pool->timer.on_host) {
            span->pool->spare = NULL;
            span->pool = &tracker->inherited;
        }
    }
    for (xt_lane *lane = tracker->made_lanes; lane; lane = lane->next_made)
        lane->sample_count = 0;
    tracker->pending.oldest = NULL;
    tracker->pending.end = &tracker->pending.oldest;
    tracker->pending.count = 0;
    exectime_status_free(xt_losses_report(&tracker->losses, ""));
}

void xt_tracker_disown(xt_tracker *tracker)
{
    if (!xt_tracker_is_inherited(tracker))
        return;
    pthread_mutex_lock(&tracker->pending.mutex);
    pthread_mutex_lock(&tracker->mutex);
    if (xt_tracker_is_inherited(tracker))
        forget_parents_work(tracker);
    tracker->fork_count = xt_fork_count();
    pthread_mutex_unlock(&tracker->mutex);
    pthread_mutex_unlock(&tracker->pending.mutex);
}
