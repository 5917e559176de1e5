/* Runs, and the lanes that they borrow for their threads. */
#include "libprofiler/base/cache_line.h"
#include "observer/spans/tracker.h"

#include <utlist.h>

xt_tracked_run *xt_tracker_run_begin(xt_tracker *tracker)
{
    xt_tracker_disown(tracker);
    pthread_mutex_lock(&tracker->mutex);
    uint64_t number = ++tracker->run_count;
    xt_tracked_run *run = tracker->spare_runs;
    if (run)
        tracker->spare_runs = run->next;
    pthread_mutex_unlock(&tracker->mutex);
    run = run ? run : xt_calloc_lines(sizeof *run);
    if (run)
        *run = (xt_tracked_run){.tracker = tracker, .number = number};
    return run;
}

/* The calling thread's own, else one that no thread uses, else a new one. Needs the mutex. */
static xt_thread *find_thread(xt_tracker *tracker)
{
    xt_thread *unused = NULL;
    for (xt_thread *thread = tracker->threads; thread; thread = thread->next) {
        if (pthread_equal(thread->id, pthread_self()))
            return thread;
        unused = thread->lane_count ? unused : thread;
    }
    if (!unused && (unused = xt_calloc_lines(sizeof *unused)))
        LL_PREPEND(tracker->threads, unused);
    if (unused)
        unused->id = pthread_self();
    return unused;
}

/* The lane that this thread had before, if it can, since that is in its cache. Needs the mutex. */
static xt_lane *take_idle_lane(xt_tracker *tracker)
{
    xt_lane **link = &tracker->idle_lanes;
    while (*link && (*link)->next && !pthread_equal((*link)->thread_id, pthread_self()))
        link = &(*link)->next;
    xt_lane *lane = *link;
    if (lane)
        *link = lane->next;
    return lane;
}

/* Needs the mutex. */
static xt_lane *make_lane(xt_tracker *tracker)
{
    xt_lane *lane = xt_calloc_lines(sizeof *lane);
    if (lane)
        LL_PREPEND2(tracker->made_lanes, lane, next_made);
    return lane;
}

/* Needs the mutex. */
static void make_idle(xt_tracker *tracker, xt_lane *lane)
{
    lane->thread->lane_count--;
    LL_PREPEND(tracker->idle_lanes, lane);
}

/* A timer can only be stopped by its own thread, so this waits until that thread comes back. */
static void recover_lanes(xt_tracker *tracker, xt_lane *abandoned)
{
    xt_lane *lane, *next;
    LL_FOREACH_SAFE (abandoned, lane, next) {
        xt_lane_close_open_ops(tracker, lane);
        xt_lane_hand_over(tracker, lane);
        pthread_mutex_lock(&tracker->mutex);
        make_idle(tracker, lane);
        pthread_mutex_unlock(&tracker->mutex);
    }
}

xt_lane *xt_run_add_lane(xt_tracked_run *run)
{
    xt_tracker *tracker = run->tracker;
    xt_lane *abandoned = NULL;
    pthread_mutex_lock(&tracker->mutex);
    xt_lane *lane = take_idle_lane(tracker);
    lane = lane ? lane : make_lane(tracker);
    xt_thread *thread = lane ? find_thread(tracker) : NULL;
    if (thread) {
        thread->lane_count++;
        abandoned = thread->abandoned;
        thread->abandoned = NULL;
        lane->thread = thread;
        lane->thread_id = thread->id;
        lane->next = atomic_load_explicit(&run->lanes, memory_order_relaxed);
        atomic_store_explicit(&run->lanes, lane, memory_order_release);
    } else if (lane) {
        LL_PREPEND(tracker->idle_lanes, lane);
    }
    pthread_mutex_unlock(&tracker->mutex);
    recover_lanes(tracker, abandoned);
    return thread ? lane : NULL;
}

void xt_lane_hand_over(xt_tracker *tracker, xt_lane *lane)
{
    if (lane->sample_count)
        tracker->client.record(tracker, lane);
    if (lane->stopped)
        xt_pending_add(tracker, lane->stopped);
    lane->sample_count = lane->stopped_count = 0;
    lane->stopped = NULL;
}

void xt_tracker_run_end(void *run)
{
    xt_tracked_run *ended = run;
    xt_tracker *tracker = ended->tracker;
    xt_lane *lanes = atomic_load(&ended->lanes);
    xt_lane *lane, *next;
    bool polled = false;
    xt_tracker_disown(tracker);
    LL_FOREACH (lanes, lane) {
        if (lane->open_count && pthread_equal(lane->thread_id, pthread_self()))
            xt_lane_close_open_ops(tracker, lane);
        else if (lane->open_count)
            xt_lane_abandon(tracker, lane);
        polled |= lane->stopped != NULL;
        xt_lane_hand_over(tracker, lane);
    }
    if (!polled && atomic_load_explicit(&tracker->pending.count, memory_order_relaxed))
        xt_pending_add(tracker, NULL);

    pthread_mutex_lock(&tracker->mutex);
    LL_FOREACH_SAFE (lanes, lane, next) {
        if (lane->open_count)
            LL_PREPEND(lane->thread->abandoned, lane);
        else
            make_idle(tracker, lane);
    }
    LL_PREPEND(tracker->spare_runs, ended);
    pthread_mutex_unlock(&tracker->mutex);
}

void xt_tracker_free_runs(xt_tracker *tracker)
{
    for (xt_lane *lane = tracker->made_lanes, *next; lane; lane = next) {
        next = lane->next_made;
        free(lane->spare);
        free(lane);
    }
    xt_thread *thread, *next_thread;
    LL_FOREACH_SAFE (tracker->threads, thread, next_thread)
        free(thread);
    xt_tracked_run *run, *next_run;
    LL_FOREACH_SAFE (tracker->spare_runs, run, next_run)
        free(run);
}
