#include "backends/opencl/devices.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LISTED 64

cl_icd_dispatch xt_cl;

static void load(void)
{
    xt_opencl_load(true, &xt_cl);
}

exectime_status *xt_opencl_check(cl_int result, const char *call)
{
    if (result == CL_SUCCESS)
        return NULL;
    return xt_error(EXECTIME_ERROR_UNSUPPORTED, "%s failed with OpenCL error %d", call, result);
}

static void describe(cl_platform_id platform, cl_device_id id, xt_opencl_device *device)
{
    *device = (xt_opencl_device){.platform = platform, .id = id};
    xt_cl.clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof device->type, &device->type, NULL);
    xt_cl.clGetDeviceInfo(id, CL_DEVICE_NAME, XT_MAX_NAME_BYTES, device->name, NULL);
    xt_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, XT_MAX_NAME_BYTES, device->platform_name,
                            NULL);
    xt_name_repair(device->name);
    xt_name_repair(device->platform_name);
}

exectime_status *xt_opencl_list_devices(xt_opencl_device **devices, size_t *count)
{
    *devices = NULL;
    *count = 0;
    cl_platform_id platforms[MAX_LISTED];
    cl_uint platform_count = 0;
    XT_ONCE(load);
    /* Loaders and drivers report an empty list as an error. */
    if (!xt_cl.clGetPlatformIDs ||
        xt_cl.clGetPlatformIDs(MAX_LISTED, platforms, &platform_count) != CL_SUCCESS)
        return NULL;
    size_t capacity = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_LISTED; p++) {
        cl_device_id ids[MAX_LISTED];
        cl_uint id_count = 0;
        if (xt_cl.clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_LISTED, ids, &id_count))
            continue;
        exectime_status *status = XT_RESERVE(*devices, capacity, *count + id_count);
        if (status) {
            free(*devices);
            *devices = NULL;
            *count = 0;
            return status;
        }
        for (cl_uint d = 0; d < id_count && d < MAX_LISTED; d++)
            describe(platforms[p], ids[d], &(*devices)[(*count)++]);
    }
    return NULL;
}

static exectime_status *no_match(const char *part, const xt_opencl_device *devices, size_t count)
{
    if (count == 0)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "there is no OpenCL device: install your GPU's driver, or PoCL for the "
                        "processor (Debian: pocl-opencl-icd)");
    char names[4096] = "";
    for (size_t i = 0, used = 0; i < count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s\"%s\"", i ? ", " : "",
                                 devices[i].name);
    return xt_error(EXECTIME_ERROR_ARGUMENT, "no OpenCL device is named like \"%s\"; there are: %s",
                    part, names);
}

exectime_status *xt_opencl_pick_device(const char *part, xt_opencl_device *device)
{
    if (!part)
        part = "";
    xt_opencl_device *devices;
    size_t count;
    XT_TRY(xt_opencl_list_devices(&devices, &count));
    const xt_opencl_device *best = NULL;
    for (size_t i = 0; i < count; i++) {
        const xt_opencl_device *next = &devices[i];
        if (!strcasestr(next->name, part) && !strcasestr(next->platform_name, part))
            continue;
        if (!best || (next->type & ~best->type & CL_DEVICE_TYPE_GPU))
            best = next;
    }
    exectime_status *status = best ? NULL : no_match(part, devices, count);
    if (best)
        *device = *best;
    free(devices);
    return status;
}

exectime_status *xt_opencl_open(const xt_opencl_device *device, xt_opencl_session *session)
{
    *session = (xt_opencl_session){.device = *device};
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform, 0};
    cl_int result;
    session->context = xt_cl.clCreateContext(properties, 1, &device->id, NULL, NULL, &result);
    XT_TRY(xt_opencl_check(result, "clCreateContext"));
    /* The one constructor that every driver has. */
    session->queue = xt_cl.clCreateCommandQueue(session->context, device->id,
                                                CL_QUEUE_PROFILING_ENABLE, &result);
    if (result != CL_SUCCESS)
        xt_opencl_close(session);
    return xt_opencl_check(result, "clCreateCommandQueue");
}

void xt_opencl_close(xt_opencl_session *session)
{
    if (session->queue)
        xt_cl.clReleaseCommandQueue(session->queue);
    if (session->context)
        xt_cl.clReleaseContext(session->context);
    session->queue = NULL;
    session->context = NULL;
}

exectime_status *xt_opencl_build_kernel(const xt_opencl_session *session, const char *source,
                                        const char *name, cl_kernel *kernel)
{
    *kernel = NULL;
    cl_int result;
    cl_program program =
        xt_cl.clCreateProgramWithSource(session->context, 1, &source, NULL, &result);
    XT_TRY(xt_opencl_check(result, "clCreateProgramWithSource"));
    exectime_status *status = xt_opencl_check(
        xt_cl.clBuildProgram(program, 1, &session->device.id, NULL, NULL, NULL), "clBuildProgram");
    if (!status) {
        *kernel = xt_cl.clCreateKernel(program, name, &result);
        status = xt_opencl_check(result, "clCreateKernel");
    }
    xt_cl.clReleaseProgram(program);
    return xt_error_within(status, "kernel %s", name);
}
