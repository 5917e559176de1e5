/* The event timer, for OpenCL. */
#ifndef XT_OPENCL_TIMER_H
#define XT_OPENCL_TIMER_H

#include "backends/common/event_timer.h"
#include "backends/opencl/hook.h"

/* Its `user` is an xt_timed_device with these open timers. */
extern const exectime_timer_vtable xt_opencl_timer;
xt_open_timers *xt_opencl_open_timers(void);

extern const xt_listener xt_opencl_timer_listener;

#endif
