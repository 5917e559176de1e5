/* A run has a lane for each of its threads. Only that thread touches the lane until the run ends,
 * so an op on the host takes no lock. A lane holds its readings back until then, because the run
 * may yet be cancelled or turn out to be a warm-up. */
#ifndef XT_LANES_H
#define XT_LANES_H

#include "libprofiler/base/thread.h"
#include "observer/spans/pools.h"

#define XT_MAX_HELD_READINGS 65536

/* As a reading's host_ns: it is in ticks, and is the host's time too. */
#define XT_IN_TICKS (-1)

typedef struct xt_reading {
    xt_subject subject;
    int64_t elapsed;
    int64_t nested_ns;
    int64_t host_ns;
} xt_reading;

/* All zero is empty. */
typedef struct xt_readings {
    xt_reading *items; /* for free() */
    size_t count;
    size_t capacity;
} xt_readings;

/* The ops that are open on one thread. It is shared by runs: one may begin in an op of another. */
typedef struct xt_thread {
    xt_span *innermost; /* these four are touched only by that thread */
    xt_span **spare;    /* a list for each pool, by its number */
    size_t spare_capacity;
    int64_t written_ns; /* the observer's */

    size_t number; /* from 0 */
    uintptr_t id;  /* this and the rest are guarded by the lanes' lock */
    bool is_gone;  /* it did not come along into this forked child */
    size_t busy_count;
    struct xt_lane *idle;
    struct xt_lane *abandoned; /* lanes whose run ended while they had open ops */
    struct xt_lane *holding;   /* those with room for readings, least recently taken first */
    size_t held_weight;
    struct xt_thread *next;
} xt_thread;

typedef struct xt_lane {
    uintptr_t thread_id;
    xt_thread *thread;
    xt_run *run;
    size_t open_count;
    int64_t latest_ticks;
    double tick_ns;
    xt_readings readings;

    struct xt_lane *next; /* in its run, or among idle or abandoned lanes */
    xt_span *stopped;     /* device spans, newest first */
    size_t stopped_count;
    bool is_in_run;           /* guarded by the lock; false once its run begins to end */
    atomic_bool is_abandoned; /* its open ops have been counted as lost */
    struct xt_lane *prev_holding, *next_holding;
    struct xt_lane *next_made;
} xt_lane;

typedef struct xt_lanes {
    xt_lock lock; /* guards the rest */
    xt_thread *threads;
    size_t thread_count;
    xt_lane *made;
} xt_lanes;

void xt_lanes_init(xt_lanes *lanes);
void xt_lanes_release(xt_lanes *lanes);

/* For a forked child, which has one thread. */
void xt_lanes_disown(xt_lanes *lanes);

/* Gives the run a lane for this thread, or NULL without memory. `abandoned` gets the lanes whose
 * ops this thread must close, and then give back. The new lane may have ops to close too, which
 * other runs left open long ago. */
xt_lane *xt_lanes_add(xt_lanes *lanes, xt_run *run, const xt_op_name *first_op,
                      xt_lane **abandoned);

/* Needs the lock. This thread's innermost op, if that op's run has not begun to end. */
xt_span *xt_lanes_open_op(const xt_lanes *lanes);

/* The lanes of a run that is ending, which their threads now leave alone. */
xt_lane *xt_lanes_claim(xt_lanes *lanes, xt_run *run);

/* Takes a list. A lane that still has open ops waits among its thread's abandoned ones. */
void xt_lanes_give_back(xt_lanes *lanes, xt_lane *first);

/* What a thread could hold back no longer. The run is held, and NULL if there was nothing. */
typedef struct xt_spill {
    xt_run *run;
    xt_readings readings;
    xt_span *stopped;
} xt_spill;

typedef enum xt_room { XT_ROOM_MADE, XT_ROOM_SPILLED, XT_ROOM_NO_MEMORY } xt_room;

/* Makes room for more readings in one of this thread's lanes. After a spill, call it again. */
xt_room xt_lanes_make_room(xt_lanes *lanes, xt_lane *lane, xt_spill *spill);

/* A counter that is behind on one core shows as a step back, wherever the thread moves. */
static inline int64_t xt_lane_read_ticks(xt_run *run, xt_lane *lane, bool of_counter)
{
    int64_t ticks = xt_ticks(of_counter);
    if (__builtin_expect(ticks < lane->latest_ticks, false))
        run->clock_ran_backwards = true;
    lane->latest_ticks = ticks;
    return ticks;
}

static inline xt_span *xt_thread_take_spare(xt_thread *thread, const xt_span_pool *pool)
{
    xt_span *span = pool->number < thread->spare_capacity ? thread->spare[pool->number] : NULL;
    if (span)
        thread->spare[pool->number] = span->next;
    return span;
}

static inline void xt_lane_enter(xt_lane *lane, xt_span *span, const xt_subject *subject,
                                 bool is_wanted, bool on_counter)
{
    span->subject = *subject;
    span->is_wanted = is_wanted;
    span->on_counter = on_counter;
    span->lane = lane;
    span->nested_ns = 0;
    span->first_body = 0;
    span->parent = lane->thread->innermost;
    lane->thread->innermost = span;
    lane->open_count++;
}

/* There must be room. */
static inline void xt_lane_add_reading(xt_lane *lane, const xt_span *span, int64_t elapsed,
                                       int64_t host_ns)
{
    lane->readings.items[lane->readings.count++] =
        (xt_reading){span->subject, elapsed, span->nested_ns, host_ns};
}

#endif
