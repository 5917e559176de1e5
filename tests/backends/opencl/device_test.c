/* The event timer on a real driver. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "backends/opencl/dispatch.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "tests/backends/opencl/fake_driver.h"
#include "tests/backends/opencl/rig.h"
#include "tests/backends/timer_conformance.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char spin_source[] = "kernel void spin(global uint *state) {\n"
                                  "    uint x = *state;\n"
                                  "    for (int i = 0; i < 1000000; i++)\n"
                                  "        x = (x ^ x >> 7) * 1664525 + 1;\n"
                                  "    *state = x;\n"
                                  "}\n";

static rig real;
static struct lane {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
} lanes[TIMER_CONFORMANCE_THREADS];

static void open_real(void)
{
    real = rig_open(NULL);
    cl_kernel first;
    cl_program program;
    assert_ok(xt_opencl_build_kernel(&real.session, spin_source, "spin", &first));
    assert_cl(clGetKernelInfo(first, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    for (struct lane *lane = lanes; lane < lanes + XT_LENGTH(lanes); lane++) {
        lane->queue = rig_new_queue(&real, CL_QUEUE_PROFILING_ENABLE);
        lane->kernel = clCreateKernel(program, "spin", NULL);
        lane->buffer = clCreateBuffer(real.session.context, CL_MEM_READ_WRITE, 1 << 16, NULL, NULL);
        assert_cl(clSetKernelArg(lane->kernel, 0, sizeof lane->buffer, &lane->buffer));
    }
    clReleaseKernel(first);
}

static void close_real(void)
{
    for (struct lane *lane = lanes; lane < lanes + XT_LENGTH(lanes); lane++) {
        clReleaseKernel(lane->kernel);
        clReleaseMemObject(lane->buffer);
        clReleaseCommandQueue(lane->queue);
    }
    rig_close(&real);
}

static void spin(int thread, cl_event gate, cl_event *event)
{
    size_t one = 1;
    assert_cl(clEnqueueNDRangeKernel(lanes[thread].queue, lanes[thread].kernel, 1, NULL, &one, &one,
                                     gate ? 1 : 0, gate ? &gate : NULL, event));
}

static exectime_backend *open_subject(void)
{
    open_real();
    exectime_backend *backend;
    assert_ok(exectime_opencl_backend_new(NULL, lanes[0].queue, &backend));
    return backend;
}

static int64_t work(int thread)
{
    cl_event events[2];
    spin(thread, NULL, &events[0]);
    spin(thread, NULL, &events[1]);
    return rig_consume_event(events[0]) + rig_consume_event(events[1]);
}

#define BUFFER_COMMANDS 11
#define IMAGE_COMMANDS 8
static const size_t origin[3];
static const size_t region[3] = {64, 64, 1};
static char host[1 << 16];

static void enqueue_buffer_commands(cl_command_queue queue, cl_event *event)
{
    cl_mem a = lanes[0].buffer;
    cl_mem b = lanes[1].buffer;
    assert_cl(clEnqueueTask(queue, lanes[2].kernel, 0, NULL, event++));
    assert_cl(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, sizeof host, host, 0, NULL, event++));
    assert_cl(clEnqueueFillBuffer(queue, b, "x", 1, 0, sizeof host, 0, NULL, event++));
    assert_cl(clEnqueueCopyBuffer(queue, b, a, 0, 8, 100, 0, NULL, event++));
    assert_cl(clEnqueueWriteBufferRect(queue, b, CL_FALSE, origin, origin, region, 0, 0, 0, 0, host,
                                       0, NULL, event++));
    assert_cl(
        clEnqueueCopyBufferRect(queue, a, b, origin, origin, region, 0, 0, 0, 0, 0, NULL, event++));
    assert_cl(clEnqueueReadBufferRect(queue, b, CL_TRUE, origin, origin, region, 0, 0, 0, 0, host,
                                      0, NULL, event++));
    assert_cl(clEnqueueReadBuffer(queue, b, CL_TRUE, 4, 8, host, 0, NULL, event++));
    ck_assert_mem_eq(host, "\0\0\0\0xxxx", 8);
    cl_int result = -1;
    char *mapped =
        clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ, 7, 2, 0, NULL, event++, &result);
    assert_cl(result);
    ck_assert_mem_eq(mapped, "\0x", 2);
    assert_cl(clEnqueueUnmapMemObject(queue, a, mapped, 0, NULL, event++));
    assert_cl(clEnqueueMigrateMemObjects(queue, 1, &a, 0, 0, NULL, event));
}

static void enqueue_image_commands(cl_command_queue queue, cl_event *event)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc square = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
    cl_mem a = clCreateImage(real.session.context, CL_MEM_READ_WRITE, &format, &square, NULL, NULL);
    cl_mem b = clCreateImage(real.session.context, CL_MEM_READ_WRITE, &format, &square, NULL, NULL);
    cl_mem buffer = lanes[0].buffer;
    assert_cl(
        clEnqueueWriteImage(queue, a, CL_FALSE, origin, region, 0, 0, host, 0, NULL, event++));
    assert_cl(
        clEnqueueFillImage(queue, b, (cl_uint[]){1, 2, 3, 4}, origin, region, 0, NULL, event++));
    assert_cl(clEnqueueCopyImage(queue, b, a, origin, origin, region, 0, NULL, event++));
    assert_cl(clEnqueueCopyImageToBuffer(queue, a, buffer, origin, region, 0, 0, NULL, event++));
    assert_cl(clEnqueueCopyBufferToImage(queue, buffer, b, 0, origin, region, 0, NULL, event++));
    assert_cl(clEnqueueReadImage(queue, b, CL_TRUE, origin, region, 0, 0, host, 0, NULL, event++));
    ck_assert_mem_eq(host, "\1\2\3\4", 4);
    size_t row;
    void *mapped = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_READ, origin, region, &row, NULL, 0,
                                     NULL, event++, NULL);
    assert_cl(clEnqueueUnmapMemObject(queue, a, mapped, 0, NULL, event));
    assert_cl(clFinish(queue));
    clReleaseMemObject(a);
    clReleaseMemObject(b);
}

START_TEST(every_kind_of_command_counts_and_its_caller_keeps_the_event)
{
    open_real();
    cl_event events[BUFFER_COMMANDS + IMAGE_COMMANDS];
    exectime_token *token = rig_begin(&real, "op");
    enqueue_buffer_commands(lanes[0].queue, events);
    enqueue_image_commands(lanes[1].queue, events + BUFFER_COMMANDS);
    rig_end(&real, token);
    int64_t timed_ns = rig_time_of(&real, "op");
    for (size_t i = 0; i < XT_LENGTH(events); i++)
        timed_ns -= rig_consume_event(events[i]);
    ck_assert_int_eq(timed_ns, 0);
    close_real();
}
END_TEST

START_TEST(a_command_behind_a_user_event_holds_nothing_up)
{
    open_real();
    cl_event gate = clCreateUserEvent(real.session.context, NULL);
    exectime_token *token = rig_begin(&real, "gated");
    spin(0, gate, NULL);
    rig_end(&real, token);
    assert_fails(rig_flush(&real, 20 * XT_MILLISECOND), EXECTIME_ERROR_TIMEOUT, "");
    if (_i) {
        assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
        ck_assert_int_gt(rig_time_of(&real, "gated"), 100 * XT_MICROSECOND);
    } else {
        assert_cl(clSetUserEventStatus(gate, -1));
        assert_fails(rig_flush(&real, 60 * XT_SECOND), EXECTIME_ERROR_TIMER, "failed");
        ck_assert_uint_eq(test_entry(real.store, "gated").count, 0);
    }
    clReleaseEvent(gate);
    close_real();
}
END_TEST

START_TEST(a_forked_child_may_flush_and_free_with_commands_pending)
{
    open_real();
    cl_event gate = clCreateUserEvent(real.session.context, NULL);
    exectime_token *token = rig_begin(&real, "gated");
    spin(0, gate, NULL);
    rig_end(&real, token);
    assert_fails(rig_flush(&real, 0), EXECTIME_ERROR_TIMEOUT, "");
    pid_t child = fork();
    if (child == 0) {
        exectime_status *status = rig_flush(&real, 60 * XT_SECOND);
        exectime_observer_run_end(real.run);
        exectime_profiler_free(real.profiler);
        exectime_backend_free(real.backend);
        _exit(status || test_entry(real.store, "gated").count);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    ck_assert_int_gt(rig_time_of(&real, "gated"), 0);
    clReleaseEvent(gate);
    close_real();
}
END_TEST

START_TEST(two_platforms_keep_their_own_functions)
{
    xt_opencl_device device;
    rig_add_fake_driver();
    xt_opencl_device *devices;
    size_t count;
    assert_ok(xt_opencl_list_devices(&devices, &count));
    ck_assert_uint_ge(count, 2);
    device = devices[strcmp(devices[0].name, FAKE_DEVICE_NAME) == 0];
    free(devices);
    setenv("EXECTIME_TEST_DEVICE", device.name, 0);
    open_real();
    xt_opencl_session fake = rig_open_session(FAKE_DEVICE_NAME);
    cl_kernel kernel;
    assert_ok(xt_opencl_build_kernel(&fake, "", "good", &kernel));

    exectime_token *token = rig_begin(&real, "op");
    assert_cl(
        clEnqueueNDRangeKernel(fake.queue, kernel, 1, NULL, &(size_t){777}, NULL, 0, NULL, NULL));
    int64_t real_ns = work(0);
    rig_end(&real, token);
    ck_assert_int_eq(rig_time_of(&real, "op"), real_ns + 777);
    clReleaseKernel(kernel);
    xt_opencl_close(&fake);
    close_real();
}
END_TEST

START_TEST(enqueues_work_after_the_library_is_closed)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/backends/opencl/libexectime-opencl.so",
             getenv("EXECTIME_BUILD"));
    void *library = dlopen(path, RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    open_real();
    __typeof__(exectime_opencl_backend_new) *backend_new;
    *(void **)&backend_new = dlsym(library, "exectime_opencl_backend_new");
    exectime_backend *backend;
    assert_ok(backend_new(NULL, real.session.queue, &backend));
    exectime_backend_free(backend);
    ck_assert_int_eq(dlclose(library), 0);

    exectime_token *token = rig_begin(&real, "op");
    int64_t work_ns = work(0);
    rig_end(&real, token);
    ck_assert_int_eq(rig_time_of(&real, "op"), work_ns);
    close_real();
}
END_TEST

/* Guards against a run for ICD 2.0 that has quietly found an older loader or driver. */
START_TEST(the_loader_dispatches_through_the_second_word)
{
    xt_opencl_session session = rig_open_session(NULL);
    ck_assert_ptr_eq(xt_dispatch_of(session.queue), ((void **)session.queue)[1]);
    xt_opencl_close(&session);
}
END_TEST

Suite *test_suite(void)
{
    static const timer_subject subject = {open_subject, close_real, work};
    TCase *tests;
    Suite *suite = test_suite_new("opencl-device", &tests);
    add_timer_conformance(tests, &subject);
    tcase_add_test(tests, every_kind_of_command_counts_and_its_caller_keeps_the_event);
    tcase_add_loop_test(tests, a_command_behind_a_user_event_holds_nothing_up, 0, 2);
    tcase_add_test(tests, a_forked_child_may_flush_and_free_with_commands_pending);
    tcase_add_test(tests, two_platforms_keep_their_own_functions);
    if (HAVE_SHARED_LIBRARY)
        tcase_add_test(tests, enqueues_work_after_the_library_is_closed);
    if (getenv("EXECTIME_EXPECT_ICD2"))
        tcase_add_test(tests, the_loader_dispatches_through_the_second_word);
    return suite;
}
