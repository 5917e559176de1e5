/* Runs that begin inside an op: a loop's body, or another request. */
#include "tests/observer/fixture.h"

#include <pthread.h>

static fixture f;
static exectime_site *loop, *body;

static void open_with_loop(int on_host, exectime_profiler_options options)
{
    fixture_open(&f, on_host, options);
    loop = fixture_labelled_site(&f, "Loop", "loop");
    body = fixture_labelled_site(&f, "MatMul", "body");
}

static void run_loop(int passes)
{
    exectime_run *run = fixture_run(&f);
    exectime_token *token = fixture_begin(run, loop);
    for (int i = 0; i < passes; i++)
        fixture_run_op(&f, body, 10);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
}

static uint64_t counted_runs(void)
{
    const xt_workload *workload = fixture_workload(&f);
    ck_assert_uint_eq(workload->timed_runs, workload->latency.count);
    return workload->timed_runs;
}

START_TEST(the_body_of_a_loop_is_no_run_of_its_own)
{
    open_with_loop(_i, NO_OPTIONS);
    run_loop(4);
    ck_assert_uint_eq(counted_runs(), 1);
    ck_assert_int_eq(fixture_layer(&f, "body").times.self_ns, 40);
    ck_assert_int_eq(fixture_layer(&f, "loop").times.self_ns, 0);
    fixture_close(&f);
}
END_TEST

START_TEST(bodies_are_sampled_with_their_run)
{
    open_with_loop(_i, (exectime_profiler_options){.sample_every = 10});
    for (int i = 0; i < 100; i++)
        run_loop(4);
    ck_assert_uint_eq(counted_runs(), 10);
    ck_assert_uint_eq(fixture_layer(&f, "loop").times.count, 10);
    ck_assert_uint_eq(fixture_layer(&f, "body").times.count, 40);
    ck_assert_uint_eq(test_entry(f.store, "MatMul").count, 40);
    fixture_close(&f);
}
END_TEST

START_TEST(sampling_keeps_runs_whole_when_loops_vary)
{
    open_with_loop(_i, (exectime_profiler_options){.sample_every = 10});
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++)
        run_loop(20 + (int)(test_random(&seed) % 10));
    xt_stats of_loop = fixture_layer(&f, "loop").times;
    ck_assert_uint_eq(counted_runs(), of_loop.count);
    ck_assert(of_loop.count > 170 && of_loop.count < 230);
    ck_assert_int_eq(fixture_layer(&f, "body").times.total_ns, of_loop.total_ns);
    fixture_close(&f);
}
END_TEST

START_TEST(an_op_that_a_failed_run_left_open_does_not_end_sampling)
{
    open_with_loop(_i, (exectime_profiler_options){.sample_every = 10});
    fixture_begin(fixture_run(&f), loop);
    for (int i = 0; i < 100; i++)
        run_loop(0);
    ck_assert_uint_eq(counted_runs(), 10);
    fixture_close(&f);
}
END_TEST

START_TEST(a_request_that_only_overlaps_an_op_is_a_run)
{
    open_with_loop(_i % 2, NO_OPTIONS);
    bool begins_inside = _i / 2;
    exectime_run *first = fixture_run(&f), *second = begins_inside ? NULL : fixture_run(&f);
    exectime_token *token = fixture_begin(first, loop);
    second = second ? second : fixture_run(&f);
    fixture_op(&f, second, body, 10);
    if (begins_inside) {
        exectime_observer_op_end(first, token);
        token = fixture_begin(first, loop);
    }
    exectime_observer_run_end(second);
    exectime_observer_op_end(first, token);
    exectime_observer_run_end(first);
    ck_assert_uint_eq(counted_runs(), 2);
    fixture_close(&f);
}
END_TEST

static void *run_body(void *run)
{
    fixture_op(&f, run, body, 10);
    return NULL;
}

START_TEST(a_body_may_run_on_another_thread)
{
    open_with_loop(true, (exectime_profiler_options){.sample_every = 2});
    for (int i = 0; i < 6; i++) {
        exectime_run *run = fixture_run(&f);
        exectime_token *token = fixture_begin(run, loop);
        exectime_run *inner = _i ? fixture_run(&f) : run;
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, run_body, inner), 0);
        pthread_join(thread, NULL);
        exectime_observer_run_end(_i ? inner : NULL);
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
    }
    ck_assert_uint_eq(counted_runs(), 3);
    ck_assert_uint_eq(fixture_layer(&f, "body").times.count, 3);
    fixture_close(&f);
}
END_TEST

START_TEST(a_body_that_warms_up_takes_its_run_along)
{
    open_with_loop(_i, (exectime_profiler_options){.warmup_runs = 1});
    run_loop(0);
    run_loop(3);
    run_loop(2);
    ck_assert_uint_eq(counted_runs(), 1);
    ck_assert_uint_eq(fixture_layer(&f, "body").times.count, 2);
    fixture_close(&f);
}
END_TEST

START_TEST(a_body_on_another_device_is_in_the_workload_of_its_run)
{
    open_with_loop(_i, NO_OPTIONS);
    exectime_backend *cpu;
    exectime_op op = test_op("Relu", 1);
    op.label = "on the host";
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    assert_ok(exectime_observer_prepare(f.observer, cpu, &op, &body));
    exectime_backend_free(cpu);
    run_loop(2);
    run_loop(2);
    ck_assert_uint_eq(counted_runs(), 2);
    ck_assert_uint_eq(fixture_layer(&f, "on the host").times.count, 4);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiler-bodies", &tests);
    tcase_add_loop_test(tests, the_body_of_a_loop_is_no_run_of_its_own, 0, 2);
    tcase_add_loop_test(tests, bodies_are_sampled_with_their_run, 0, 2);
    tcase_add_loop_test(tests, sampling_keeps_runs_whole_when_loops_vary, 0, 2);
    tcase_add_loop_test(tests, an_op_that_a_failed_run_left_open_does_not_end_sampling, 0, 2);
    tcase_add_loop_test(tests, a_request_that_only_overlaps_an_op_is_a_run, 0, 4);
    tcase_add_loop_test(tests, a_body_may_run_on_another_thread, 0, 2);
    tcase_add_loop_test(tests, a_body_that_warms_up_takes_its_run_along, 0, 2);
    tcase_add_loop_test(tests, a_body_on_another_device_is_in_the_workload_of_its_run, 0, 2);
    return suite;
}
