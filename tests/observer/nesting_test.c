/* Ops inside ops, on many threads, and ended wrongly. */
#include "libprofiler/base/clock.h"
#include "tests/observer/fixture.h"

#include <exectime/estimate.h>

#include <pthread.h>

static fixture f;

START_TEST(a_run_inside_an_op_nests_in_it)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *body = fixture_site(&f, "MatMul");
    exectime_run *run = fixture_run(&f);
    exectime_token *loop = fixture_begin(run, fixture_site(&f, "Loop"));
    f.clock.now_ns += 7;
    for (int i = 0; i < 4; i++)
        fixture_run_op(&f, body, 10);
    exectime_observer_op_end(run, loop);
    exectime_observer_run_end(run);
    ck_assert_int_eq(test_entry(f.store, "Loop").total_ns, 47);
    ck_assert_int_eq(test_entry(f.store, "Loop").self_ns, 7);
    ck_assert_int_eq(test_entry(f.store, "MatMul").self_ns, 40);
    fixture_close(&f);
}
END_TEST

START_TEST(a_host_op_gives_up_only_the_launch_time_of_a_device_op)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_backend *cpu;
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    exectime_op op = test_op("If", 1);
    exectime_run *run = fixture_run(&f);
    exectime_token *token;
    assert_ok(exectime_observer_op_begin_unprepared(run, cpu, &op, &token));
    fixture_op(&f, run, fixture_site(&f, "Conv"), 3600 * XT_SECOND);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    exectime_entry parent = test_entry(f.store, "If");
    ck_assert_int_eq(parent.self_ns, parent.total_ns - test_entry(f.store, "Conv").host_ns);
    exectime_backend_free(cpu);
    fixture_close(&f);
}
END_TEST

START_TEST(a_credited_event_counts_towards_the_ops_around_it)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_run *run = fixture_run(&f);
    exectime_token *outer = fixture_begin(run, fixture_site(&f, "outer"));
    f.clock.now_ns += 7;
    exectime_token *inner = fixture_begin(run, fixture_site(&f, "inner"));
    exectime_observer_op_credit(run, inner, &(int64_t){100});
    exectime_observer_op_end(run, inner);
    exectime_observer_op_end(run, outer);
    exectime_observer_run_end(run);
    ck_assert_int_eq(test_entry(f.store, "outer").total_ns, 107);
    ck_assert_int_eq(test_entry(f.store, "outer").self_ns, 7);
    fixture_close(&f);
}
END_TEST

START_TEST(ops_ended_out_of_order_are_not_trusted)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_run *run = fixture_run(&f);
    exectime_token *first = fixture_begin(run, fixture_site(&f, "first"));
    exectime_token *second = fixture_begin(run, fixture_site(&f, "second"));
    exectime_observer_op_end(run, first);
    exectime_observer_op_end(run, second);
    exectime_observer_op_end(run, second);
    exectime_observer_run_end(run);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "ended before");
    ck_assert_uint_eq(test_entry(f.store, "first").count, 0);
    ck_assert_uint_eq(test_entry(f.store, "second").count, 1);
    fixture_close(&f);
}
END_TEST

static void *end_run(void *run)
{
    exectime_observer_run_end(run);
    return NULL;
}

START_TEST(an_op_left_open_by_a_failed_run_is_closed)
{
    fixture_open(&f, _i % 2, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    exectime_run *run = fixture_run(&f);
    fixture_begin(run, site);
    if (_i < 2) {
        end_run(run);
    } else {
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, end_run, run), 0);
        pthread_join(thread, NULL);
    }
    fixture_run_op(&f, site, 10);
    ck_assert_int_eq(f.clock.running_count, 0);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "was not ended");
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 1);
    fixture_close(&f);
}
END_TEST

enum { THREADS = 4, RUNS = 300, OPS = 20 };
static exectime_backend *cpu;
static exectime_run *shared_run;

static void *run_and_query(void *site)
{
    exectime_op op = test_op("Conv", 100);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    exectime_curve *curve;
    assert_ok(exectime_curve_new(f.store, "cpu", &op, &curve));
    for (uint64_t i = 1; i <= RUNS; i++) {
        exectime_run *run = fixture_run(&f);
        for (int j = 0; j < OPS; j++)
            exectime_observer_op_end(run, fixture_begin(run, site));
        exectime_observer_run_end(run);
        exectime_token *token;
        assert_ok(exectime_observer_op_begin_unprepared(shared_run, cpu, &op, &token));
        exectime_observer_op_end(shared_run, token);
        assert_ok(exectime_curve_expect(curve, 100, &estimate));
        ck_assert_uint_ge(estimate.samples, i * OPS);
    }
    exectime_curve_free(curve);
    return NULL;
}

START_TEST(threads_that_record_and_query_lose_nothing)
{
    fixture_open(&f, true, NO_OPTIONS);
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    exectime_op op = test_op("Conv", 100);
    exectime_site *site;
    assert_ok(exectime_observer_prepare(f.observer, cpu, &op, &site));
    shared_run = fixture_run(&f);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_and_query, site), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    exectime_observer_run_end(shared_run);
    exectime_entry entry = test_entry(f.store, "Conv");
    ck_assert_uint_eq(entry.count, (uint64_t)THREADS * RUNS * (OPS + 1));
    ck_assert_int_eq(entry.self_ns, entry.total_ns);
    exectime_backend_free(cpu);
    fixture_close(&f);
}
END_TEST

static exectime_backend *backend_like_the_fixtures(const char *id, bool across_backends)
{
    const exectime_timer_vtable *shared;
    exectime_backend_options options = {.struct_size = sizeof options, .id = id};
    assert_ok(exectime_backend_timer(f.backend, &shared, &options.user));
    exectime_timer_vtable timer = *shared;
    timer.across_backends = across_backends;
    options.timer = &timer;
    exectime_backend *backend;
    assert_ok(exectime_backend_new(&options, &backend));
    return backend;
}

START_TEST(another_backends_op_is_subtracted_only_if_the_timer_says_so)
{
    fixture_open(&f, false, NO_OPTIONS);
    const char *names[] = {"outer", "inner"};
    exectime_token *tokens[2];
    exectime_run *run = fixture_run(&f);
    for (int i = 0; i < 2; i++) {
        exectime_backend *backend = backend_like_the_fixtures(names[i], _i);
        exectime_op op = test_op(names[i], 1);
        assert_ok(exectime_observer_op_begin_unprepared(run, backend, &op, &tokens[i]));
        exectime_backend_free(backend);
    }
    f.clock.now_ns += 1000;
    exectime_observer_op_end(run, tokens[1]);
    exectime_observer_op_end(run, tokens[0]);
    exectime_observer_run_end(run);
    ck_assert_int_eq(test_entry(f.store, "outer").self_ns, _i ? 0 : 1000);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("nesting", &tests);
    tcase_add_loop_test(tests, a_run_inside_an_op_nests_in_it, 0, 2);
    tcase_add_test(tests, a_host_op_gives_up_only_the_launch_time_of_a_device_op);
    tcase_add_test(tests, a_credited_event_counts_towards_the_ops_around_it);
    tcase_add_loop_test(tests, ops_ended_out_of_order_are_not_trusted, 0, 2);
    tcase_add_loop_test(tests, an_op_left_open_by_a_failed_run_is_closed, 0, 4);
    tcase_add_test(tests, threads_that_record_and_query_lose_nothing);
    tcase_add_loop_test(tests, another_backends_op_is_subtracted_only_if_the_timer_says_so, 0, 2);
    return suite;
}
