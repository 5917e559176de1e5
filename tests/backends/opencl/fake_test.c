/* The event timer on a driver whose stamps are known to the nanosecond. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "backends/common/reading.h"
#include "libprofiler/base/clock.h"
#include "tests/backends/opencl/fake_driver.h"
#include "tests/backends/opencl/rig.h"

#include <pthread.h>
#include <stdio.h>

static rig fake;

static void open_fake(void)
{
    rig_add_fake_driver();
    fake = rig_open(FAKE_DEVICE_NAME);
}

static size_t events(cl_context_info which)
{
    size_t count;
    assert_cl(clGetContextInfo(fake.session.context, which, sizeof count, &count, NULL));
    return count;
}

static void close_fake(void)
{
    rig_close(&fake);
}

static cl_kernel new_kernel(const char *name)
{
    cl_kernel kernel;
    assert_ok(xt_opencl_build_kernel(&fake.session, "", name, &kernel));
    return kernel;
}

static cl_int launch_on(cl_command_queue queue, const char *name, size_t ns, size_t times,
                        cl_event *event)
{
    cl_kernel kernel = new_kernel(name);
    cl_int result = CL_SUCCESS;
    for (size_t i = 0; i < times && !result; i++)
        result = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &ns, NULL, 0, NULL, event);
    clReleaseKernel(kernel);
    return result;
}

static void launch(const char *name, size_t ns, size_t times)
{
    assert_cl(launch_on(fake.session.queue, name, ns, times, NULL));
}

static cl_event launch_for_event(size_t ns)
{
    cl_event event;
    assert_cl(launch_on(fake.session.queue, "good", ns, 1, &event));
    return event;
}

START_TEST(the_backend_is_named_after_its_device)
{
    ck_assert_str_eq(exectime_backend_id(fake.backend), "opencl");
    ck_assert_str_eq(exectime_backend_device(fake.backend), FAKE_DEVICE_NAME);
    exectime_backend *other;
    assert_ok(exectime_opencl_backend_new("gpu", fake.session.queue, &other));
    ck_assert_str_eq(exectime_backend_id(other), "gpu");
    exectime_backend_free(other);
    assert_fails(exectime_opencl_backend_new("a@b", fake.session.queue, &other),
                 EXECTIME_ERROR_ARGUMENT, "@");
    assert_fails(exectime_opencl_backend_new(NULL, NULL, &other), EXECTIME_ERROR_ARGUMENT, "NULL");
    ck_assert_ptr_null(other);
}
END_TEST

START_TEST(a_thousand_kernels_of_999_ns_take_999_us)
{
    exectime_token *token = rig_begin(&fake, "op");
    launch("good", 999, 1000);
    rig_end(&fake, token);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 999000);
    ck_assert_uint_eq(events(FAKE_EVENTS_ALIVE), 0);
}
END_TEST

START_TEST(a_true_zero_is_stored)
{
    exectime_token *token = rig_begin(&fake, "op");
    launch("good", 0, 1);
    rig_end(&fake, token);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 0);
}
END_TEST

START_TEST(an_op_without_commands_takes_no_time_once_another_has_had_one)
{
    rig_end(&fake, rig_begin(&fake, "Reshape"));
    exectime_observer_run_end(fake.run);
    exectime_observer_run_begin(exectime_profiler_observer(fake.profiler), &fake.run);
    exectime_token *token = rig_begin(&fake, "Conv");
    launch("good", 5, 1);
    rig_end(&fake, token);
    ck_assert_int_eq(rig_time_of(&fake, "Reshape"), 0);
}
END_TEST

START_TEST(a_backend_that_never_sees_a_command_stores_nothing)
{
    for (int i = 0; i < (_i ? 10000 : 1); i++)
        rig_end(&fake, rig_begin(&fake, "Conv"));
    assert_fails(rig_flush(&fake, XT_SECOND), EXECTIME_ERROR_TIMER, "has had an OpenCL command");
    ck_assert_uint_eq(test_entry(fake.store, "Conv").count, 0);
}
END_TEST

static const struct {
    const char *kernel;
    cl_command_queue_properties properties;
    const char *cause;
} faults[] = {
    {"backwards", CL_QUEUE_PROFILING_ENABLE, "END stamp before its START"},
    {"fails", CL_QUEUE_PROFILING_ENABLE, "(OpenCL error -5)"},
    {"good", 0, "CL_QUEUE_PROFILING_ENABLE"},
};

START_TEST(one_bad_command_spoils_its_op_and_no_other)
{
    cl_command_queue queue = rig_new_queue(&fake, faults[_i / 2].properties);
    exectime_token *token = rig_begin(&fake, "spoilt");
    assert_cl(launch_on(queue, faults[_i / 2].kernel, 100, 1, NULL));
    launch("good", 100, _i % 2 ? 1000 : 1); /* enough to be found while the op is open */
    rig_end(&fake, token);
    token = rig_begin(&fake, "sound");
    launch("good", 7, 1);
    rig_end(&fake, token);

    assert_fails(rig_flush(&fake, XT_SECOND), EXECTIME_ERROR_TIMER, faults[_i / 2].cause);
    ck_assert_uint_eq(test_entry(fake.store, "spoilt").count, 0);
    ck_assert_int_eq(rig_time_of(&fake, "sound"), 7);
    ck_assert_uint_eq(events(FAKE_EVENTS_ALIVE), 0);
    clReleaseCommandQueue(queue);
}
END_TEST

START_TEST(an_unprofiled_queue_is_refused_with_the_fix)
{
    cl_command_queue queue = rig_new_queue(&fake, 0);
    exectime_backend *backend;
    assert_fails(exectime_opencl_backend_new(NULL, queue, &backend), EXECTIME_ERROR_TIMER,
                 "create it with CL_QUEUE_PROFILING_ENABLE");
    clReleaseCommandQueue(queue);
}
END_TEST

START_TEST(a_refused_enqueue_leaves_the_event_pointer_and_the_sum_alone)
{
    cl_event stale = launch_for_event(1000);
    cl_event event = stale;
    exectime_token *token = rig_begin(&fake, "op");
    ck_assert_int_eq(launch_on(fake.session.queue, "refused", 1, 1, &event), CL_INVALID_KERNEL);
    launch("good", 5, 1);
    rig_end(&fake, token);
    ck_assert_ptr_eq(event, stale);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 5);
    clReleaseEvent(stale);
}
END_TEST

START_TEST(no_event_is_made_outside_ops_or_in_a_skipped_run)
{
    launch("good", 1, 10);
    exectime_profiler_set_enabled(fake.profiler, false);
    assert_ok(rig_flush(&fake, 0));
    exectime_token *token = rig_begin(&fake, "op");
    launch("good", 1, 10);
    rig_end(&fake, token);
    ck_assert_uint_eq(events(FAKE_EVENTS_MADE), 0);
}
END_TEST

START_TEST(an_enqueue_that_the_driver_builds_on_another_counts_once)
{
    cl_kernel kernel = new_kernel("good");
    exectime_token *token = rig_begin(&fake, "op");
    assert_cl(clEnqueueTask(fake.session.queue, kernel, 0, NULL, NULL));
    rig_end(&fake, token);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 1);
    clReleaseKernel(kernel);
}
END_TEST

START_TEST(nested_ops_share_one_event)
{
    exectime_token *outer = rig_begin(&fake, "outer");
    launch("good", 100, 1);
    exectime_token *inner = rig_begin(&fake, "inner");
    launch("good", 20, 1);
    clReleaseEvent(launch_for_event(3));
    rig_end(&fake, inner);
    rig_end(&fake, outer);
    ck_assert_int_eq(rig_time_of(&fake, "inner"), 23);
    ck_assert_int_eq(rig_time_of(&fake, "outer"), 123);
    ck_assert_int_eq(test_entry(fake.store, "outer").self_ns, 100);
    ck_assert_uint_eq(events(FAKE_EVENTS_MADE), 3);
    ck_assert_uint_eq(events(FAKE_EVENTS_ALIVE), 0);
}
END_TEST

static void *launch_and_credit(void *token)
{
    launch("good", 5000, 1);
    cl_event event = launch_for_event(300);
    exectime_observer_op_credit(fake.run, token, event);
    clReleaseEvent(event);
    return NULL;
}

START_TEST(another_thread_counts_only_by_credit)
{
    exectime_token *token = rig_begin(&fake, "op");
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, launch_and_credit, token), 0);
    launch("good", 1, 1000);
    pthread_join(thread, NULL);
    rig_end(&fake, token);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 1300);
    ck_assert_uint_eq(events(FAKE_EVENTS_ALIVE), 0);
}
END_TEST

START_TEST(an_event_that_is_hooked_and_credited_counts_once)
{
    size_t between = _i ? 1000 : 0; /* so many that the event has been collected by then */
    exectime_token *token = rig_begin(&fake, "op");
    cl_event event = launch_for_event(50000);
    for (size_t i = 0; i < between; i++)
        clReleaseEvent(launch_for_event(1));
    exectime_observer_op_credit(fake.run, token, event);
    exectime_observer_op_credit(fake.run, token, event);
    rig_end(&fake, token);
    clReleaseEvent(event);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 50000 + (int64_t)between);
}
END_TEST

START_TEST(an_op_of_a_million_commands_holds_few_events)
{
    exectime_token *token = rig_begin(&fake, "op");
    launch("held", 7, 1);
    for (int i = 0; i < 100; i++) {
        launch("good", 3, 10000);
        ck_assert_uint_lt(events(FAKE_EVENTS_ALIVE), 300);
    }
    rig_end(&fake, token);
    ck_assert_int_eq(rig_time_of(&fake, "op"), 3000007); /* which takes a flush of the queue */
}
END_TEST

START_TEST(too_many_unfinished_commands_end_the_reading)
{
    exectime_token *token = rig_begin(&fake, "op");
    launch("held", 1, 2 * XT_MAX_UNFINISHED_COMMANDS);
    ck_assert_uint_eq(events(FAKE_EVENTS_ALIVE), 0);
    rig_end(&fake, token);
    assert_fails(rig_flush(&fake, XT_SECOND), EXECTIME_ERROR_TIMER, "unfinished commands");
}
END_TEST

static const exectime_timer_vtable *vtable;

static void *new_timer(void)
{
    void *user;
    void *timer;
    assert_ok(exectime_backend_timer(fake.backend, &vtable, &user));
    assert_ok(vtable->create(user, &timer));
    return timer;
}

static int64_t read_and_destroy(void *timer)
{
    bool done;
    int64_t ns;
    assert_ok(vtable->poll(timer, &done, &ns));
    ck_assert(done);
    vtable->destroy(timer);
    return ns;
}

typedef struct sightings {
    char names[64];
    exectime_command last;
} sightings;

static void note_command(void *user, const exectime_command *command)
{
    sightings *seen = user;
    size_t used = strlen(seen->names);
    snprintf(seen->names + used, sizeof seen->names - used, "%s;", command->name);
    seen->last = *command;
}

START_TEST(only_the_innermost_watcher_is_told_and_on_the_hosts_clock)
{
    sightings seen[2] = {0};
    void *timers[] = {new_timer(), new_timer(), new_timer()};
    vtable->watch_commands(timers[0], note_command, &seen[0]);
    vtable->watch_commands(timers[1], note_command, &seen[1]);
    vtable->start(timers[0]);
    launch("first", 100, 1);
    vtable->start(timers[1]);
    vtable->start(timers[2]);
    int64_t before_ns = xt_now_ns();
    launch("second", 20, 1);
    int64_t after_ns = xt_now_ns();
    for (int i = 0; i < 3; i++) /* not in the order of nesting */
        vtable->stop(timers[i]);

    ck_assert_int_eq(read_and_destroy(timers[0]), 120);
    ck_assert_int_eq(read_and_destroy(timers[1]), 20);
    ck_assert_int_eq(read_and_destroy(timers[2]), 20);
    ck_assert_str_eq(seen[0].names, "first;");
    ck_assert_str_eq(seen[1].names, "second;");
    ck_assert_int_le(before_ns, seen[1].last.enqueued_ns);
    ck_assert_int_lt(seen[1].last.enqueued_ns, seen[1].last.start_ns);
    ck_assert_int_le(seen[1].last.start_ns, after_ns + 10);
    ck_assert_int_eq(seen[1].last.end_ns - seen[1].last.start_ns, 20);
}
END_TEST

static void *destroy_timer(void *timer)
{
    vtable->destroy(timer);
    return NULL;
}

START_TEST(an_open_timer_can_be_started_again_or_destroyed_from_anywhere)
{
    void *timer = new_timer();
    vtable->start(timer);
    launch("held", 100, 1);
    vtable->start(timer);
    launch("good", 1, 1);
    vtable->stop(timer);
    ck_assert_int_eq(read_and_destroy(timer), 1);

    timer = new_timer();
    vtable->start(timer);
    launch("held", 100, 1);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, destroy_timer, timer), 0);
    pthread_join(thread, NULL);
    launch("good", 1, 1);
    ck_assert_uint_eq(events(FAKE_EVENTS_MADE), 3);
    ck_assert_uint_eq(events(FAKE_EVENTS_ALIVE), 0);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("opencl-fake", &tests);
    tcase_add_checked_fixture(tests, open_fake, close_fake);
    tcase_add_test(tests, the_backend_is_named_after_its_device);
    tcase_add_test(tests, a_thousand_kernels_of_999_ns_take_999_us);
    tcase_add_test(tests, a_true_zero_is_stored);
    tcase_add_test(tests, an_op_without_commands_takes_no_time_once_another_has_had_one);
    tcase_add_loop_test(tests, a_backend_that_never_sees_a_command_stores_nothing, 0, 2);
    tcase_add_loop_test(tests, one_bad_command_spoils_its_op_and_no_other, 0, 6);
    tcase_add_test(tests, an_unprofiled_queue_is_refused_with_the_fix);
    tcase_add_test(tests, a_refused_enqueue_leaves_the_event_pointer_and_the_sum_alone);
    tcase_add_test(tests, no_event_is_made_outside_ops_or_in_a_skipped_run);
    tcase_add_test(tests, an_enqueue_that_the_driver_builds_on_another_counts_once);
    tcase_add_test(tests, nested_ops_share_one_event);
    tcase_add_test(tests, another_thread_counts_only_by_credit);
    tcase_add_loop_test(tests, an_event_that_is_hooked_and_credited_counts_once, 0, 2);
    tcase_add_test(tests, an_op_of_a_million_commands_holds_few_events);
    tcase_add_test(tests, too_many_unfinished_commands_end_the_reading);
    tcase_add_test(tests, only_the_innermost_watcher_is_told_and_on_the_hosts_clock);
    tcase_add_test(tests, an_open_timer_can_be_started_again_or_destroyed_from_anywhere);
    return suite;
}
