#include "backends/opencl/timer.h"

#include "backends/opencl/event.h"

static _Thread_local xt_open_timers open_timers;

xt_open_timers *xt_opencl_open_timers(void)
{
    return &open_timers;
}

static xt_interest interest(void)
{
    return xt_open_timers_interest(&open_timers);
}

static void enqueued(const xt_enqueued *command)
{
    xt_open_timers_add(&open_timers, &command->launch);
}

const xt_listener xt_opencl_timer_listener = {interest, enqueued};

static exectime_status *poll_timer(void *timer, bool *done, int64_t *ns)
{
    return xt_event_timer_poll(timer, done, ns);
}

static void credit_timer(void *timer, void *event)
{
    if (!event)
        return;
    const cl_icd_dispatch *driver = xt_dispatch_originals(event);
    xt_launch launch = {.event = {&xt_opencl_events, driver, event}};
    driver->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof launch.queue, &launch.queue, NULL);
    xt_event_timer_credit(timer, &launch);
}

const exectime_timer_vtable xt_opencl_timer = {
    .struct_size = sizeof xt_opencl_timer,
    .across_backends = true,
    .create = xt_event_timer_create,
    .destroy = xt_event_timer_destroy,
    .start = xt_event_timer_start,
    .stop = xt_event_timer_stop,
    .poll = poll_timer,
    .hurry = xt_event_timer_hurry,
    .credit = credit_timer,
    .watch_commands = xt_event_timer_watch,
};
