/* What a planner is charged when times drift, or the host stalls. */
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/estimate.h>
#include <exectime/graph.h>

#define MS 1000000

static exectime_store *store;
static int64_t now_us;

static void open_store(void)
{
    store = test_memory_store();
    now_us = 1;
}

static void free_store(void)
{
    exectime_store_free(store);
}

static void add_dated(const char *shape, uint64_t size, int64_t ns, int64_t host_ns)
{
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(&(xt_sample){ns, ns, host_ns}, now_us, &room);
    xt_key key = {{"cpu", "", "Relu", "", false, false}, size, shape, 0};
    assert_ok(xt_store_add_stats(store, &key, size / 8, &stats));
}

static void add(int count, const char *shape, uint64_t size, int64_t ns)
{
    for (int i = 0; i < count; i++, now_us++)
        add_dated(shape, size, ns + i % 7 * ns / 100, ns + i % 7 * ns / 100);
}

static exectime_estimate expect(const char *shape, uint64_t size)
{
    exectime_op *parsed = NULL;
    exectime_op by_size = test_op("Relu", size);
    if (shape)
        assert_ok(exectime_op_parse("Relu", shape, &parsed));
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, "cpu", parsed ? parsed : &by_size, &estimate));
    exectime_op_free(parsed);
    return estimate;
}

#define assert_near(ns, expected) ck_assert_double_eq_tol((double)(ns) / (double)(expected), 1, 0.1)

#define SHAPE "float[100]->float[100]"

START_TEST(the_cost_follows_a_lasting_change)
{
    int64_t later_ns = _i ? MS / 2 : 2 * MS;
    add(10000, SHAPE, 800, MS);
    ck_assert(!expect(NULL, 800).drifted);
    add(200, SHAPE, 800, later_ns);
    const exectime_estimate answers[] = {expect(NULL, 800), expect(NULL, 900), expect(SHAPE, 0),
                                         expect("float[101]->float[101]", 0)};
    for (int i = 0; i < 4; i++) {
        ck_assert(answers[i].drifted);
        assert_near(answers[i].ns, MS);
        assert_near(answers[i].recent_ns, later_ns);
        ck_assert_int_eq(answers[i].cost_ns, answers[i].recent_ns);
    }
    add(200, SHAPE, 800, MS);
    ck_assert(!expect(NULL, 800).drifted);
}
END_TEST

START_TEST(a_slow_first_run_and_outliers_move_nothing)
{
    uint64_t state = 1;
    add(1, "", 800, 100 * MS);
    for (int i = 0; i < 3000; i++) {
        add(1, "", 800, i > 3 && test_random(&state) % 20 == 0 ? 10 * MS : MS);
        exectime_estimate estimate = expect(NULL, 800);
        ck_assert(!estimate.drifted);
        ck_assert_int_eq(estimate.cost_ns, estimate.ns);
        assert_near(estimate.recent_ns, MS);
    }
}
END_TEST

START_TEST(outliers_among_samples_of_one_date_are_no_drift)
{
    for (int i = 0; i < 10000; i++)
        add_dated("", 800, i % 20 ? MS : 10 * MS, i % 20 ? MS : 10 * MS);
    ck_assert(!expect(NULL, 800).drifted);
    assert_near(expect(NULL, 800).recent_ns, MS);
}
END_TEST

START_TEST(another_shape_of_the_same_size_is_no_drift)
{
    add(1000, SHAPE, 800, MS);
    add(200, SHAPE " slow", 800, 3 * MS);
    ck_assert(!expect(NULL, 800).drifted);
}
END_TEST

START_TEST(one_stall_of_the_host_does_not_move_the_cost)
{
    for (int i = 0; i < 100; i++, now_us++) {
        add_dated(SHAPE, 800, 10000, i == 50 ? 200 * MS : 94000);
        add_dated("float[200]->float[200]", 1600, 20000, 94000);
    }
    ck_assert_int_gt(expect(NULL, 800).mean_host_ns, 2 * MS);
    assert_near(expect(NULL, 800).cost_ns, 94000);
    assert_near(expect(NULL, 1000).cost_ns, 94000);
    assert_near(expect(NULL, 500).cost_ns, 94000);
    assert_near(expect(SHAPE, 0).cost_ns, 94000);
    assert_near(expect("float[120]->float[120]", 0).cost_ns, 94000);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("drift", &tests);
    tcase_add_checked_fixture(tests, open_store, free_store);
    tcase_add_loop_test(tests, the_cost_follows_a_lasting_change, 0, 2);
    tcase_add_test(tests, a_slow_first_run_and_outliers_move_nothing);
    tcase_add_test(tests, outliers_among_samples_of_one_date_are_no_drift);
    tcase_add_test(tests, another_shape_of_the_same_size_is_no_drift);
    tcase_add_test(tests, one_stall_of_the_host_does_not_move_the_cost);
    return suite;
}
