/* What the profile observer records, and what it leaves out. */
#include "libprofiler/base/clock.h"
#include "tests/observer/fixture.h"

#include <exectime/estimate.h>

#include <sys/wait.h>
#include <unistd.h>

static fixture f;

START_TEST(a_run_is_in_the_store_once_it_ends)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    exectime_run *run = fixture_run(&f);
    for (int i = 0; i < 1000; i++)
        fixture_op(&f, run, site, 999);
    exectime_observer_run_end(run);
    exectime_entry entry = test_entry(f.store, "Conv");
    ck_assert_uint_eq(entry.count, 1000);
    ck_assert_int_eq(entry.total_ns, 999000);
    ck_assert_int_eq(entry.median_ns, 999);
    ck_assert_uint_eq(fixture_counts(&f).recorded, 1000);
    fixture_close(&f);
}
END_TEST

START_TEST(a_true_zero_is_stored)
{
    fixture_open(&f, _i, NO_OPTIONS);
    fixture_run_op(&f, fixture_site(&f, "Reshape"), 0);
    ck_assert_uint_eq(test_entry(f.store, "Reshape").count, 1);
    ck_assert_int_eq(test_entry(f.store, "Reshape").max_ns, 0);
    fixture_close(&f);
}
END_TEST

START_TEST(warm_up_counts_runs_at_each_site)
{
    fixture_open(&f, _i, (exectime_profiler_options){.warmup_runs = 2});
    exectime_site *early = fixture_site(&f, "early");
    for (int64_t ns = 1; ns <= 3; ns++) {
        exectime_run *run = fixture_run(&f);
        fixture_op(&f, run, early, ns);
        fixture_op(&f, run, early, ns);
        exectime_observer_run_end(run);
    }
    exectime_site *late = fixture_site(&f, "late");
    for (int64_t ns = 1; ns <= 3; ns++)
        fixture_run_op(&f, late, ns);
    ck_assert_int_eq(test_entry(f.store, "early").total_ns, 6);
    ck_assert_int_eq(test_entry(f.store, "late").total_ns, 3);
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    fixture_close(&f);
}
END_TEST

START_TEST(one_run_in_n_is_timed_while_enabled)
{
    fixture_open(&f, _i, (exectime_profiler_options){.sample_every = 10});
    exectime_site *site = fixture_site(&f, "Conv");
    for (int64_t i = 0; i < 25; i++)
        fixture_run_op(&f, site, i);
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 3);
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 0 + 10 + 20);
    exectime_profiler_set_enabled(f.profiler, false);
    for (int i = 0; i < 25; i++)
        ck_assert_ptr_null(fixture_run(&f));
    exectime_profiler_set_enabled(f.profiler, true);
    for (int i = 0; i < 10; i++)
        fixture_run_op(&f, site, 1);
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 4);
    fixture_close(&f);
}
END_TEST

START_TEST(a_backend_without_a_working_timer_is_refused_at_prepare)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_backend *bare;
    exectime_backend_options options = {.struct_size = sizeof options, .id = "dsp"};
    assert_ok(exectime_backend_new(&options, &bare));
    exectime_op op = test_op("Conv", 1);
    exectime_site *site;
    assert_fails(exectime_observer_prepare(f.observer, bare, &op, &site), EXECTIME_ERROR_TIMER,
                 "op Conv: backend dsp has no timer");
    ck_assert_ptr_null(site);
    f.clock.refuse_timers = true;
    assert_fails(exectime_observer_prepare(f.observer, f.backend, &op, &site), EXECTIME_ERROR_TIMER,
                 "no counters are left");
    exectime_backend_free(bare);
    fixture_close(&f);
}
END_TEST

START_TEST(a_transfer_is_timed_by_the_named_backend)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_backend *cpu;
    assert_ok(exectime_cpu_backend_new(NULL, &cpu));
    exectime_site *site;
    assert_ok(exectime_observer_prepare_transfer(f.observer, cpu, f.backend, f.backend, 64, false,
                                                 &site));
    exectime_backend_free(cpu);
    fixture_run_op(&f, site, 77);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect_transfer(f.store, "cpu", "npu@fake", 64, false, &estimate));
    ck_assert_int_eq(estimate.ns, 77);
    assert_ok(exectime_store_expect_transfer(f.store, "npu", "cpu", 64, false, &estimate));
    ck_assert_int_eq(estimate.basis, EXECTIME_BASIS_UNKNOWN);
    fixture_close(&f);
}
END_TEST

START_TEST(untrusted_samples_are_reported_once_and_never_stored)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    fixture_run_op(&f, site, -5);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER,
                 "Conv on npu: its clock ran backwards");
    f.clock.fail_readings = true;
    fixture_run_op(&f, site, 5);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "command failed");
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert_uint_eq(fixture_counts(&f).untrusted, 2);
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 0);
    fixture_close(&f);
}
END_TEST

START_TEST(unfinished_samples_wait_for_a_later_run_or_a_flush)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    f.clock.finished_until_ns = 0;
    fixture_run_op(&f, site, 10);
    fixture_run_op(&f, site, 20);
    ck_assert_uint_eq(fixture_counts(&f).pending, 2);
    ck_assert_int_eq(f.clock.hurried_count, 0);
    assert_fails(exectime_profiler_flush(f.profiler, XT_MILLISECOND), EXECTIME_ERROR_TIMEOUT,
                 "(2)");
    ck_assert_int_eq(f.clock.hurried_count, 2);
    f.clock.finished_until_ns = 10;
    exectime_observer_run_end(fixture_run(&f));
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 10);
    f.clock.finished_until_ns = 30;
    assert_ok(exectime_profiler_flush(f.profiler, INT64_MAX));
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 30);
    fixture_close(&f);
}
END_TEST

START_TEST(a_stuck_device_costs_bounded_memory)
{
    fixture_open(&f, false, (exectime_profiler_options){.max_pending = 100});
    exectime_site *site = fixture_site(&f, "Conv");
    f.clock.finished_until_ns = 0;
    exectime_run *run = fixture_run(&f);
    for (int i = 0; i < 10000; i++)
        fixture_op(&f, run, site, 1);
    exectime_observer_run_end(run);
    ck_assert_int_lt(f.clock.timer_count, 500);
    ck_assert_uint_eq(fixture_counts(&f).dropped, 9900);
    f.clock.finished_until_ns = INT64_MAX;
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "9900 dropped");
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 100);
    fixture_close(&f);
}
END_TEST

START_TEST(a_sample_outlives_its_site_and_its_profiler)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    f.clock.finished_until_ns = 0;
    fixture_run_op(&f, site, 10);
    exectime_observer_release(f.observer, site);
    f.clock.finished_until_ns = 10;
    exectime_profiler_free(f.profiler);
    f.profiler = NULL;
    ck_assert_int_eq(test_entry(f.store, "Conv").total_ns, 10);
    fixture_close(&f);
}
END_TEST

START_TEST(a_slow_launch_is_what_a_planner_pays)
{
    fixture_open(&f, false, NO_OPTIONS);
    exectime_run *run = fixture_run(&f);
    exectime_token *token = fixture_begin(run, fixture_site(&f, "Relu"));
    f.clock.now_ns += 50;
    xt_sleep_ns(XT_MILLISECOND);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    exectime_op op = test_op("Relu", 100);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(f.store, "npu", &op, &estimate));
    ck_assert_int_eq(estimate.ns, 50);
    ck_assert_int_ge(estimate.mean_host_ns, XT_MILLISECOND);
    ck_assert_int_eq(estimate.cost_ns, estimate.mean_host_ns);
    fixture_close(&f);
}
END_TEST

START_TEST(an_unprepared_op_warms_up_once_for_all_its_sizes)
{
    fixture_open(&f, _i, (exectime_profiler_options){.warmup_runs = 1});
    for (uint64_t size = 1; size <= 6; size++) {
        exectime_op op = test_op("Attention", size);
        op.label = size <= 3 ? "first" : "second";
        exectime_run *run = fixture_run(&f);
        exectime_token *token;
        assert_ok(exectime_observer_op_begin_unprepared(run, f.backend, &op, &token));
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
    }
    ck_assert_uint_eq(fixture_counts(&f).recorded, 4);
    fixture_close(&f);
}
END_TEST

START_TEST(a_negative_timeout_is_refused)
{
    fixture_open(&f, false, NO_OPTIONS);
    assert_fails(exectime_profiler_flush(f.profiler, -1), EXECTIME_ERROR_ARGUMENT, "negative");
    fixture_close(&f);
}
END_TEST

START_TEST(a_full_pending_list_is_not_polled_through_by_each_run)
{
    fixture_open(&f, false, (exectime_profiler_options){.max_pending = 1000});
    exectime_site *site = fixture_site(&f, "Conv");
    f.clock.finished_until_ns = 0;
    for (int i = 0; i < 3000; i++)
        fixture_run_op(&f, site, 1);
    ck_assert_uint_eq(fixture_counts(&f).dropped, 2000);
    ck_assert_int_lt(f.clock.polled_count, 90000);
    fixture_close(&f);
}
END_TEST

START_TEST(a_forked_child_leaves_earlier_ops_to_its_parent)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *before = fixture_site(&f, "before");
    exectime_site *after = fixture_site(&f, "after");
    f.clock.finished_until_ns = _i ? INT64_MAX : 0;
    fixture_run_op(&f, before, 1);
    exectime_run *run = fixture_run(&f);
    fixture_op(&f, run, before, 1);
    exectime_token *open = fixture_begin(run, before);
    int polls = f.clock.polled_count, timers = f.clock.timer_count;
    f.clock.finished_until_ns = INT64_MAX;
    pid_t child = fork();
    exectime_observer_op_end(run, open);
    fixture_op(&f, run, after, 1);
    exectime_observer_run_end(run);
    bool right = !exectime_profiler_flush(f.profiler, 0) && test_entry(f.store, "after").count == 1;
    if (child == 0) {
        right &= test_entry(f.store, "before").count == (uint64_t)_i;
        exectime_profiler_free(f.profiler);
        _exit(!right ||
              (!_i && (f.clock.polled_count != polls + 1 || f.clock.timer_count != timers)));
    }
    int status;
    ck_assert(right && waitpid(child, &status, 0) == child && status == 0);
    ck_assert_uint_eq(test_entry(f.store, "before").count, 3);
    fixture_close(&f);
}
END_TEST

START_TEST(a_members_site_in_its_groups_run_is_reported)
{
    fixture_open(&f, true, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    exectime_observer *member = f.observer;
    assert_ok(exectime_observer_group_new(&member, 1, &f.observer));
    fixture_run_op(&f, site, 1);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "another observer");
    exectime_observer_free(f.observer);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiler", &tests);
    tcase_add_loop_test(tests, a_run_is_in_the_store_once_it_ends, 0, 2);
    tcase_add_loop_test(tests, a_true_zero_is_stored, 0, 2);
    tcase_add_loop_test(tests, warm_up_counts_runs_at_each_site, 0, 2);
    tcase_add_loop_test(tests, one_run_in_n_is_timed_while_enabled, 0, 2);
    tcase_add_test(tests, a_backend_without_a_working_timer_is_refused_at_prepare);
    tcase_add_test(tests, a_transfer_is_timed_by_the_named_backend);
    tcase_add_loop_test(tests, untrusted_samples_are_reported_once_and_never_stored, 0, 2);
    tcase_add_test(tests, unfinished_samples_wait_for_a_later_run_or_a_flush);
    tcase_add_test(tests, a_stuck_device_costs_bounded_memory);
    tcase_add_test(tests, a_sample_outlives_its_site_and_its_profiler);
    tcase_add_test(tests, a_slow_launch_is_what_a_planner_pays);
    tcase_add_loop_test(tests, an_unprepared_op_warms_up_once_for_all_its_sizes, 0, 2);
    tcase_add_test(tests, a_negative_timeout_is_refused);
    tcase_add_test(tests, a_full_pending_list_is_not_polled_through_by_each_run);
    tcase_add_loop_test(tests, a_forked_child_leaves_earlier_ops_to_its_parent, 0, 2);
    tcase_add_test(tests, a_members_site_in_its_groups_run_is_reported);
    return suite;
}
