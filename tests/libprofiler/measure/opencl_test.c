/* The loop on a real OpenCL device. */
#include "backends/opencl/devices.h"
#include "tests/support/support.h"

#include <exectime/measure.h>
#include <exectime/opencl.h>
#include <exectime/race.h>

#define REPEATS 3

static xt_opencl_session session;
static exectime_backend *backend;
static exectime_measurement *result;
static cl_mem buffer;

static void set_up(void)
{
    xt_opencl_device device;
    assert_ok(xt_opencl_pick_device(NULL, &device));
    assert_ok(xt_opencl_open(&device, &session));
    assert_ok(exectime_opencl_backend_new(NULL, session.queue, &backend));
    buffer = clCreateBuffer(session.context, CL_MEM_READ_WRITE, 1 << 20, NULL, NULL);
}

static void tear_down(void)
{
    exectime_measurement_free(result);
    exectime_backend_free(backend);
    clReleaseMemObject(buffer);
    xt_opencl_close(&session);
}

static cl_event fill(void)
{
    cl_event event;
    ck_assert_int_eq(
        clEnqueueFillBuffer(session.queue, buffer, "x", 1, 0, 1 << 20, 0, NULL, &event), 0);
    return event;
}

/* Fails unless the command has finished. Releases the event. */
static int64_t time_of(cl_event event)
{
    cl_ulong start, end;
    ck_assert(
        !clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof end, &start, NULL));
    ck_assert(!clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    clReleaseEvent(event);
    return (int64_t)(end - start);
}

START_TEST(each_repeat_is_the_sum_of_its_events)
{
    exectime_measure_options options = {.struct_size = sizeof options,
                                        .include_copies = _i,
                                        .warmup = EXECTIME_NO_WARMUP,
                                        .number = 1,
                                        .repeat = REPEATS};
    cl_event copies[REPEATS] = {0}, work[REPEATS] = {0};
    size_t passes = 0;
    exectime_status *status;
    EXECTIME_MEASURE_BEGIN(backend, &options)
    EXECTIME_MEASURE_COPY(copies[passes] = fill());
    work[passes++] = fill();
    EXECTIME_MEASURE_END(&result, &status)
    assert_ok(status);
    ck_assert_uint_eq(passes, REPEATS);
    for (size_t i = 0; i < REPEATS; i++) {
        int64_t expected_ns = time_of(work[i]) + _i * time_of(copies[i]);
        ck_assert_int_gt(expected_ns, 0);
        ck_assert_int_eq(result->repeats[i].ns, expected_ns);
    }
}
END_TEST

static exectime_status *fill_if_asked(void *wanted)
{
    if (*(const int *)wanted)
        clReleaseEvent(fill());
    return NULL;
}

START_TEST(work_grows_to_the_minimum_and_none_is_zero)
{
    exectime_measure_options options =
        EXECTIME_STRUCT(exectime_measure_options, .number = 1, .min_repeat_ns = 2000000);
    assert_ok(exectime_measure(backend, fill_if_asked, &(int){1}, &options, &result));
    ck_assert_int_ge(result->repeats[0].total_ns, options.min_repeat_ns);
    exectime_measurement_free(result);
    assert_ok(exectime_measure(backend, fill_if_asked, &(int){0}, &options, &result));
    ck_assert_int_eq(result->repeats[0].total_ns, 0);
}
END_TEST

/* Until the hook has seen a command, no work cannot be told from work that bypasses it. */
START_TEST(a_hook_that_never_saw_a_command_is_an_error)
{
    assert_fails(exectime_measure(backend, fill_if_asked, &(int){0}, NULL, &result),
                 EXECTIME_ERROR_TIMER, "OpenCL command");
    ck_assert_ptr_null(result);
}
END_TEST

static exectime_status *fill_often(void *times)
{
    for (int i = 0; i < *(const int *)times; i++)
        clReleaseEvent(fill());
    return NULL;
}

START_TEST(kernels_race_on_the_devices_timer)
{
    int times[] = {1, 50};
    exectime_entrant entrants[2];
    for (size_t i = 0; i < 2; i++)
        entrants[i] = EXECTIME_STRUCT(exectime_entrant, .backend = backend, .work = fill_often,
                                      .user = &times[i]);
    exectime_race_options options = EXECTIME_STRUCT(exectime_race_options, .max_ns = 200000000);
    exectime_standing standings[2];
    assert_ok(exectime_compare(entrants, 2, &options, standings));
    ck_assert_int_gt(standings[0].median_ns, 0);
    ck_assert_double_gt(standings[1].ratio, 1);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("measuring loop on OpenCL", &tests);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, each_repeat_is_the_sum_of_its_events, 0, 2);
    tcase_add_test(tests, work_grows_to_the_minimum_and_none_is_zero);
    tcase_add_test(tests, a_hook_that_never_saw_a_command_is_an_error);
    tcase_add_test(tests, kernels_race_on_the_devices_timer);
    return suite;
}
