/* A program for `exectime record` to slow down: COUNT tiny kernels, with a wait after every BATCH.
 * Usage: tiny-kernels COUNT BATCH [DEVICE] */
#include "backends/opencl/devices.h"
#include "libprofiler/base/error.h"

#include <stdio.h>
#include <stdlib.h>

static exectime_status *launch(long count, long batch, const char *device_name)
{
    xt_opencl_device device;
    xt_opencl_session session;
    cl_kernel kernel;
    XT_TRY(xt_opencl_pick_device(device_name, &device));
    XT_TRY(xt_opencl_open(&device, &session));
    XT_TRY(xt_opencl_build_kernel(&session, "kernel void tiny(global int *n) { ++*n; }", "tiny",
                                  &kernel));
    /* Without profiling, as a program would make it. */
    cl_command_queue queue = xt_cl.clCreateCommandQueue(session.context, device.id, 0, NULL);
    cl_mem buffer = xt_cl.clCreateBuffer(session.context, CL_MEM_READ_WRITE, 4, NULL, NULL);
    cl_int result = xt_cl.clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    size_t one = 1;
    for (long i = 1; i <= count && !result; i++) {
        result = xt_cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
        if (!result && (i % batch == 0 || i == count))
            result = xt_cl.clFinish(queue);
    }
    xt_cl.clReleaseMemObject(buffer);
    xt_cl.clReleaseKernel(kernel);
    xt_cl.clReleaseCommandQueue(queue);
    xt_opencl_close(&session);
    return xt_opencl_check(result, "the tiny kernel");
}

int main(int argc, char **argv)
{
    long batch = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    exectime_status *status =
        batch > 0 ? launch(strtol(argv[1], NULL, 10), batch, argv[3])
                  : xt_error(EXECTIME_ERROR_ARGUMENT, "usage: tiny-kernels COUNT BATCH [DEVICE]");
    if (!status)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", exectime_status_message(status));
    exectime_status_free(status);
    return EXIT_FAILURE;
}
