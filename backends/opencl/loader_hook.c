#include "backends/opencl/loader_hook.h"

#include "backends/opencl/hook.h"

#define MAX_PLATFORMS 64

static _Thread_local bool probe_arrived;

/* The probe is a query, which harms no driver that it reaches unhooked. */
static cl_int answer_probe(cl_command_queue queue, cl_command_queue_info name, size_t size,
                           void *value, size_t *needed)
{
    probe_arrived = true;
    return xt_dispatch_originals(queue)->clGetCommandQueueInfo(queue, name, size, value, needed);
}

static bool calls_pass_through_table(const cl_icd_dispatch *loader, cl_command_queue queue)
{
    cl_command_queue_properties properties;
    probe_arrived = false;
    loader->clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    return probe_arrived;
}

/* An op may use other platforms than its backend's. One that cannot be hooked is an error only for
 * a backend of its own. */
static void hook_all_platforms(const cl_icd_dispatch *loader)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (loader->clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        xt_wrappers_patch(xt_enqueue_wrappers, loader->clGetPlatformInfo, platforms[i],
                          platforms[i]);
}

const char *xt_hook_loader(const cl_icd_dispatch *loader, cl_platform_id platform,
                           cl_command_queue queue)
{
    const xt_patch probe = {offsetof(cl_icd_dispatch, clGetCommandQueueInfo),
                            (xt_function)answer_probe};
    const char *failure = xt_dispatch_patch(loader->clGetPlatformInfo, platform, queue, &probe, 1);
    if (!failure && !calls_pass_through_table(loader, queue))
        failure = "calls do not pass through its dispatch table";
    if (!failure)
        failure =
            xt_wrappers_patch(xt_enqueue_wrappers, loader->clGetPlatformInfo, platform, queue);
    if (!failure)
        hook_all_platforms(loader);
    return failure;
}
