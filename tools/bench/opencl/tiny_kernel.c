/* What timing costs for a kernel that does next to nothing. Each figure is the wall time of one
 * kernel in a batch: enqueued, finished, and with its time collected. */
#include "backends/opencl/devices.h"
#include "backends/opencl/dispatch.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"

#include <exectime/opencl.h>
#include <exectime/profiler.h>

#include <inttypes.h>
#include <stdlib.h>

#define BATCH 200 /* the nodes of one run */
#define ROUNDS 301

typedef struct rig {
    xt_opencl_session session;
    cl_kernel kernel;
    cl_mem buffer;
    XT_CL(clEnqueueNDRangeKernel) enqueue; /* one of the next two */
    XT_CL(clEnqueueNDRangeKernel) unhooked;
    XT_CL(clEnqueueNDRangeKernel) hooked;
    exectime_backend *backend;
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_site *site;
    uint64_t timed_runs;
} rig;

static cl_int launch(const rig *self, cl_event *event)
{
    size_t one = 1;
    return self->enqueue(self->session.queue, self->kernel, 1, NULL, &one, &one, 0, NULL, event);
}

/* The hook cannot be removed, so each case calls what the loader would find in the table. */
static int64_t begin_round(rig *self, bool hooked)
{
    self->enqueue = hooked ? self->hooked : self->unhooked;
    return xt_now_ns();
}

static exectime_status *end_round(int64_t start_ns, cl_int result, double *cost)
{
    *cost = (double)(xt_now_ns() - start_ns) / BATCH;
    return xt_opencl_check(result, "the tiny kernel");
}

static exectime_status *floor_round(void *user, double *cost)
{
    rig *self = user;
    cl_event events[BATCH] = {0};
    int64_t start_ns = begin_round(self, false);
    cl_int result = CL_SUCCESS;
    for (size_t i = 0; i < BATCH && !result; i++)
        result = launch(self, &events[i]);
    result = result ? result : xt_cl.clFinish(self->session.queue);
    for (size_t i = 0; i < BATCH && events[i]; i++) {
        cl_ulong stamp;
        xt_cl.clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof stamp, &stamp,
                                      NULL);
        xt_cl.clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof stamp, &stamp,
                                      NULL);
        xt_cl.clReleaseEvent(events[i]);
    }
    return end_round(start_ns, result, cost);
}

/* Every kernel is an op of its own, which is the most costly case. */
static exectime_status *hooked_round(void *user, double *cost)
{
    rig *self = user;
    self->timed_runs++;
    int64_t start_ns = begin_round(self, true);
    exectime_run *run;
    exectime_observer_run_begin(exectime_profiler_observer(self->profiler), &run);
    cl_int result = CL_SUCCESS;
    for (size_t i = 0; i < BATCH && !result; i++) {
        exectime_token *token;
        exectime_observer_op_begin(run, self->site, &token);
        result = launch(self, NULL);
        exectime_observer_op_end(run, token);
    }
    result = result ? result : xt_cl.clFinish(self->session.queue);
    exectime_observer_run_end(run);
    XT_TRY(exectime_profiler_flush(self->profiler, 10 * XT_SECOND));
    return end_round(start_ns, result, cost);
}

static exectime_status *prepare_kernel(rig *self, const char *device_name)
{
    xt_opencl_device device;
    XT_TRY(xt_opencl_pick_device(device_name, &device));
    XT_TRY(xt_opencl_open(&device, &self->session));
    XT_TRY(xt_opencl_build_kernel(&self->session, "kernel void tiny(global int *n) { ++*n; }",
                                  "tiny", &self->kernel));
    cl_int result;
    self->buffer = xt_cl.clCreateBuffer(self->session.context, CL_MEM_READ_WRITE, sizeof(cl_int),
                                        NULL, &result);
    XT_TRY(xt_opencl_check(result, "clCreateBuffer"));
    return xt_opencl_check(
        xt_cl.clSetKernelArg(self->kernel, 0, sizeof self->buffer, &self->buffer),
        "clSetKernelArg");
}

static exectime_status *prepare_profiler(rig *self)
{
    XT_TRY(exectime_opencl_backend_new(NULL, self->session.queue, &self->backend));
    self->hooked = xt_dispatch_of(self->session.queue)->clEnqueueNDRangeKernel;
    self->unhooked = xt_dispatch_originals(self->session.queue)->clEnqueueNDRangeKernel;
    XT_TRY(exectime_store_open(NULL, NULL, &self->store));
    XT_TRY(exectime_profiler_new(self->store, NULL, &self->profiler));
    exectime_op op = {.struct_size = sizeof op, .name = "tiny", .size = sizeof(cl_int)};
    return exectime_observer_prepare(exectime_profiler_observer(self->profiler), self->backend, &op,
                                     &self->site);
}

static exectime_status *measure(rig *self, bench *results)
{
    bench_case cases[] = {
        {.name = "opencl_floor_kernel_ns", .round = floor_round, .user = self},
        {.name = "opencl_hooked_kernel_ns", .round = hooked_round, .user = self},
    };
    XT_TRY(bench_interleave(results, cases, XT_LENGTH(cases), ROUNDS));
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    XT_TRY(exectime_profiler_get_counts(self->profiler, &counts));
    if (counts.recorded != self->timed_runs * BATCH)
        return xt_error(EXECTIME_ERROR_TIMER, "%" PRIu64 " of %" PRIu64 " kernels were recorded",
                        counts.recorded, self->timed_runs * BATCH);
    return bench_recording(results, cases[0].median);
}

exectime_status *bench_opencl(bench *results)
{
    rig self = {0};
    exectime_status *status = prepare_kernel(&self, results->device);
    if (!status)
        status = prepare_profiler(&self);
    if (!status)
        status = measure(&self, results);
    exectime_profiler_free(self.profiler);
    exectime_store_free(self.store);
    exectime_backend_free(self.backend);
    if (self.buffer)
        xt_cl.clReleaseMemObject(self.buffer);
    if (self.kernel)
        xt_cl.clReleaseKernel(self.kernel);
    xt_opencl_close(&self.session);
    return status;
}
