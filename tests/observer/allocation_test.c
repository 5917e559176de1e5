/* The linker sends the library's allocations through the wrappers here. */
#include "tests/observer/fixture.h"

static fixture f;
static long allocation_count;
static long failing_allocation; /* 0 for none */

#define WRAP(name, parameters, arguments)                                                          \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *counted_##name parameters __asm__("__wrap_" #name);                                      \
    void *counted_##name parameters                                                                \
    {                                                                                              \
        return ++allocation_count == failing_allocation ? NULL : real_##name arguments;            \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(realloc, (void *items, size_t size), (items, size))

START_TEST(a_warm_run_allocates_nothing)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_site *site = fixture_site(&f, "Conv");
    allocation_count = 0;
    fixture_run_op(&f, site, 1000);
    long cold_count = allocation_count;
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++)
        fixture_run_op(&f, site, 1000 + (int64_t)(test_random(&seed) % 9000));
    ck_assert_int_eq(allocation_count, cold_count);
    ck_assert_int_gt(cold_count, 0);
    fixture_close(&f);
}
END_TEST

START_TEST(a_run_survives_the_failure_of_any_allocation)
{
    bool failed = true;
    for (long failing = 1; failed; failing++) {
        fixture_open(&f, _i, NO_OPTIONS);
        exectime_op op = test_op("Conv", 1);
        exectime_site *site;
        allocation_count = 0;
        failing_allocation = failing;
        exectime_status_free(exectime_observer_prepare(f.observer, f.backend, &op, &site));
        fixture_run_op(&f, site, 10);
        exectime_status_free(exectime_store_register_device(f.store, "npu", "fake"));
        failed = allocation_count >= failing;
        failing_allocation = 0;
        fixture_run_op(&f, fixture_site(&f, "Relu"), 10);
        ck_assert_uint_eq(test_entry(f.store, "Relu").count, 1);
        ck_assert_uint_eq(test_entry(f.store, "Conv").count + 1, fixture_counts(&f).recorded);
        fixture_close(&f);
    }
}
END_TEST

START_TEST(a_warm_unprepared_op_allocates_nothing)
{
    fixture_open(&f, true, (exectime_profiler_options){.max_shapes = 1});
    long warm_count = 0;
    for (uint64_t i = 0; i < 100; i++) {
        /* After the first, they are all new, and fold into one. */
        exectime_op op = test_op("Conv", (1 << 20) + i);
        exectime_run *run = fixture_run(&f);
        exectime_token *token;
        assert_ok(exectime_observer_op_begin_unprepared(run, f.backend, &op, &token));
        exectime_observer_op_end(run, token);
        exectime_observer_run_end(run);
        warm_count = i == 1 ? allocation_count : warm_count;
    }
    ck_assert_int_eq(allocation_count, warm_count);
    fixture_close(&f);
}
END_TEST

START_TEST(runs_cancelled_in_an_op_leave_nothing_behind_in_a_group)
{
    fixture_open(&f, _i, NO_OPTIONS);
    exectime_observer *member = f.observer;
    assert_ok(exectime_observer_group_new(&member, 1, &f.observer));
    exectime_site *site = fixture_site(&f, "Conv");
    long warm_count = 0;
    for (int i = 0; i < 100; i++) {
        exectime_run *run = fixture_run(&f);
        fixture_begin(run, site);
        exectime_observer_run_cancel(run);
        warm_count = i ? warm_count : allocation_count;
    }
    ck_assert_int_eq(allocation_count, warm_count);
    exectime_observer_free(f.observer);
    fixture_close(&f);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("allocation", &tests);
    tcase_add_loop_test(tests, a_warm_run_allocates_nothing, 0, 2);
    tcase_add_loop_test(tests, a_run_survives_the_failure_of_any_allocation, 0, 2);
    tcase_add_test(tests, a_warm_unprepared_op_allocates_nothing);
    tcase_add_loop_test(tests, runs_cancelled_in_an_op_leave_nothing_behind_in_a_group, 0, 2);
    return suite;
}
