/* Where recording starts. Every queue needs a context, so hooking a driver when the program makes
 * one sees all of its commands, and never starts OpenCL, or a platform, that it would not have
 * started.
 *
 * Behind a loader, the driver's table is patched, which sees calls from any code in the process.
 * Where calls do not pass through a table, the library's stand-ins take over. */
#include "backends/opencl/record/module.h"
#include "backends/opencl/record/objects.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/thread.h"

#include <stdlib.h>

static _Thread_local bool probe_arrived;

/* A library may only forward to another, which this same call has hooked already. */
static _Thread_local cl_context just_adopted;

XT_WRAP(clGetContextInfo,
        (cl_context context, cl_context_info name, size_t size, void *value, size_t *needed),
        (context, name, size, value, needed))
{
    probe_arrived = true;
    return driver->clGetContextInfo(context, name, size, value, needed);
}

static const xt_wrapper *const probe_wrappers[] = {&wrap_clGetContextInfo, NULL};

static const xt_wrapper *const *const lists[] = {
    probe_wrappers,          record_queue_wrappers, record_argument_wrappers,
    record_program_wrappers, record_wait_wrappers,  record_extension_wrappers,
    xt_enqueue_wrappers};

static bool calls_pass_through_table(const cl_icd_dispatch *library, cl_context context)
{
    size_t size;
    probe_arrived = false;
    library->clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size);
    return probe_arrived;
}

static cl_platform_id platform_of(const cl_icd_dispatch *library, cl_context context)
{
    size_t size = 0;
    if (library->clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size) || !size)
        return NULL;
    cl_platform_id platform = NULL;
    cl_device_id *devices = malloc(size);
    if (devices && !library->clGetContextInfo(context, CL_CONTEXT_DEVICES, size, devices, NULL))
        library->clGetDeviceInfo(devices[0], CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    free(devices);
    return platform;
}

static bool patch_tables(const cl_icd_dispatch *library, cl_context context)
{
    XT_CL(clGetPlatformInfo) get_info = library->clGetPlatformInfo;
    cl_platform_id platform = get_info ? platform_of(library, context) : NULL;
    if (!platform || xt_wrappers_patch(probe_wrappers, get_info, platform, context) ||
        !calls_pass_through_table(library, context))
        return false;
    for (size_t i = 0; i < XT_LENGTH(lists); i++)
        if (xt_wrappers_patch(lists[i], get_info, platform, context) ||
            xt_wrappers_patch(lists[i], get_info, platform, platform))
            return false;
    return true;
}

static bool can_time(const cl_icd_dispatch *library)
{
    return library->clGetCommandQueueInfo && library->clGetEventInfo &&
           library->clGetEventProfilingInfo && library->clGetImageInfo &&
           library->clGetKernelInfo && library->clGetMemObjectInfo && library->clGetProgramInfo &&
           library->clReleaseEvent && library->clRetainEvent;
}

static bool hook(xt_wrapped_library *library, cl_context context)
{
    const cl_icd_dispatch *functions = &library->functions;
    if (library->direct)
        return true;
    if (!functions->clGetContextInfo || !functions->clGetDeviceInfo)
        return false;
    if (patch_tables(functions, context)) {
        library->patched = true;
        return true;
    }
    /* A call must not meet the wrappers twice. */
    library->direct = !library->patched && can_time(functions);
    return library->direct;
}

static void start(void)
{
    record_objects_start();
    record_collector_start();
    xt_hook_listen(&record_listener);
}

/* The constructors are never put in a table, so `driver` is a wrapped library's first member. */
static cl_context adopt(const cl_icd_dispatch *driver, cl_context context)
{
    if (!context || context == just_adopted || !record_connect())
        return context;
    just_adopted = context;
    static xt_mutex hooking = XT_MUTEX_INIT;
    XT_ONCE(start);
    xt_mutex_lock(&hooking);
    bool hooked = hook((xt_wrapped_library *)driver, context);
    xt_mutex_unlock(&hooking);
    if (hooked)
        record_note(RECORD_SAW_DEVICE, 1, "the program made an OpenCL context but no queue");
    else
        record_note(RECORD_CANNOT_SEE, 1, "the program's OpenCL driver could not be hooked");
    return context;
}

typedef void(CL_CALLBACK *notify_fn)(const char *, const void *, size_t, void *);

XT_WRAPPER(cl_context, return, XT_FAIL_TO_MAKE, true, properties, clCreateContext,
           (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
            notify_fn notify, void *user, cl_int *error),
           (properties, count, devices, notify, user, error))
{
    just_adopted = NULL;
    return adopt(driver, driver->clCreateContext(properties, count, devices, notify, user, error));
}

XT_WRAPPER(cl_context, return, XT_FAIL_TO_MAKE, true, properties, clCreateContextFromType,
           (const cl_context_properties *properties, cl_device_type type, notify_fn notify,
            void *user, cl_int *error),
           (properties, type, notify, user, error))
{
    just_adopted = NULL;
    return adopt(driver, driver->clCreateContextFromType(properties, type, notify, user, error));
}

const xt_wrapper *record_find_wrapper(const char *name)
{
    static const xt_wrapper *const constructors[] = {&wrap_clCreateContext,
                                                     &wrap_clCreateContextFromType, NULL};
    const xt_wrapper *found = xt_wrappers_find(constructors, name);
    for (size_t i = 0; !found && i < XT_LENGTH(lists); i++)
        found = xt_wrappers_find(lists[i], name);
    return found;
}
