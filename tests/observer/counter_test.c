/* Ops on the CPU, timed by the processor's counter and, in each test's second turn, without it. */
#include "observer/spans/lanes.h"
#include "tests/observer/fixture.h"

#include <sched.h>
#include <stdlib.h>

static fixture f;

/* Each test is a process of its own, which has not chosen a clock yet. */
static void open_on_cpu(bool plain)
{
    ck_assert(!setenv("EXECTIME_CLOCK", plain ? "monotonic" : "", true));
    fixture_open(&f, true, NO_OPTIONS);
    exectime_backend_free(f.backend);
    assert_ok(exectime_cpu_backend_new(NULL, &f.backend));
    ck_assert(!plain || !xt_counter_is_used());
}

START_TEST(the_first_op_agrees_with_the_steady_clock)
{
    open_on_cpu(_i);
    exectime_site *site = fixture_site(&f, "Sleep");
    exectime_run *run = fixture_run(&f);
    int64_t before_ns = xt_now_ns();
    exectime_token *token = fixture_begin(run, site);
    int64_t began_ns = xt_now_ns();
    xt_sleep_ns(100 * XT_MILLISECOND);
    int64_t least_ns = xt_now_ns() - began_ns;
    exectime_observer_op_end(run, token);
    int64_t most_ns = xt_now_ns() - before_ns;
    exectime_observer_run_end(run);
    ck_assert_int_ge(test_entry(f.store, "Sleep").total_ns, least_ns - least_ns / 1000);
    ck_assert_int_le(test_entry(f.store, "Sleep").total_ns, most_ns + most_ns / 1000);
    fixture_close(&f);
}
END_TEST

START_TEST(back_to_back_ops_leave_no_gap_and_nest)
{
    open_on_cpu(_i);
    exectime_site *sites[] = {fixture_labelled_site(&f, "Relu", "first"),
                              fixture_labelled_site(&f, "Sleep", "second")};
    exectime_run *run = fixture_run(&f);
    exectime_token *outer = fixture_begin(run, fixture_site(&f, "Loop")), *token = NULL;
    exectime_observer_op_next(run, sites[0], &token);
    const xt_lane *lane = ((xt_span *)token)->lane;
    int64_t first_began = ((xt_span *)token)->began;
    exectime_observer_op_next(run, sites[1], &token);
    ck_assert_int_eq(((xt_span *)token)->began, first_began + lane->readings.items[0].elapsed);
    xt_sleep_ns(2 * XT_MILLISECOND);
    for (int i = 0; i < 1000; i++)
        exectime_observer_op_next(run, sites[0], &token);
    exectime_observer_op_next(run, NULL, &token);
    ck_assert_ptr_null(token);
    exectime_observer_op_end(run, outer);
    exectime_observer_run_end(run);
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    exectime_entry loop = test_entry(f.store, "Loop"), relu = test_entry(f.store, "Relu");
    int64_t sleep_ns = test_entry(f.store, "Sleep").total_ns;
    ck_assert_int_ge(sleep_ns, 1990 * XT_MICROSECOND);
    ck_assert_uint_eq(relu.count, 1001);
    ck_assert_int_eq(fixture_layer(&f, "first").times.total_ns, relu.total_ns);
    assert_ok(xt_stats_check(&fixture_workload(&f)->layers->stats.times));
    ck_assert_int_eq(loop.self_ns + sleep_ns + relu.total_ns, loop.total_ns);
    fixture_close(&f);
}
END_TEST

START_TEST(a_thread_may_change_core_in_an_op)
{
    open_on_cpu(_i);
    exectime_site *site = fixture_site(&f, "Move");
    cpu_set_t allowed, one;
    ck_assert(!sched_getaffinity(0, sizeof allowed, &allowed));
    uint64_t moves = 0;
    exectime_run *run = fixture_run(&f);
    for (size_t core = 0; moves < 20; core = (core + 1) % CPU_SETSIZE) {
        if (!CPU_ISSET(core, &allowed))
            continue;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        exectime_token *token = fixture_begin(run, site);
        ck_assert(!sched_setaffinity(0, sizeof one, &one));
        exectime_observer_op_end(run, token);
        moves++;
    }
    exectime_observer_run_end(run);
    assert_ok(exectime_profiler_flush(f.profiler, 0));
    ck_assert_uint_eq(test_entry(f.store, "Move").count, moves);
    ck_assert_double_le((double)test_entry(f.store, "Move").total_ns,
                        1.001 * (double)fixture_workload(&f)->latency.total_ns);
    fixture_close(&f);
}
END_TEST

/* Moving what has been read is the same as moving the counter the other way. */
static void move_counter(xt_span *open, int64_t ticks)
{
    open->began -= ticks;
    open->lane->latest_ticks -= ticks;
    open->lane->run->began.before -= ticks;
    open->lane->run->began.after -= ticks;
}

START_TEST(a_counter_that_jumps_stores_nothing_and_is_given_up)
{
    const int64_t far = INT64_C(1) << 40;
    open_on_cpu(false);
    exectime_site *site = fixture_site(&f, "Conv");
    bool has_counter = xt_counter_is_used();
    exectime_run *run = fixture_run(&f);
    exectime_token *token = fixture_begin(run, site);
    /* Backwards; forwards; and onto a core that is ahead, then back between two ops. */
    move_counter((xt_span *)token, _i && has_counter ? far : -far);
    exectime_observer_op_next(run, site, &token);
    if (_i == 2)
        move_counter((xt_span *)token, -far);
    exectime_observer_op_end(run, token);
    exectime_observer_run_end(run);
    assert_fails(exectime_profiler_flush(f.profiler, 0), EXECTIME_ERROR_TIMER, "jumped");
    ck_assert_uint_eq(fixture_counts(&f).untrusted, 2);
    ck_assert(!fixture_workload(&f) && !test_entry(f.store, "Conv").count && !xt_counter_is_used());
    fixture_run_op(&f, site, 0);
    ck_assert_uint_eq(test_entry(f.store, "Conv").count, 1);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("profiler-counter", &tests);
    tcase_add_loop_test(tests, the_first_op_agrees_with_the_steady_clock, 0, 2);
    tcase_add_loop_test(tests, back_to_back_ops_leave_no_gap_and_nest, 0, 2);
    tcase_add_loop_test(tests, a_thread_may_change_core_in_an_op, 0, 2);
    tcase_add_loop_test(tests, a_counter_that_jumps_stores_nothing_and_is_given_up, 0, 3);
    return suite;
}
