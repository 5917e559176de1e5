#include "backends/opencl/timer.h"

#include "backends/opencl/event.h"

#include <stdlib.h>

static _Thread_local xt_open_timers open_timers;

static xt_open_timers *this_threads_timers(void)
{
    return &open_timers;
}

xt_opencl_timed_device *xt_opencl_timed_device_new(const cl_icd_dispatch *direct)
{
    xt_opencl_timed_device *timed = calloc(1, sizeof *timed);
    if (!timed)
        return NULL;
    timed->direct = direct;
    timed->common.open_timers = this_threads_timers;
    timed->common.clock_offset = XT_NO_CLOCK_OFFSET;
    timed->common.blindness =
        "none of the backend's ops has had an OpenCL command: if the runtime calls its "
        "driver through a table of its own, fill that through exectime_opencl_hook; if another "
        "thread "
        "enqueues, pass the events to exectime_observer_op_credit";
    return timed;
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
    const xt_opencl_timed_device *timed = (xt_opencl_timed_device *)xt_event_timer_device(timer);
    const cl_icd_dispatch *driver = timed->direct ? timed->direct : xt_dispatch_originals(event);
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
