/* Follows ops from their begin until their timer is done, for the profiler and for the trace.
 *
 * An op is timed by a span, on the lane that its run has for its thread. Only that thread touches
 * the lane until the run ends, so timing an op takes no lock. Spans timed on the host become
 * samples at once; the others wait in the pending list until their device has finished. */
#ifndef XT_TRACKER_H
#define XT_TRACKER_H

#include "observer/spans/losses.h"
#include "store/shard.h"

#include <exectime/observer.h>

/* How many samples of host timers a lane has room for. */
#define XT_LANE_BATCH 256

typedef struct xt_tracker xt_tracker;
typedef struct xt_lane xt_lane;
typedef struct xt_span xt_span;

/* The spans, each with a timer, of one backend. */
typedef struct xt_span_pool {
    exectime_timer_vtable timer;
    size_t number;
    const exectime_backend *backend;
    xt_span *spare; /* these two are guarded by the tracker's mutex */
    bool has_made_a_timer;
    UT_hash_handle hh;
} xt_span_pool;

struct xt_span {
    xt_span_pool *pool;
    void *timer;
    const xt_numbered_key *key; /* NULL if the sample is not wanted */
    xt_lane *lane;
    xt_span *parent; /* the op around this one, while both are open */
    xt_span *next;   /* in a list of spare, stopped or pending spans */
    int64_t nested_ns;
    int64_t host_ns;
    int64_t ns;

    /* For device timers alone. */
    int64_t began_ns;
    xt_span *container;  /* the op around this one whose reading includes this one's */
    atomic_size_t holds; /* its own reading and those that it contains, while unfinished */
    uint64_t arrival;    /* grows with each span that reaches the pending list */

    xt_span *next_made;
};

/* The ops that are open on one thread. It is shared by runs: one may begin in an op of another. */
typedef struct xt_thread {
    xt_span *innermost; /* touched only by that thread */
    pthread_t id;
    size_t lane_count;  /* this and the rest are guarded by the tracker's mutex */
    xt_lane *abandoned; /* lanes whose run ended while they had open ops */
    struct xt_thread *next;
} xt_thread;

struct xt_lane {
    pthread_t thread_id;
    xt_thread *thread;
    xt_lane *next; /* in its run, or among idle or abandoned lanes */
    size_t open_count;
    atomic_bool abandoned; /* its open ops have been counted as lost */
    xt_span **spare;       /* a list for each pool, by its number */
    size_t spare_capacity;
    xt_span *stopped; /* device spans, newest first */
    size_t stopped_count;
    xt_shard *shard;    /* the client's, to make and to free */
    int64_t written_ns; /* the client's too */
    xt_lane *next_made;
    size_t sample_count;
    xt_keyed_sample samples[XT_LANE_BATCH];
};

typedef struct xt_tracked_run {
    xt_tracker *tracker;
    uint64_t number;          /* from 1 */
    int64_t start_ns;         /* the client's */
    _Atomic(xt_lane *) lanes; /* only ever prepended to, so threads can search it without a lock */
    struct xt_tracked_run *next;
} xt_tracked_run;

typedef struct xt_pending {
    pthread_mutex_t mutex; /* taken before the tracker's */
    xt_span *oldest;
    xt_span **end;
    atomic_size_t count; /* also read without the mutex */
    uint64_t arrivals;
    uint64_t arrivals_at_sweep;
} xt_pending;

/* The observer that a tracker serves. */
typedef struct xt_tracker_client {
    size_t span_size; /* of a struct that begins with an xt_span */
    /* A lane hands over in the middle of a run once it holds this many samples and spans. At most
     * XT_LANE_BATCH if any timer is on the host. */
    size_t batch;
    bool links_containers; /* for self times, and to credit an event to the ops around its own */
    /* A device's span is about to be used again. The pending list's mutex is held. */
    void (*settled)(xt_tracker *tracker, xt_span *span);
    /* The rest may be NULL. */
    void (*record)(xt_tracker *tracker, xt_lane *lane); /* its samples; needed for host timers */
    void (*made)(xt_tracker *tracker, xt_span *span);
    void (*arrived)(xt_tracker *tracker, xt_span *span); /* before its first poll */
} xt_tracker_client;

struct xt_tracker {
    xt_tracker_client client;
    uint64_t max_pending;
    atomic_uint fork_count;
    _Atomic pid_t process;
    xt_span_pool inherited; /* in a forked child, has the spans whose timers are its parent's */
    xt_losses losses;
    xt_pending pending;

    pthread_mutex_t mutex; /* guards the rest */
    uint64_t run_count;
    xt_span_pool *pools;
    xt_span *made_spans;
    xt_thread *threads;
    xt_lane *idle_lanes;
    xt_lane *made_lanes;
    xt_tracked_run *spare_runs;
};

/* tracker.c. The tracker must be zeroed; a max_pending of 0 means the default. */
void xt_tracker_init(xt_tracker *tracker, const xt_tracker_client *client, uint64_t max_pending);
void xt_tracker_release(xt_tracker *tracker);
void xt_tracker_note_foreign_site(void *run);
/* Whether this is a forked child that still has its parent's spans and samples. */
bool xt_tracker_is_inherited(xt_tracker *tracker);
/* If so, it forgets them, and never again calls a device's timer that the parent made. */
void xt_tracker_disown(xt_tracker *tracker);

/* xt_tracker_is_inherited for each op: no system call, and blind where no page can be zeroed. */
static inline bool xt_tracker_saw_fork(const xt_tracker *tracker)
{
    return atomic_load_explicit(&tracker->fork_count, memory_order_acquire) != xt_fork_count();
}

/* pools.c. The first timer that is given for a backend is the one kept. */
extern const exectime_timer_vtable xt_idle_timer; /* calls nothing, and is always done */
exectime_status *xt_span_pool_find(xt_tracker *tracker, const exectime_backend *backend,
                                   const exectime_timer_vtable *timer, xt_span_pool **pool);
exectime_status *xt_span_take(xt_tracker *tracker, xt_span_pool *pool, xt_span **span);
void xt_span_give_back(xt_tracker *tracker, xt_span *span);
void xt_tracker_free_pools(xt_tracker *tracker);

/* runs.c. Beginning a run and adding a lane give NULL without memory. */
xt_tracked_run *xt_tracker_run_begin(xt_tracker *tracker);
void xt_tracker_run_end(void *run);
xt_lane *xt_run_add_lane(xt_tracked_run *run);
void xt_lane_hand_over(xt_tracker *tracker, xt_lane *lane);
void xt_tracker_free_runs(xt_tracker *tracker);

/* ops.c. Beginning gives NULL, and counts a loss, if there is no span to be had. */
xt_span *xt_tracker_op_begin(xt_tracked_run *run, xt_span_pool *pool, const xt_numbered_key *key);
void xt_tracker_op_end(void *run, void *token);
void xt_tracker_op_credit(void *run, void *token, void *event);
void xt_lane_close_open_ops(xt_tracker *tracker, xt_lane *lane);
/* For a lane of another thread, which alone can close its ops. */
void xt_lane_abandon(xt_tracker *tracker, xt_lane *lane);

/* pending.c. All settle what has finished. Waiting returns how many spans are still unfinished, of
 * those that were pending when it began. */
void xt_pending_add(xt_tracker *tracker, xt_span *newest_first);
void xt_pending_collect(xt_tracker *tracker);
size_t xt_pending_wait(xt_tracker *tracker, int64_t timeout_ns);

/* NULL once the op has ended, and on any thread but its own. */
static inline xt_lane *xt_span_own_lane(const xt_span *span)
{
    return span->lane && pthread_equal(span->lane->thread_id, pthread_self()) ? span->lane : NULL;
}

/* Polls a span's timer into span->ns, and returns false while it is unfinished. A reading that
 * cannot be trusted is counted, and its span is left with no key and a time of 0. */
static inline bool xt_span_poll(xt_tracker *tracker, xt_span *span)
{
    bool done = false;
    exectime_status *failure = span->pool->timer.poll(span->timer, &done, &span->ns);
    if (!failure && (!done || span->ns >= 0))
        return done;
    xt_losses_add(&tracker->losses, XT_UNTRUSTED, span->key, failure, "its clock ran backwards");
    span->key = NULL;
    span->ns = 0;
    return true;
}

static inline xt_keyed_sample xt_span_sample(const xt_span *span)
{
    int64_t self_ns = span->ns > span->nested_ns ? span->ns - span->nested_ns : 0;
    return (xt_keyed_sample){span->key, {span->ns, self_ns, span->host_ns}};
}

#endif
