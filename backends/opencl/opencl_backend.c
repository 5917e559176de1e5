#include "backends/opencl/loader_hook.h"
#include "backends/opencl/timer.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#include <exectime/opencl.h>

#include <stdlib.h>

typedef struct queue_facts {
    cl_platform_id platform;
    char device[XT_MAX_NAME_BYTES + 1];
} queue_facts;

static exectime_status *examine(const cl_icd_dispatch *cl, cl_command_queue queue,
                                queue_facts *facts)
{
    cl_device_id device;
    cl_command_queue_properties properties;
    cl_int error = cl->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    if (!error)
        error = cl->clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties,
                                          &properties, NULL);
    if (!error)
        error = cl->clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof facts->platform,
                                    &facts->platform, NULL);
    if (!error)
        error = cl->clGetDeviceInfo(device, CL_DEVICE_NAME, XT_MAX_NAME_BYTES, facts->device, NULL);
    if (error)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "the OpenCL queue does not tell its device (OpenCL error %d)", error);
    xt_name_repair(facts->device);
    if (!(properties & CL_QUEUE_PROFILING_ENABLE))
        return xt_error(EXECTIME_ERROR_TIMER,
                        "the OpenCL queue on %s gives no times: create it with "
                        "CL_QUEUE_PROFILING_ENABLE",
                        facts->device);
    return NULL;
}

static exectime_status *make_backend(const char *id, const char *device,
                                     const cl_icd_dispatch *direct, exectime_backend **backend)
{
    xt_opencl_timed_device *timed = xt_opencl_timed_device_new(direct);
    if (!timed)
        return xt_error(EXECTIME_ERROR_MEMORY, "out of memory");
    exectime_backend_options options = {
        .struct_size = sizeof options,
        .id = id ? id : "opencl",
        .device = device,
        .timer = &xt_opencl_timer,
        .user = timed,
        .destroy = free,
    };
    exectime_status *status = exectime_backend_new(&options, backend);
    if (status)
        free(timed);
    return status;
}

static exectime_status *unhookable(const char *cause)
{
    return xt_error(EXECTIME_ERROR_TIMER,
                    "the queue's OpenCL driver cannot be hooked, because %s: use "
                    "exectime_opencl_direct_backend_new, or link with an ICD loader (ocl-icd or "
                    "Khronos's libOpenCL.so.1)",
                    cause);
}

exectime_status *exectime_opencl_backend_new(const char *id, cl_command_queue queue,
                                             exectime_backend **backend)
{
    if (backend)
        *backend = NULL;
    if (!backend || !queue)
        return xt_null_argument(__func__);
    /* A loader would crash on such a queue. */
    if (!xt_dispatch_exists(queue))
        return unhookable("it is not an installable client driver (cl_khr_icd)");
    cl_icd_dispatch loader;
    if (!xt_opencl_load(false, &loader))
        return unhookable("there is no libOpenCL.so.1");
    queue_facts facts = {0};
    XT_TRY(examine(&loader, queue, &facts));
    xt_hook_listen(&xt_opencl_timer_listener);
    const char *failure = xt_hook_loader(&loader, facts.platform, queue);
    return failure ? unhookable(failure) : make_backend(id, facts.device, NULL, backend);
}

/* A runtime's table may hold stand-ins already, and must still count as the same library. */
static void unwrap(cl_icd_dispatch *functions)
{
    for (const xt_wrapper *const *wrapper = xt_enqueue_wrappers; *wrapper; wrapper++) {
        size_t offset = (*wrapper)->patch.offset;
        xt_function *slot = xt_dispatch_slot(functions, offset);
        for (size_t i = 0; i < XT_MAX_LIBRARIES; i++)
            if (*slot == (*wrapper)->stand_ins[i])
                *slot = *xt_dispatch_slot(&xt_wrapped_libraries[i].functions, offset);
    }
}

static exectime_status *adopt_library(exectime_opencl_lookup_fn lookup, void *handle,
                                      xt_wrapped_library **library)
{
    static const char *const needed[] = {"clFlush",
                                         "clGetCommandQueueInfo",
                                         "clGetDeviceInfo",
                                         "clGetEventInfo",
                                         "clGetEventProfilingInfo",
                                         "clGetKernelInfo",
                                         "clReleaseEvent",
                                         "clRetainEvent"};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (!lookup(handle, needed[i]))
            return xt_error(EXECTIME_ERROR_ARGUMENT,
                            "the lookup function does not find %s, which timing needs", needed[i]);
    cl_icd_dispatch functions;
    xt_opencl_look_up(lookup, handle, &functions);
    unwrap(&functions);
    *library = xt_wrap_library(&functions);
    if (!*library)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED, "a process can time only %d OpenCL libraries",
                        XT_MAX_LIBRARIES);
    xt_hook_listen(&xt_opencl_timer_listener);
    atomic_store(&(*library)->direct, true);
    return NULL;
}

void *exectime_opencl_hook(exectime_opencl_lookup_fn lookup, void *library, const char *name)
{
    if (!lookup || !name)
        return NULL;
    const xt_wrapper *wrapper = xt_wrappers_find(xt_enqueue_wrappers, name);
    xt_wrapped_library *wrapped = NULL;
    /* Making the backend fails in the same way, and says why. */
    if (wrapper)
        exectime_status_free(adopt_library(lookup, library, &wrapped));
    void *function = lookup(library, name); /* last, so that dlerror reports on this call */
    return function && wrapped ? __extension__(void *) xt_stand_in(wrapper, wrapped) : function;
}

exectime_status *exectime_opencl_direct_backend_new(const char *id, cl_command_queue queue,
                                                    exectime_opencl_lookup_fn lookup, void *library,
                                                    exectime_backend **backend)
{
    if (backend)
        *backend = NULL;
    if (!backend || !queue || !lookup)
        return xt_null_argument(__func__);
    xt_wrapped_library *wrapped;
    XT_TRY(adopt_library(lookup, library, &wrapped));
    queue_facts facts = {0};
    XT_TRY(examine(&wrapped->functions, queue, &facts));
    return make_backend(id, facts.device, &wrapped->functions, backend);
}
