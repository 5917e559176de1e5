/* A runtime with its own table of functions, on a vendor's library. No loader is linked. */
#include "backends/opencl/devices.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "tests/backends/timer_conformance.h"

#include <exectime/opencl.h>
#include <exectime/profiler.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define assert_cl(call) ck_assert_int_eq(call, CL_SUCCESS)

static const char spin_source[] = "kernel void spin(global uint *state) {\n"
                                  "    uint x = *state;\n"
                                  "    for (int i = 0; i < 1000000; i++)\n"
                                  "        x = (x ^ x >> 7) * 1664525 + 1;\n"
                                  "    *state = x;\n"
                                  "}\n";

static void *vendor;
static cl_icd_dispatch hooked; /* xt_cl has the library's own functions */
static xt_opencl_session session;
static struct lane {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
} lanes[TIMER_CONFORMANCE_THREADS];

static void *look_up_hooked(void *library, const char *name)
{
    return exectime_opencl_hook(dlsym, library, name);
}

static void open_vendor(int scope)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/backends/opencl/libvendor-opencl.so",
             getenv("EXECTIME_BUILD"));
    vendor = dlopen(path, RTLD_NOW | scope);
    ck_assert_msg(vendor, "%s", dlerror());
    xt_opencl_look_up(dlsym, vendor, &xt_cl);
    xt_opencl_look_up(look_up_hooked, vendor, &hooked);
    xt_opencl_device device = {0};
    assert_cl(xt_cl.clGetPlatformIDs(1, &device.platform, NULL));
    assert_cl(xt_cl.clGetDeviceIDs(device.platform, CL_DEVICE_TYPE_ALL, 1, &device.id, NULL));
    assert_ok(xt_opencl_open(&device, &session));
    cl_kernel first;
    cl_program program;
    assert_ok(xt_opencl_build_kernel(&session, spin_source, "spin", &first));
    assert_cl(xt_cl.clGetKernelInfo(first, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    for (struct lane *lane = lanes; lane < lanes + XT_LENGTH(lanes); lane++) {
        lane->queue =
            xt_cl.clCreateCommandQueue(session.context, device.id, CL_QUEUE_PROFILING_ENABLE, NULL);
        lane->kernel = xt_cl.clCreateKernel(program, "spin", NULL);
        lane->buffer = xt_cl.clCreateBuffer(session.context, CL_MEM_READ_WRITE, 4, NULL, NULL);
        assert_cl(xt_cl.clSetKernelArg(lane->kernel, 0, sizeof lane->buffer, &lane->buffer));
    }
    xt_cl.clReleaseKernel(first);
}

static void close_vendor(void)
{
    for (struct lane *lane = lanes; lane < lanes + XT_LENGTH(lanes); lane++) {
        xt_cl.clReleaseKernel(lane->kernel);
        xt_cl.clReleaseMemObject(lane->buffer);
        xt_cl.clReleaseCommandQueue(lane->queue);
    }
    xt_opencl_close(&session);
}

static exectime_backend *open_subject(void)
{
    open_vendor(RTLD_LOCAL);
    exectime_backend *backend;
    assert_ok(exectime_opencl_direct_backend_new(NULL, session.queue, dlsym, vendor, &backend));
    return backend;
}

static cl_event spin(const cl_icd_dispatch *table, int thread)
{
    size_t one = 1;
    cl_event event;
    assert_cl(table->clEnqueueNDRangeKernel(lanes[thread].queue, lanes[thread].kernel, 1, NULL,
                                            &one, &one, 0, NULL, &event));
    return event;
}

static int64_t consume(cl_event event)
{
    cl_ulong start;
    cl_ulong end;
    assert_cl(xt_cl.clWaitForEvents(1, &event));
    assert_cl(xt_cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start,
                                            NULL));
    assert_cl(
        xt_cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    assert_cl(xt_cl.clReleaseEvent(event));
    return (int64_t)(end - start);
}

static int64_t work(int thread)
{
    return consume(spin(&hooked, thread));
}

typedef struct outcome {
    exectime_status *flush;
    exectime_entry entry;
    int64_t true_ns;
} outcome;

/* Times one kernel as an op, and frees the backend. */
static outcome time_kernel(exectime_backend *backend, const cl_icd_dispatch *table, bool credit)
{
    exectime_store *store = test_memory_store();
    exectime_profiler *profiler;
    exectime_run *run;
    exectime_token *token;
    exectime_op op = test_op("spin", 1);
    assert_ok(exectime_profiler_new(store, NULL, &profiler));
    exectime_observer_run_begin(exectime_profiler_observer(profiler), &run);
    assert_ok(exectime_observer_op_begin_unprepared(run, backend, &op, &token));
    cl_event event = spin(table, 0);
    if (credit)
        exectime_observer_op_credit(run, token, event);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    outcome result = {.true_ns = consume(event)};
    result.flush = exectime_profiler_flush(profiler, 60 * XT_SECOND);
    result.entry = test_entry(store, "spin");
    exectime_profiler_free(profiler);
    exectime_backend_free(backend);
    exectime_store_free(store);
    return result;
}

START_TEST(hooked_or_credited_or_both_a_kernel_counts_once)
{
    outcome result = time_kernel(open_subject(), _i == 1 ? &xt_cl : &hooked, _i > 0);
    assert_ok(result.flush);
    ck_assert_int_gt(result.true_ns, 0);
    ck_assert_int_eq(result.entry.total_ns, result.true_ns);
    ck_assert_ptr_null(dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD));
    close_vendor();
}
END_TEST

START_TEST(a_table_that_is_not_hooked_stores_no_zero)
{
    exectime_backend *backend = open_subject();
    if (_i) { /* a loader is there too, and the runtime does not use it */
        exectime_backend_free(backend);
        assert_ok(exectime_opencl_backend_new(NULL, session.queue, &backend));
    }
    outcome result = time_kernel(backend, &xt_cl, false);
    assert_fails(result.flush, EXECTIME_ERROR_TIMER, "exectime_opencl_hook");
    ck_assert_uint_eq(result.entry.count, 0);
    close_vendor();
}
END_TEST

START_TEST(the_loaders_backend_is_refused_on_a_library_that_is_no_loader)
{
    open_vendor(RTLD_GLOBAL);
    exectime_backend *backend;
    assert_fails(exectime_opencl_backend_new(NULL, session.queue, &backend), EXECTIME_ERROR_TIMER,
                 "exectime_opencl_direct_backend_new");
    ck_assert_int_gt(work(0), 0);
    close_vendor();
}
END_TEST

START_TEST(hooking_a_hooked_table_changes_nothing)
{
    open_vendor(RTLD_LOCAL);
    const char *name = "clEnqueueNDRangeKernel";
    ck_assert_ptr_ne(look_up_hooked(vendor, name), dlsym(vendor, name));
    ck_assert_ptr_eq(exectime_opencl_hook(look_up_hooked, vendor, name),
                     look_up_hooked(vendor, name));
    ck_assert_ptr_eq(look_up_hooked(vendor, "clFinish"), dlsym(vendor, "clFinish"));
    ck_assert_ptr_null(look_up_hooked(vendor, "clNoSuchThing"));
    close_vendor();
}
END_TEST

static void *look_up_all_but(void *missing, const char *name)
{
    return strcmp(name, missing) == 0 ? NULL : dlsym(vendor, name);
}

START_TEST(a_function_that_timing_needs_is_asked_for_by_name)
{
    open_vendor(RTLD_LOCAL);
    exectime_backend *backend;
    assert_fails(exectime_opencl_direct_backend_new(NULL, session.queue, look_up_all_but,
                                                    "clRetainEvent", &backend),
                 EXECTIME_ERROR_ARGUMENT, "clRetainEvent");
    ck_assert_ptr_null(exectime_opencl_hook(look_up_all_but, "clEnqueueTask", "clEnqueueTask"));
    close_vendor();
}
END_TEST

Suite *test_suite(void)
{
    static const timer_subject subject = {open_subject, close_vendor, work};
    TCase *tests;
    Suite *suite = test_suite_new("opencl-direct", &tests);
    add_timer_conformance(tests, &subject);
    tcase_add_loop_test(tests, hooked_or_credited_or_both_a_kernel_counts_once, 0, 3);
    tcase_add_loop_test(tests, a_table_that_is_not_hooked_stores_no_zero, 0, 2);
    tcase_add_test(tests, the_loaders_backend_is_refused_on_a_library_that_is_no_loader);
    tcase_add_test(tests, hooking_a_hooked_table_changes_nothing);
    tcase_add_test(tests, a_function_that_timing_needs_is_asked_for_by_name);
    return suite;
}
