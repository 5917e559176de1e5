/* An op that enqueues two OpenCL commands, timed by their events.
 * Usage: opencl STORE */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <exectime/opencl.h>
#include <exectime/profiler.h>

#include <stdio.h>
#include <stdlib.h>

#define BYTES (1 << 20)

static void check(exectime_status *status)
{
    if (!status)
        return;
    fprintf(stderr, "%s\n", exectime_status_message(status));
    exit(EXIT_FAILURE);
}

/* Stands for code that knows nothing of profiling, and returns no event. */
static void pad(cl_command_queue queue, cl_mem input, cl_mem output)
{
    clEnqueueFillBuffer(queue, output, "", 1, 0, 2 * BYTES, 0, NULL, NULL);
    clEnqueueCopyBuffer(queue, input, output, 0, 0, BYTES, 0, NULL, NULL);
}

static void profile(exectime_store *store, cl_context context, cl_device_id device)
{
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    exectime_backend *backend;
    check(exectime_opencl_backend_new("opencl", queue, &backend));

    exectime_profiler *profiler;
    check(exectime_profiler_new(store, NULL, &profiler));
    exectime_observer *observer = exectime_profiler_observer(profiler);
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Pad", .size = 3 * BYTES);
    exectime_site *site;
    check(exectime_observer_prepare(observer, backend, &op, &site));
    cl_mem input = clCreateBuffer(context, CL_MEM_READ_ONLY, BYTES, NULL, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 2 * BYTES, NULL, NULL);

    for (int i = 0; i < 10; i++) {
        exectime_run *run;
        exectime_token *token;
        exectime_observer_run_begin(observer, &run);
        exectime_observer_op_begin(run, site, &token);
        pad(queue, input, output);
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
    }
    check(exectime_profiler_flush(profiler, INT64_C(30000000000)));

    exectime_profiler_free(profiler);
    exectime_backend_free(backend);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
    clReleaseCommandQueue(queue);
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        fputs("there is no OpenCL device\n", stderr);
        return EXIT_FAILURE;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    exectime_store *store;
    check(exectime_store_open(argc > 1 ? argv[1] : "profile.db", NULL, &store));
    profile(store, context, device);
    check(exectime_store_save(store));
    exectime_store_free(store);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
