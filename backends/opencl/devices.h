/* Finding and opening OpenCL devices, for the tools and tests. */
#ifndef XT_OPENCL_DEVICES_H
#define XT_OPENCL_DEVICES_H

#include "backends/opencl/library.h"
#include "libprofiler/model/names.h"

/* OpenCL's functions, once a device has been listed. Programs that call only these need no
 * libOpenCL to start. */
extern cl_icd_dispatch xt_cl;

typedef struct xt_opencl_device {
    cl_platform_id platform;
    cl_device_id id;
    cl_device_type type;
    char name[XT_MAX_NAME_BYTES + 1]; /* as a backend on it names its device */
    char platform_name[XT_MAX_NAME_BYTES + 1];
} xt_opencl_device;

/* The devices of every platform, as an array for free(). Having none is no error. */
exectime_status *xt_opencl_list_devices(xt_opencl_device **devices, size_t *count);

/* Among the devices whose name or platform's name contains `part`, in any case, the first GPU, else
 * the first. NULL and "" match all. With no match, the error lists the devices. */
exectime_status *xt_opencl_pick_device(const char *part, xt_opencl_device *device);

/* A context, and an in-order queue with profiling. */
typedef struct xt_opencl_session {
    xt_opencl_device device;
    cl_context context;
    cl_command_queue queue;
} xt_opencl_session;

/* After a failure there is nothing to close, though closing does no harm. */
exectime_status *xt_opencl_open(const xt_opencl_device *device, xt_opencl_session *session);
void xt_opencl_close(xt_opencl_session *session);

/* Compiles one kernel, for clReleaseKernel. */
exectime_status *xt_opencl_build_kernel(const xt_opencl_session *session, const char *source,
                                        const char *name, cl_kernel *kernel);

/* NULL for CL_SUCCESS; otherwise an error that names the call and the code. */
exectime_status *xt_opencl_check(cl_int result, const char *call);

#endif
