#include "observer/spans/lanes.h"

#include "libprofiler/base/cache_line.h"

#include <utlist.h>

#define FIRST_CAPACITY 64
/* A thread's memory is capped by weight. A lane weighs its capacity for readings, plus this much
 * for its device spans. */
#define LANE_WEIGHT 256
#define MAX_THREAD_WEIGHT ((size_t)2 * XT_MAX_HELD_READINGS)
/* Past this many runs with open ops on one thread, the outer half are taken to have failed. */
#define MAX_NESTED_RUNS 64

void xt_lanes_init(xt_lanes *lanes)
{
    xt_lock_init(&lanes->lock);
}

void xt_lanes_release(xt_lanes *lanes)
{
    for (xt_lane *lane = lanes->made, *next; lane; lane = next) {
        next = lane->next_made;
        free(lane->readings.items);
        free(lane);
    }
    for (xt_thread *thread = lanes->threads, *next; thread; thread = next) {
        next = thread->next;
        /* A thread that fork() left behind may have been replacing this list. */
        if (!thread->is_gone)
            free(thread->spare);
        free(thread);
    }
    xt_lock_destroy(&lanes->lock);
}

void xt_lanes_disown(xt_lanes *lanes)
{
    for (xt_thread *thread = lanes->threads; thread; thread = thread->next) {
        thread->is_gone |= thread->busy_count && thread->id != xt_thread_id();
        /* A device's timers are the parent's. */
        for (size_t i = 0; !thread->is_gone && i < thread->spare_capacity; i++)
            if (thread->spare[i] && !thread->spare[i]->pool->timer.on_host)
                thread->spare[i] = NULL;
    }
    for (xt_lane *lane = lanes->made; lane; lane = lane->next_made) {
        lane->readings.count = 0;
        if (lane->thread->is_gone) {
            /* A new thread may get the id of one that is gone, but never this. */
            lane->thread_id = 0;
            lane->open_count = lane->stopped_count = 0;
            lane->stopped = NULL;
        }
    }
}

/* The calling thread's own, else one that no thread uses, else a new one. */
static xt_thread *find_thread(xt_lanes *lanes)
{
    uintptr_t self = xt_thread_id();
    xt_thread *unused = NULL;
    for (xt_thread *thread = lanes->threads; thread; thread = thread->next) {
        if (thread->is_gone)
            continue;
        if (thread->id == self)
            return thread;
        unused = thread->busy_count ? unused : thread;
    }
    if (!unused && (unused = xt_calloc_lines(sizeof *unused))) {
        unused->number = lanes->thread_count++;
        LL_PREPEND(lanes->threads, unused);
    }
    if (unused)
        unused->id = self;
    return unused;
}

static size_t weight_of(size_t capacity)
{
    return capacity ? capacity + LANE_WEIGHT : 0;
}

static void stop_holding(xt_lane *lane)
{
    if (lane->readings.capacity)
        DL_DELETE2(lane->thread->holding, lane, prev_holding, next_holding);
    lane->thread->held_weight -= weight_of(lane->readings.capacity);
}

static void start_holding(xt_lane *lane)
{
    if (lane->readings.capacity)
        DL_APPEND2(lane->thread->holding, lane, prev_holding, next_holding);
    lane->thread->held_weight += weight_of(lane->readings.capacity);
}

static xt_lane *take_lane(xt_lanes *lanes, xt_thread *thread)
{
    xt_lane *lane = thread->idle;
    if (lane) {
        thread->idle = lane->next;
        stop_holding(lane);
        start_holding(lane);
    } else if ((lane = xt_calloc_lines(sizeof *lane))) {
        lane->thread = thread;
        LL_PREPEND2(lanes->made, lane, next_made);
    }
    return lane;
}

/* If a run starts with the same op as the run around it, it is a new inference, not a body. */
static void note_first_op(xt_run *run, const xt_op_name *first_op)
{
    run->first_op = first_op;
    if (first_op == run->outer_first_op)
        run->is_body = false;
}

/* Takes over the open ops of runs that were never ended, so that they get closed. Otherwise they
 * pile up, and their timers see all later work. */
static void adopt_forgotten_ops(xt_lane *lane)
{
    size_t depth = 0;
    xt_span *forgotten = NULL;
    for (xt_span *span = lane->thread->innermost; span && span->parent; span = span->parent)
        if (span->parent->lane != span->lane && ++depth == MAX_NESTED_RUNS / 2)
            forgotten = span->parent;
    for (; depth >= MAX_NESTED_RUNS && forgotten; forgotten = forgotten->parent) {
        if (forgotten->lane->is_in_run) {
            forgotten->lane->open_count--;
            forgotten->lane = lane;
            lane->open_count++;
        }
    }
}

xt_lane *xt_lanes_add(xt_lanes *lanes, xt_run *run, const xt_op_name *first_op, xt_lane **abandoned)
{
    *abandoned = NULL;
    xt_lock_take(&lanes->lock);
    xt_thread *thread = find_thread(lanes);
    xt_lane *lane = thread ? take_lane(lanes, thread) : NULL;
    if (lane) {
        thread->busy_count++;
        *abandoned = thread->abandoned;
        thread->abandoned = NULL;
        lane->thread_id = thread->id;
        lane->run = run;
        lane->is_in_run = true;
        lane->latest_ticks = run->began.before;
        lane->tick_ns = xt_tick_ns(run->began.of_counter);
        lane->next = atomic_load_explicit(&run->lanes, memory_order_relaxed);
        if (!lane->next)
            note_first_op(run, first_op);
        adopt_forgotten_ops(lane);
        atomic_store_explicit(&run->lanes, lane, memory_order_release);
    }
    xt_lock_drop(&lanes->lock);
    return lane;
}

xt_span *xt_lanes_open_op(const xt_lanes *lanes)
{
    const xt_thread *thread = lanes->threads;
    while (thread && (thread->id != xt_thread_id() || thread->is_gone))
        thread = thread->next;
    xt_span *op = thread ? thread->innermost : NULL;
    return op && op->lane->is_in_run ? op : NULL;
}

xt_lane *xt_lanes_claim(xt_lanes *lanes, xt_run *run)
{
    xt_lock_take(&lanes->lock);
    xt_lane *first = run->lanes;
    for (xt_lane *lane = first; lane; lane = lane->next)
        lane->is_in_run = false;
    xt_lock_drop(&lanes->lock);
    return first;
}

void xt_lanes_give_back(xt_lanes *lanes, xt_lane *first)
{
    xt_lane *lane, *next;
    xt_lock_take(&lanes->lock);
    LL_FOREACH_SAFE (first, lane, next) {
        lane->run = NULL;
        lane->readings.count = 0;
        if (lane->open_count) {
            LL_PREPEND(lane->thread->abandoned, lane);
        } else {
            lane->thread->busy_count--;
            LL_PREPEND(lane->thread->idle, lane);
        }
    }
    xt_lock_drop(&lanes->lock);
}

/* The lane that must give up its room before this one can have `capacity`, or NULL. */
static xt_lane *lane_to_spill(xt_lane *lane, size_t capacity)
{
    const xt_thread *thread = lane->thread;
    if (capacity > XT_MAX_HELD_READINGS)
        return lane;
    size_t growth = weight_of(capacity) - weight_of(lane->readings.capacity);
    if (thread->held_weight + growth <= MAX_THREAD_WEIGHT)
        return NULL;
    xt_lane *oldest = thread->holding;
    while (oldest && (oldest == lane || (oldest->run && !oldest->is_in_run)))
        oldest = oldest->next_holding;
    return oldest;
}

static xt_spill spill_lane(xt_lane *lane)
{
    xt_spill spill = {lane->run, lane->readings, lane->stopped};
    if (spill.run)
        xt_run_hold(spill.run);
    stop_holding(lane);
    lane->readings = (xt_readings){0};
    lane->stopped = NULL;
    lane->stopped_count = 0;
    return spill;
}

static bool grow(xt_lane *lane, size_t capacity)
{
    xt_reading *items = realloc(lane->readings.items, capacity * sizeof *items);
    if (!items)
        return false;
    stop_holding(lane);
    lane->readings = (xt_readings){items, lane->readings.count, capacity};
    start_holding(lane);
    return true;
}

xt_room xt_lanes_make_room(xt_lanes *lanes, xt_lane *lane, xt_spill *spill)
{
    size_t capacity = lane->readings.capacity ? 2 * lane->readings.capacity : FIRST_CAPACITY;
    xt_room room = XT_ROOM_SPILLED;
    xt_lock_take(&lanes->lock);
    xt_lane *spilled = lane_to_spill(lane, capacity);
    if (spilled)
        *spill = spill_lane(spilled);
    else
        room = grow(lane, capacity) ? XT_ROOM_MADE : XT_ROOM_NO_MEMORY;
    xt_lock_drop(&lanes->lock);
    return room;
}
