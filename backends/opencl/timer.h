/* The event timer, for OpenCL. */
#ifndef XT_OPENCL_TIMER_H
#define XT_OPENCL_TIMER_H

#include "backends/common/event_timer.h"
#include "backends/opencl/hook.h"

typedef struct xt_opencl_timed_device {
    xt_timed_device common;
    const cl_icd_dispatch *direct; /* reads credited events; NULL behind a loader */
} xt_opencl_timed_device;

/* The timer's `user`, for free(). NULL without memory. */
xt_opencl_timed_device *xt_opencl_timed_device_new(const cl_icd_dispatch *direct);

extern const exectime_timer_vtable xt_opencl_timer;
extern const xt_listener xt_opencl_timer_listener;

#endif
