/* Traces and profiles nested OpenCL ops on two threads: opencl-workload TRACE RUNS */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "backends/opencl/devices.h"
#include "libprofiler/base/clock.h"

#include <exectime/opencl.h>
#include <exectime/profiler.h>
#include <exectime/trace.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define ITEMS 4096

static const char source[] = "kernel void spin(global uint *out) {\n"
                             "    uint x = get_global_id(0);\n"
                             "    for (int i = 0; i < 64; i++)\n"
                             "        x = (x ^ (x >> 7)) * 2654435761u;\n"
                             "    out[get_global_id(0)] = x;\n"
                             "}\n";

static exectime_observer *observer;
static exectime_site *outer, *inner;
static cl_kernel kernel;
static long run_count;

static void must(exectime_status *status)
{
    if (status) {
        fprintf(stderr, "%s\n", exectime_status_message(status));
        exit(EXIT_FAILURE);
    }
}

static void launch(cl_command_queue queue, int times)
{
    size_t items = ITEMS;
    while (times--)
        must(xt_opencl_check(
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "spin"));
}

static void *work(void *queue)
{
    for (long i = 0; i < run_count; i++) {
        exectime_run *run;
        exectime_token *parent, *child;
        exectime_observer_run_begin(observer, &run);
        exectime_observer_op_begin(run, outer, &parent);
        launch(queue, 1);
        exectime_observer_op_begin(run, inner, &child);
        launch(queue, 3);
        exectime_observer_op_end(run, child);
        clFinish(queue);
        exectime_observer_op_end(run, parent);
        exectime_observer_run_end(run);
    }
    return NULL;
}

static void observe(const char *path, const xt_opencl_session *session, cl_command_queue unordered)
{
    exectime_backend *backend;
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_trace *trace;
    must(exectime_opencl_backend_new(NULL, session->queue, &backend));
    must(exectime_store_open(NULL, NULL, &store));
    must(exectime_profiler_new(store, NULL, &profiler));
    must(exectime_trace_open(path, NULL, &trace));
    exectime_observer *both[] = {exectime_trace_observer(trace),
                                 exectime_profiler_observer(profiler)};
    must(exectime_observer_group_new(both, 2, &observer));
    exectime_op op = {.struct_size = sizeof op, .name = "Outer", .size = 64, .label = "</script>"};
    must(exectime_observer_prepare(observer, backend, &op, &outer));
    op.name = "Inner";
    must(exectime_observer_prepare(observer, backend, &op, &inner));

    pthread_t other;
    pthread_create(&other, NULL, work, unordered);
    work(session->queue);
    pthread_join(other, NULL);

    exectime_observer_free(observer);
    must(exectime_profiler_flush(profiler, 60 * XT_SECOND));
    must(exectime_trace_close(trace, 60 * XT_SECOND));
    exectime_profiler_free(profiler);
    exectime_store_free(store);
    exectime_backend_free(backend);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    run_count = strtol(argv[2], NULL, 10);
    xt_opencl_device device;
    xt_opencl_session session;
    must(xt_opencl_pick_device(NULL, &device));
    must(xt_opencl_open(&device, &session));
    must(xt_opencl_build_kernel(&session, source, "spin", &kernel));
    cl_mem buffer = clCreateBuffer(session.context, 0, ITEMS * sizeof(cl_uint), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    cl_command_queue unordered = clCreateCommandQueue(
        session.context, device.id,
        CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    launch(session.queue, 1);
    clFinish(session.queue);
    observe(argv[1], &session, unordered);
    clReleaseCommandQueue(unordered);
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    xt_opencl_close(&session);
    return EXIT_SUCCESS;
}
