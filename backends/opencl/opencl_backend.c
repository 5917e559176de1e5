#include "backends/opencl/event.h"
#include "backends/opencl/timer.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#include <exectime/opencl.h>

#include <stdatomic.h>
#include <stdlib.h>

#define MAX_PLATFORMS 64

typedef struct queue_facts {
    cl_command_queue_properties properties;
    cl_platform_id platform;
    char device[XT_MAX_NAME_BYTES + 1];
} queue_facts;

static exectime_status *describe(cl_command_queue queue, queue_facts *facts)
{
    cl_device_id device;
    cl_int error = clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    if (!error)
        error = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof facts->properties,
                                      &facts->properties, NULL);
    if (!error)
        error = clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof facts->platform,
                                &facts->platform, NULL);
    if (!error)
        error = clGetDeviceInfo(device, CL_DEVICE_NAME, XT_MAX_NAME_BYTES, facts->device, NULL);
    if (error)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "the OpenCL queue does not tell its device (OpenCL error %d)", error);
    xt_name_repair(facts->device);
    return NULL;
}

/* An op may use other platforms than its backend's. One that cannot be hooked is an error only for
 * a backend of its own. */
static void hook_all_platforms(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        xt_hook_install(&xt_opencl_timer_listener, clGetPlatformInfo, platforms[i], platforms[i]);
}

static exectime_status *hook(cl_command_queue queue, const queue_facts *facts)
{
    const char *failure =
        xt_hook_install(&xt_opencl_timer_listener, clGetPlatformInfo, facts->platform, queue);
    if (!failure && !xt_hook_is_live(clEnqueueNDRangeKernel, queue))
        failure = "calls do not pass through its dispatch table";
    if (failure)
        return xt_error(EXECTIME_ERROR_TIMER,
                        "the OpenCL driver of %s cannot be hooked, because %s: link with an ICD "
                        "loader (ocl-icd or Khronos's libOpenCL.so.1), not with the driver itself",
                        facts->device, failure);
    hook_all_platforms();
    return NULL;
}

exectime_status *exectime_opencl_backend_new(const char *id, cl_command_queue queue,
                                             exectime_backend **backend)
{
    if (backend)
        *backend = NULL;
    if (!backend || !queue)
        return xt_null_argument(__func__);
    queue_facts facts = {0};
    XT_TRY(describe(queue, &facts));
    if (!(facts.properties & CL_QUEUE_PROFILING_ENABLE))
        return xt_error(EXECTIME_ERROR_TIMER,
                        "the OpenCL queue on %s gives no times: create it with "
                        "CL_QUEUE_PROFILING_ENABLE",
                        facts.device);
    XT_TRY(hook(queue, &facts));

    xt_timed_device *timed = malloc(sizeof *timed);
    if (!timed)
        return xt_error(EXECTIME_ERROR_MEMORY, "out of memory");
    *timed = (xt_timed_device){xt_opencl_open_timers, XT_NO_CLOCK_OFFSET, false};
    exectime_backend_options options = {
        .struct_size = sizeof options,
        .id = id ? id : "opencl",
        .device = facts.device,
        .timer = &xt_opencl_timer,
        .user = timed,
        .destroy = free,
    };
    exectime_status *status = exectime_backend_new(&options, backend);
    if (status)
        free(timed);
    return status;
}
