#include "tests/backends/cuda/rig.h"
#include "tests/backends/timer_conformance.h"

#include <sys/wait.h>
#include <unistd.h>

static exectime_backend *open_backend(void)
{
    exectime_backend *backend;
    ck_assert(gpu_open());
    assert_ok(exectime_cuda_backend_new(NULL, 0, &backend));
    return backend;
}

static int64_t spin_and_wait(int thread)
{
    gpu_spin(thread, 5 * MS);
    gpu_wait(thread);
    return 5 * MS;
}

START_TEST(an_op_is_the_sum_of_its_kernels_on_all_streams)
{
    rig_open();
    gpu_spin(0, 3 * MS);
    TIME_OP("both", gpu_spin(0, 2 * MS), gpu_spin(1, 4 * MS));
    gpu_spin(1, 3 * MS);
    assert_ok(rig_flush(PATIENCE_NS));
    rig_assert_total("both", 6 * MS);
    rig_close();
}
END_TEST

START_TEST(copies_and_fills_count)
{
    rig_open();
    TIME_OP("up", gpu_upload(GPU_MEMORY_BYTES));
    TIME_OP("fill", gpu_fill(GPU_MEMORY_BYTES));
    TIME_OP("down", gpu_download(GPU_MEMORY_BYTES));
    TIME_OP("empty", gpu_upload(0));
    assert_ok(rig_flush(PATIENCE_NS));
    ck_assert_int_gt(test_entry(rig.store, "up").total_ns, 0);
    ck_assert_int_gt(test_entry(rig.store, "fill").total_ns, 0);
    ck_assert_int_gt(test_entry(rig.store, "down").total_ns, 0);
    ck_assert_uint_eq(test_entry(rig.store, "empty").count, 1);
    rig_close();
}
END_TEST

/* It has more records than a buffer holds, and is polled while it runs. */
START_TEST(a_graph_counts_whole_even_if_it_was_made_earlier)
{
    rig_open();
    exectime_cuda_detach();
    gpu_begin_capture(0);
    for (int i = 0; i < 3000; i++)
        gpu_spin(0, MS / 10);
    CUgraphExec graph = gpu_end_capture(0);
    for (int i = 1; i <= 2; i++) {
        assert_ok(exectime_cuda_attach());
        TIME_OP("graph", gpu_launch_graph(graph, 0));
        assert_ok(rig_flush(PATIENCE_NS));
        rig_assert_total("graph", 300 * MS * i);
        exectime_cuda_detach();
    }
    rig_close();
}
END_TEST

START_TEST(an_op_that_is_captured_gives_no_sample_and_spoils_no_capture)
{
    rig_open();
    TIME_OP("before", gpu_spin(0, MS));
    gpu_begin_capture(0);
    TIME_OP("captured", gpu_spin(0, MS));
    assert_fails(rig_flush(PATIENCE_NS), EXECTIME_ERROR_TIMER, "being captured");
    exectime_cuda_detach();
    CUgraphExec graph = gpu_end_capture(0);
    assert_ok(exectime_cuda_attach());
    TIME_OP("replayed", gpu_launch_graph(graph, 0));
    assert_ok(rig_flush(PATIENCE_NS));
    ck_assert_uint_eq(test_entry(rig.store, "captured").count, 0);
    rig_assert_total("before", MS);
    rig_assert_total("replayed", MS);
    rig_close();
}
END_TEST

START_TEST(nothing_waits_for_a_kernel_that_runs)
{
    rig_open();
    TIME_OP("long", gpu_spin(0, LONG_KERNEL_NS));
    assert_fails(rig_flush(MS), EXECTIME_ERROR_TIMEOUT, "waiting");
    rig_close();
    ck_assert(gpu_is_busy(0));
}
END_TEST

START_TEST(samples_arrive_without_a_flush)
{
    rig_open();
    exectime_profiler_counts counts = {.struct_size = sizeof counts};
    while (!counts.recorded) {
        TIME_OP("kernel", gpu_spin(0, MS));
        gpu_wait(0);
        xt_sleep_ns(20 * MS);
        exectime_observer_run_end(rig.run);
        exectime_observer_run_begin(exectime_profiler_observer(rig.profiler), &rig.run);
        assert_ok(exectime_profiler_get_counts(rig.profiler, &counts));
        ck_assert_uint_lt(counts.pending, 100);
    }
    rig_close();
}
END_TEST

START_TEST(many_ops_lose_nothing)
{
    rig_open();
    for (int i = 0; i < 10000; i++)
        TIME_OP("tiny", gpu_spin(i % GPU_STREAMS, 1));
    assert_ok(rig_flush(PATIENCE_NS));
    ck_assert_uint_eq(test_entry(rig.store, "tiny").count, 10000);
    ck_assert_int_gt(test_entry(rig.store, "tiny").min_ns, 0);
    rig_close();
}
END_TEST

START_TEST(an_op_while_detached_is_no_zero)
{
    rig_open();
    exectime_cuda_detach();
    TIME_OP("unseen", gpu_spin(0, MS));
    assert_fails(rig_flush(PATIENCE_NS), EXECTIME_ERROR_TIMER, "detached");
    assert_ok(exectime_cuda_attach());
    TIME_OP("seen", gpu_spin(0, MS));
    assert_ok(rig_flush(PATIENCE_NS));
    ck_assert_uint_eq(test_entry(rig.store, "unseen").count, 0);
    rig_assert_total("seen", MS);
    rig_close();
}
END_TEST

START_TEST(a_forked_child_leaves_cupti_to_its_parent)
{
    rig_open();
    TIME_OP("kernel", gpu_spin(0, 5 * MS));
    pid_t child = fork();
    if (!child) {
        exectime_backend *backend;
        bool refused = exectime_cuda_backend_new(NULL, 0, &backend);
        rig_close();
        _exit(!refused);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    assert_ok(rig_flush(PATIENCE_NS));
    rig_assert_total("kernel", 5 * MS);
    rig_close();
}
END_TEST

static void keep_command(void *user, const exectime_command *command)
{
    ck_assert_str_eq(command->name, "demo::spin<1>");
    *(exectime_command *)user = *command;
}

START_TEST(a_timeline_gets_readable_names_on_the_hosts_clock)
{
    exectime_backend *backend = open_backend();
    const exectime_timer_vtable *calls;
    void *user, *timer;
    exectime_command command = {0};
    assert_ok(exectime_backend_timer(backend, &calls, &user));
    assert_ok(calls->create(user, &timer));
    calls->watch_commands(timer, keep_command, &command);
    int64_t before_ns = xt_now_ns();
    calls->start(timer);
    spin_and_wait(0);
    calls->stop(timer);
    int64_t after_ns = xt_now_ns();
    calls->hurry(timer);
    int64_t ns;
    for (bool done = false; !done;)
        assert_ok(calls->poll(timer, &done, &ns));
    ck_assert_int_eq(command.end_ns - command.start_ns, ns);
    ck_assert_int_ge(command.start_ns, before_ns - MS);
    ck_assert_int_le(command.end_ns, after_ns + MS);
    calls->destroy(timer);
    exectime_backend_free(backend);
}
END_TEST

void add_device_tests(TCase *tests)
{
    static const timer_subject subject = {.open = open_backend, .work = spin_and_wait};
    add_timer_conformance(tests, &subject);
    tcase_add_test(tests, an_op_is_the_sum_of_its_kernels_on_all_streams);
    tcase_add_test(tests, copies_and_fills_count);
    tcase_add_test(tests, a_graph_counts_whole_even_if_it_was_made_earlier);
    tcase_add_test(tests, an_op_that_is_captured_gives_no_sample_and_spoils_no_capture);
    tcase_add_test(tests, nothing_waits_for_a_kernel_that_runs);
    tcase_add_test(tests, samples_arrive_without_a_flush);
    tcase_add_test(tests, many_ops_lose_nothing);
    tcase_add_test(tests, an_op_while_detached_is_no_zero);
    tcase_add_test(tests, a_forked_child_leaves_cupti_to_its_parent);
    tcase_add_test(tests, a_timeline_gets_readable_names_on_the_hosts_clock);
}
