#include "backends/opencl/event.h"

#include <CL/cl_icd.h>
#include <stdlib.h>

static const cl_icd_dispatch *driver_of(const xt_event *event)
{
    return event->driver;
}

static cl_int read_stamp(const xt_event *event, cl_profiling_info which, uint64_t *stamp)
{
    return driver_of(event)->clGetEventProfilingInfo(event->handle, which, sizeof *stamp, stamp,
                                                     NULL);
}

/* CL_QUEUED to CL_COMPLETE, or an error. */
static cl_int progress_of(const xt_event *event)
{
    cl_int progress = CL_COMPLETE;
    cl_int error = driver_of(event)->clGetEventInfo(
        event->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
    return error ? error : progress;
}

/* Polls, because drivers run callbacks late, or never for a failed command. */
static xt_outcome read_event(const xt_event *event, bool timeline)
{
    cl_int progress = progress_of(event);
    if (progress < 0)
        return (xt_outcome){.fault = "failed on the device, or waited for an event that failed",
                            .error = progress};
    if (progress != CL_COMPLETE)
        return (xt_outcome){0};

    xt_stamps stamps = {0};
    cl_int error = read_stamp(event, CL_PROFILING_COMMAND_START, &stamps.start);
    if (!error)
        error = read_stamp(event, CL_PROFILING_COMMAND_END, &stamps.end);
    if (error)
        return (xt_outcome){.fault = "ran on a queue made without CL_QUEUE_PROFILING_ENABLE",
                            .error = error};
    if (stamps.end < stamps.start || stamps.end - stamps.start > INT64_MAX)
        return (xt_outcome){.fault = "got an END stamp before its START from the driver"};

    /* A bad QUEUED spoils only the command's place in a timeline, so the time is kept. */
    if (timeline && (read_stamp(event, CL_PROFILING_COMMAND_QUEUED, &stamps.queued) ||
                     !stamps.queued || stamps.queued > stamps.start))
        stamps.queued = stamps.start ? stamps.start : 1;
    return (xt_outcome){.timed = true, .stamps = stamps};
}

static void retain(const xt_event *event)
{
    driver_of(event)->clRetainEvent(event->handle);
}

static void release(const xt_event *event)
{
    driver_of(event)->clReleaseEvent(event->handle);
}

/* Releasing a queue flushes it, so one that still holds a command back is alive. */
static bool flush(const xt_event *event, void *queue)
{
    if (progress_of(event) != CL_QUEUED)
        return false;
    driver_of(event)->clFlush(queue);
    return true;
}

static char *kernel_name(const xt_event *event, void *kernel)
{
    const cl_icd_dispatch *driver = driver_of(event);
    size_t size = 0;
    if (driver->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) != CL_SUCCESS)
        return NULL;
    char *name = calloc(size + 1, 1);
    if (name && driver->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL)) {
        free(name);
        return NULL;
    }
    return name;
}

const xt_event_api xt_opencl_events = {"OpenCL", read_event, retain, release, flush, kernel_name};
