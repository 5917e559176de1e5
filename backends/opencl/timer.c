#include "backends/opencl/timer.h"

#include "backends/opencl/reading.h"
#include "libprofiler/base/clock.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct event_timer {
    pthread_mutex_t mutex; /* guards the reading, which other threads may credit */
    xt_reading reading;
    bool destroyed;            /* also guarded: nothing may be reported to its owner any more */
    struct event_timer *outer; /* only the thread on which it is open uses this */
    /* The owner, and the thread on which it is open: an owner that destroys it from elsewhere
     * cannot take it off that thread's list. */
    atomic_int holders;
} event_timer;

static _Thread_local event_timer *innermost;

static void drop_holder(event_timer *timer)
{
    if (atomic_fetch_sub(&timer->holders, 1) > 1)
        return;
    xt_reading_release(&timer->reading);
    pthread_mutex_destroy(&timer->mutex);
    free(timer);
}

/* Whether it was open on this thread. */
static bool take_off_list(event_timer *timer)
{
    event_timer **link = &innermost;
    while (*link && *link != timer)
        link = &(*link)->outer;
    if (!*link)
        return false;
    *link = timer->outer;
    return true;
}

static void add(event_timer *timer, const xt_enqueued *command, xt_addition how)
{
    pthread_mutex_lock(&timer->mutex);
    if (!timer->destroyed)
        xt_reading_add(&timer->reading, command, how);
    else if (how.owned)
        command->driver->clReleaseEvent(command->event);
    pthread_mutex_unlock(&timer->mutex);
}

static xt_interest interest(void)
{
    xt_interest wanted = XT_INTEREST_NONE;
    for (event_timer **link = &innermost; *link;) {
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

static void enqueued(const xt_enqueued *command)
{
    if (!innermost && !command->shared)
        command->driver->clReleaseEvent(command->event);
    bool reported = false;
    for (event_timer *timer = innermost; timer; timer = timer->outer) {
        /* The last one takes the hook's own reference, which keeps the event alive until then. */
        xt_addition how = {.owned = !command->shared && !timer->outer,
                           .reported = !reported && timer->reading.report};
        reported |= how.reported;
        add(timer, command, how);
    }
}

const xt_listener xt_event_timer_listener = {interest, enqueued};

static exectime_status *create_timer(void *user, void **made)
{
    event_timer *timer = calloc(1, sizeof *timer);
    *made = timer;
    if (!timer)
        return exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory");
    pthread_mutex_init(&timer->mutex, NULL);
    atomic_init(&timer->holders, 1);
    timer->reading.clock_offset = user;
    return NULL;
}

static void stop_timer(void *opaque)
{
    event_timer *timer = opaque;
    if (take_off_list(timer))
        atomic_fetch_sub(&timer->holders, 1);
}

static void destroy_timer(void *opaque)
{
    event_timer *timer = opaque;
    pthread_mutex_lock(&timer->mutex);
    timer->destroyed = true;
    pthread_mutex_unlock(&timer->mutex);
    stop_timer(timer);
    drop_holder(timer);
}

static void start_timer(void *opaque)
{
    event_timer *timer = opaque;
    if (!take_off_list(timer))
        atomic_fetch_add(&timer->holders, 1);
    xt_reading_reset(&timer->reading);
    timer->outer = innermost;
    innermost = timer;
}

static exectime_status *poll_timer(void *opaque, bool *done, int64_t *ns)
{
    event_timer *timer = opaque;
    pthread_mutex_lock(&timer->mutex);
    exectime_status *status = xt_reading_poll(&timer->reading, done, ns);
    pthread_mutex_unlock(&timer->mutex);
    return status;
}

static void hurry_timer(void *opaque)
{
    event_timer *timer = opaque;
    pthread_mutex_lock(&timer->mutex);
    xt_reading_flush(&timer->reading);
    pthread_mutex_unlock(&timer->mutex);
}

static void credit_timer(void *opaque, void *event)
{
    event_timer *timer = opaque;
    if (!event)
        return;
    xt_enqueued command = {
        .driver = xt_dispatch_originals(event),
        .call = "credited event",
        .event = event,
        .shared = true,
    };
    command.before_ns = command.after_ns = xt_now_ns();
    command.driver->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof command.queue,
                                   &command.queue, NULL);
    add(timer, &command, (xt_addition){.reported = timer->reading.report, .credited = true});
}

static void watch_commands(void *opaque, exectime_command_fn report, void *user)
{
    event_timer *timer = opaque;
    timer->reading.report = report;
    timer->reading.report_user = user;
}

const exectime_timer_vtable xt_event_timer = {
    .struct_size = sizeof xt_event_timer,
    .across_backends = true,
    .create = create_timer,
    .destroy = destroy_timer,
    .start = start_timer,
    .stop = stop_timer,
    .poll = poll_timer,
    .hurry = hurry_timer,
    .credit = credit_timer,
    .watch_commands = watch_commands,
};
