#include "backends/common/event_timer.h"

#include "backends/common/reading.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/thread.h"

#include <stdlib.h>

/* Blind readings past this many fail at once, so that they do not pile up. */
#define MAX_WAITING_BLIND_READINGS 4096

/* A reading is blind if it ends before its backend has seen any command, so that the hook may have
 * been missed. It waits for a first command, and fails if it is flushed before that. */
typedef enum blind_reading { UNASKED, WAITING, FLUSHED } blind_reading;

typedef struct xt_event_timer {
    xt_timed_device *device; /* gone once the timer is destroyed */
    xt_open_timers *(*open_timers)(void);
    xt_mutex mutex; /* guards the reading, which other threads may credit */
    xt_reading reading;
    blind_reading blind;          /* also guarded */
    bool destroyed;               /* also guarded: nothing may be reported to its owner any more */
    struct xt_event_timer *outer; /* only the thread on which it is open uses this */
    /* The owner, and the thread on which it is open: an owner that destroys it from elsewhere
     * cannot take it off that thread's list. */
    atomic_int holders;
} event_timer;

static void drop_holder(event_timer *timer)
{
    if (atomic_fetch_sub(&timer->holders, 1) > 1)
        return;
    xt_reading_release(&timer->reading);
    xt_mutex_destroy(&timer->mutex);
    free(timer);
}

/* Whether it was open on this thread. */
static bool take_off_list(event_timer *timer, xt_open_timers *open)
{
    event_timer **link = &open->innermost;
    while (*link && *link != timer)
        link = &(*link)->outer;
    if (!*link)
        return false;
    *link = timer->outer;
    return true;
}

static void add(event_timer *timer, const xt_launch *launch, xt_addition how)
{
    xt_mutex_lock(&timer->mutex);
    if (!timer->destroyed) {
        xt_reading_add(&timer->reading, launch, how);
        if (!atomic_load_explicit(&timer->device->saw_command, memory_order_relaxed))
            atomic_store(&timer->device->saw_command, true);
    } else if (how.owned) {
        launch->event.api->release(&launch->event);
    }
    xt_mutex_unlock(&timer->mutex);
}

xt_interest xt_open_timers_interest(xt_open_timers *open)
{
    xt_interest wanted = XT_INTEREST_NONE;
    for (event_timer **link = &open->innermost; *link;) {
        event_timer *timer = *link;
        if (atomic_load_explicit(&timer->holders, memory_order_relaxed) == 1) {
            *link = timer->outer;
            drop_holder(timer);
            continue;
        }
        if (wanted != XT_INTEREST_TIMELINE)
            wanted = timer->reading.report ? XT_INTEREST_TIMELINE : XT_INTEREST_EVENT;
        link = &timer->outer;
    }
    return wanted;
}

void xt_open_timers_add(const xt_open_timers *open, const xt_launch *launch)
{
    if (!open->innermost && !launch->shared)
        launch->event.api->release(&launch->event);
    bool reported = false;
    for (event_timer *timer = open->innermost; timer; timer = timer->outer) {
        /* The last one takes the hook's own reference, which keeps the event alive until then. */
        xt_addition how = {.owned = !launch->shared && !timer->outer,
                           .reported = !reported && timer->reading.report};
        reported |= how.reported;
        add(timer, launch, how);
    }
}

exectime_status *xt_event_timer_create(void *user, void **made)
{
    event_timer *timer = calloc(1, sizeof *timer);
    *made = timer;
    if (!timer)
        return exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory");
    xt_mutex_init(&timer->mutex);
    atomic_init(&timer->holders, 1);
    timer->device = user;
    timer->open_timers = timer->device->open_timers;
    timer->reading.clock_offset = &timer->device->clock_offset;
    return NULL;
}

void xt_event_timer_stop(void *opaque)
{
    event_timer *timer = opaque;
    if (take_off_list(timer, timer->open_timers()))
        atomic_fetch_sub(&timer->holders, 1);
}

void xt_event_timer_destroy(void *opaque)
{
    event_timer *timer = opaque;
    xt_mutex_lock(&timer->mutex);
    timer->destroyed = true;
    xt_mutex_unlock(&timer->mutex);
    xt_event_timer_stop(timer);
    drop_holder(timer);
}

void xt_event_timer_start(void *opaque)
{
    event_timer *timer = opaque;
    xt_open_timers *open = timer->open_timers();
    if (!take_off_list(timer, open))
        atomic_fetch_add(&timer->holders, 1);
    xt_reading_reset(&timer->reading);
    timer->blind = UNASKED;
    timer->outer = open->innermost;
    open->innermost = timer;
}

static exectime_status *poll_blindly(event_timer *timer, bool *done)
{
    if (timer->blind == UNASKED &&
        atomic_load(&timer->device->blind_readings) < MAX_WAITING_BLIND_READINGS) {
        atomic_fetch_add(&timer->device->blind_readings, 1);
        timer->blind = WAITING;
    }
    *done = timer->blind != WAITING;
    return *done ? exectime_status_new(EXECTIME_ERROR_TIMER, "%s", timer->device->blindness) : NULL;
}

exectime_status *xt_event_timer_poll(void *opaque, bool *done, int64_t *ns)
{
    event_timer *timer = opaque;
    xt_mutex_lock(&timer->mutex);
    bool blind = timer->device->blindness && !atomic_load(&timer->device->saw_command);
    exectime_status *status =
        blind ? poll_blindly(timer, done) : xt_reading_poll(&timer->reading, done, ns);
    xt_mutex_unlock(&timer->mutex);
    return status;
}

void xt_event_timer_hurry(void *opaque)
{
    event_timer *timer = opaque;
    xt_mutex_lock(&timer->mutex);
    timer->blind = FLUSHED;
    xt_reading_flush(&timer->reading);
    xt_mutex_unlock(&timer->mutex);
}

void xt_event_timer_credit(void *opaque, xt_launch *launch)
{
    event_timer *timer = opaque;
    launch->call = "credited event";
    launch->shared = true;
    launch->before_ns = launch->after_ns = xt_now_ns();
    add(timer, launch, (xt_addition){.reported = timer->reading.report, .credited = true});
}

void xt_event_timer_watch(void *opaque, exectime_command_fn report, void *user)
{
    event_timer *timer = opaque;
    timer->reading.report = report;
    timer->reading.report_user = user;
}

xt_timed_device *xt_event_timer_device(const void *opaque)
{
    return ((const event_timer *)opaque)->device;
}
