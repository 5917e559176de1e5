#include "libprofiler/base/clock.h"
#include "tests/observer/fake_timer.h"
#include "tests/support/support.h"

#include <exectime/measure.h>

#define MS XT_MILLISECOND

static fake_clock fake;
static exectime_backend *backend;
static exectime_measure_options options;
static exectime_measurement *result;

static void set_up(void)
{
    options = (exectime_measure_options){.struct_size = sizeof options, .user = &fake};
    backend = fake_backend("fake", &fake, true);
    fake.per_call_ns = MS;
    result = NULL;
}

static void tear_down(void)
{
    ck_assert_int_eq(fake.timer_count, 0);
    ck_assert_int_eq(fake.running_count, 0);
    exectime_measurement_free(result);
    exectime_backend_free(backend);
}

static exectime_status *measure(void)
{
    return exectime_measure(backend, fake_work, &fake, &options, &result);
}

START_TEST(the_growth_rule_ends_at_11_after_35_calls)
{
    options.number = 1;
    options.repeat = 3;
    options.min_repeat_ns = 10 * MS;
    assert_ok(measure());
    ck_assert_uint_eq(fake.calls, 35);
    ck_assert_uint_eq(result->calls, 35);
    ck_assert_uint_eq(result->repeat_count, 3);
    ck_assert(!result->capped);
    for (size_t i = 0; i < 3; i++) {
        ck_assert_uint_eq(result->repeats[i].calls, 11);
        ck_assert_int_eq(result->repeats[i].total_ns, 11 * MS);
        ck_assert_int_eq(result->repeats[i].ns, MS);
    }
    ck_assert_int_eq(result->stddev_ns, 0);
}
END_TEST

START_TEST(a_near_miss_grows_by_the_golden_ratio)
{
    options.number = 100;
    options.min_repeat_ns = 101 * MS;
    assert_ok(measure());
    ck_assert_uint_eq(result->repeats[0].calls, 161);
}
END_TEST

START_TEST(zero_repeats_mean_one_of_ten_calls)
{
    assert_ok(measure());
    ck_assert_uint_eq(fake.calls, 11);
    ck_assert_uint_eq(result->repeat_count, 1);
    ck_assert_int_eq(result->mean_ns, MS);
}
END_TEST

static exectime_status *set_next_cost(void *user)
{
    static const int64_t costs[] = {900, 200, 500, 400};
    fake_clock *clock = user;
    clock->per_call_ns = costs[clock->calls / 10];
    clock->now_ns += XT_SECOND;
    return NULL;
}

START_TEST(statistics_leave_out_the_warm_up_and_the_hook)
{
    options.warmup = 3;
    options.repeat = 4;
    options.before_repeat = set_next_cost;
    options.flush_bytes = 100000;
    assert_ok(measure());
    ck_assert_uint_eq(fake.calls, 43);
    ck_assert_int_eq(result->repeats[0].ns, 900);
    ck_assert_int_eq(result->repeats[3].ns, 400);
    ck_assert_int_eq(result->min_ns, 200);
    ck_assert_int_eq(result->median_ns, 400);
    ck_assert_int_eq(result->mean_ns, 500);
    ck_assert_int_eq(result->max_ns, 900);
    ck_assert_int_eq(result->stddev_ns, 255);
}
END_TEST

START_TEST(warm_up_can_be_left_out_and_repeats_cool_down)
{
    options.warmup = EXECTIME_NO_WARMUP;
    options.repeat = 3;
    options.cooldown_ns = 10 * MS;
    int64_t began_ns = xt_now_ns();
    assert_ok(measure());
    ck_assert_int_ge(xt_now_ns() - began_ns, 20 * MS);
    ck_assert_uint_eq(fake.calls, 30);
}
END_TEST

START_TEST(a_clock_stuck_at_zero_is_broken)
{
    fake.per_call_ns = 0;
    options.min_repeat_ns = _i * XT_SECOND;
    assert_fails(measure(), EXECTIME_ERROR_TIMER, "did not advance");
    ck_assert_ptr_null(result);
}
END_TEST

START_TEST(a_clock_that_runs_backwards_is_broken)
{
    fake.per_call_ns = -5;
    assert_fails(measure(), EXECTIME_ERROR_TIMER, "backend fake: the timer is broken: it ran back");
}
END_TEST

START_TEST(a_no_op_is_zero_on_the_host_and_on_a_device)
{
    exectime_backend_free(backend);
    backend = fake_backend("fake", &fake, _i);
    fake.per_call_ns = 0;
    fake.follows_sleeps = _i;
    options.repeat = 3;
    options.min_repeat_ns = MS;
    assert_ok(measure());
    ck_assert_uint_eq(result->repeat_count, 3);
    ck_assert_int_eq(result->max_ns, 0);
    ck_assert(!result->capped);
}
END_TEST

START_TEST(zero_readings_are_capped)
{
    fake.per_call_ns = 0;
    fake.follows_sleeps = true;
    options.min_repeat_ns = INT64_MAX;
    options.max_zero_readings = 5;
    assert_ok(measure());
    ck_assert_uint_eq(fake.calls, 1 + 10 + 16 + 25 + 40 + 64);
    ck_assert_int_eq(result->median_ns, 0);
}
END_TEST

START_TEST(a_coarse_clock_is_not_taken_for_a_no_op)
{
    fake.per_call_ns = 10 * MS;
    fake.tick_ns = XT_SECOND;
    fake.follows_sleeps = true;
    options.number = 1;
    options.min_repeat_ns = 100 * XT_SECOND;
    assert_ok(measure());
    ck_assert_double_eq_tol((double)result->median_ns, 10 * MS, 0.2 * MS);
}
END_TEST

START_TEST(the_cap_on_calls_holds_and_leaves_a_result)
{
    static const uint64_t caps[] = {1, 2, 25, 1000};
    options.max_calls = caps[_i];
    options.min_repeat_ns = _i == 3 ? INT64_MAX : 0;
    options.repeat = 5;
    assert_ok(measure());
    ck_assert_uint_eq(fake.calls, caps[_i]);
    ck_assert(result->capped);
    ck_assert_uint_eq(result->repeat_count, _i == 2 ? 2 : 1);
    ck_assert_int_eq(result->mean_ns, MS);
}
END_TEST

START_TEST(the_cap_on_time_ends_any_endless_part)
{
    uint64_t *endless[] = {&options.number, &options.warmup};
    if (_i < 2)
        *endless[_i] = UINT64_MAX - 1;
    options.repeat = 2;
    options.cooldown_ns = INT64_MAX;
    options.max_ns = 20 * MS;
    assert_ok(measure());
    ck_assert(result->capped);
    ck_assert_int_eq(result->median_ns, MS);
}
END_TEST

START_TEST(failing_work_stops_the_loop_with_its_error)
{
    fake.failing_call = _i ? 7 : 1;
    assert_fails(measure(), EXECTIME_ERROR_IO, "the work failed");
    ck_assert_uint_eq(fake.calls, fake.failing_call);
    ck_assert_ptr_null(result);
}
END_TEST

START_TEST(a_device_that_fails_or_never_finishes_is_an_error)
{
    fake.finished_until_ns = -1;
    options.max_ns = 5 * MS;
    assert_fails(measure(), EXECTIME_ERROR_TIMEOUT, "had not finished");
    fake.poll_failure = "lost it";
    assert_fails(measure(), EXECTIME_ERROR_TIMER, "backend fake: lost it");
}
END_TEST

START_TEST(bad_options_are_refused_before_any_call)
{
    options.cooldown_ns = -1;
    assert_fails(measure(), EXECTIME_ERROR_ARGUMENT, "negative");
    options = (exectime_measure_options){.struct_size = sizeof options, .repeat = UINT64_MAX};
    assert_fails(measure(), EXECTIME_ERROR_LIMIT, "repeats");
    ck_assert_uint_eq(fake.calls, 0);
}
END_TEST

START_TEST(the_cpu_backend_times_a_real_no_op)
{
    exectime_backend_free(backend);
    assert_ok(exectime_cpu_backend_new(NULL, &backend));
    options.min_repeat_ns = MS;
    assert_ok(measure());
    ck_assert_int_ge(result->repeats[0].total_ns, MS);
}
END_TEST

/* The macros */

static int copies;

static void copy(void)
{
    copies++;
    fake.now_ns += 100 * MS;
}

static exectime_status *infer_between_copies(void)
{
    exectime_status *status;
    copies = 0;
    EXECTIME_MEASURE_BEGIN(backend, &options)
    EXECTIME_MEASURE_COPY(copy());
    assert_ok(fake_work(&fake));
    EXECTIME_MEASURE_COPY(copy());
    EXECTIME_MEASURE_END(&result, &status)
    return status;
}

START_TEST(copies_run_on_every_pass_and_count_only_if_asked)
{
    options.include_copies = _i;
    options.warmup = 2;
    options.number = 1;
    options.repeat = 3;
    assert_ok(infer_between_copies());
    ck_assert_int_eq(copies, 10);
    ck_assert_int_eq(result->median_ns, _i ? 201 * MS : MS);
}
END_TEST

START_TEST(switched_off_the_code_runs_once_untimed)
{
    options.off = true;
    assert_ok(infer_between_copies());
    ck_assert_ptr_null(result);
    ck_assert_int_eq(copies, 2);
    ck_assert_uint_eq(fake.readings, 0);
}
END_TEST

START_TEST(the_code_runs_once_even_if_the_loop_fails)
{
    fake.poll_failure = "lost it";
    options.max_ns = -_i;
    assert_fails(infer_between_copies(), _i ? EXECTIME_ERROR_ARGUMENT : EXECTIME_ERROR_TIMER, "");
    ck_assert_uint_eq(fake.calls, 1);
    ck_assert_int_eq(copies, 2);
}
END_TEST

static int64_t queued_ns;

static exectime_status *drain_queue(void *user)
{
    ((fake_clock *)user)->now_ns += queued_ns;
    queued_ns = 0;
    return NULL;
}

START_TEST(queued_work_is_waited_for)
{
    exectime_status *status;
    options.wait_for_device = drain_queue;
    EXECTIME_MEASURE_BEGIN(backend, &options)
    EXECTIME_MEASURE_COPY(queued_ns += 100 * MS);
    queued_ns += 7 * MS;
    EXECTIME_MEASURE_END(&result, &status)
    assert_ok(status);
    ck_assert_int_eq(result->median_ns, 7 * MS);
}
END_TEST

START_TEST(leaving_the_code_early_frees_the_loop)
{
    exectime_status *status;
    EXECTIME_MEASURE_BEGIN(backend, &options)
    if (_i)
        return;
    break;
    EXECTIME_MEASURE_END(&result, &status)
    assert_fails(status, EXECTIME_ERROR_ARGUMENT, "early");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("measuring loop", &tests);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_growth_rule_ends_at_11_after_35_calls);
    tcase_add_test(tests, a_near_miss_grows_by_the_golden_ratio);
    tcase_add_test(tests, zero_repeats_mean_one_of_ten_calls);
    tcase_add_test(tests, statistics_leave_out_the_warm_up_and_the_hook);
    tcase_add_test(tests, warm_up_can_be_left_out_and_repeats_cool_down);
    tcase_add_loop_test(tests, a_clock_stuck_at_zero_is_broken, 0, 2);
    tcase_add_test(tests, a_clock_that_runs_backwards_is_broken);
    tcase_add_loop_test(tests, a_no_op_is_zero_on_the_host_and_on_a_device, 0, 2);
    tcase_add_test(tests, zero_readings_are_capped);
    tcase_add_test(tests, a_coarse_clock_is_not_taken_for_a_no_op);
    tcase_add_loop_test(tests, the_cap_on_calls_holds_and_leaves_a_result, 0, 4);
    tcase_add_loop_test(tests, the_cap_on_time_ends_any_endless_part, 0, 3);
    tcase_add_loop_test(tests, failing_work_stops_the_loop_with_its_error, 0, 2);
    tcase_add_test(tests, a_device_that_fails_or_never_finishes_is_an_error);
    tcase_add_test(tests, bad_options_are_refused_before_any_call);
    tcase_add_test(tests, the_cpu_backend_times_a_real_no_op);
    tcase_add_loop_test(tests, copies_run_on_every_pass_and_count_only_if_asked, 0, 2);
    tcase_add_test(tests, switched_off_the_code_runs_once_untimed);
    tcase_add_loop_test(tests, the_code_runs_once_even_if_the_loop_fails, 0, 2);
    tcase_add_test(tests, queued_work_is_waited_for);
    tcase_add_loop_test(tests, leaving_the_code_early_frees_the_loop, 0, 2);
    return suite;
}
