/* OpenCL's events. An xt_event's `driver` is a cl_icd_dispatch. */
#ifndef XT_OPENCL_EVENT_H
#define XT_OPENCL_EVENT_H

#include "backends/common/event.h"

extern const xt_event_api xt_opencl_events;

#endif
