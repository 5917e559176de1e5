/* The size rule outside the measured sizes, and on series that keep growing. */
#include "tests/support/support.h"

#include <exectime/estimate.h>

static exectime_store *store;

static void open_store(void)
{
    store = test_memory_store();
}

static void free_store(void)
{
    exectime_store_free(store);
}

static void add(uint64_t size, int64_t ns)
{
    exectime_op op = test_op("Reshape", size);
    assert_ok(exectime_store_record(store, "cpu", &op, ns));
}

static exectime_estimate expect(uint64_t size)
{
    exectime_op op = test_op("Reshape", size);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, "cpu", &op, &estimate));
    return estimate;
}

START_TEST(sizes_a_few_bytes_apart_give_no_slope)
{
    add(786456, 2000);
    add(786464, 10000);
    ck_assert_int_eq(expect(2 * 786464).ns, 10000);
    ck_assert_int_eq(expect(2 * 786464).basis, EXECTIME_BASIS_EXTRAPOLATED);
    ck_assert_int_eq(expect(786456 / 2).ns, 2000);
    ck_assert_int_eq(expect(786460).ns, 6000);
    add(786464 / 2, 6000);
    ck_assert_int_eq(expect(2 * 786464).ns, 18000);
}
END_TEST

START_TEST(half_or_twice_the_size_changes_a_time_at_most_eightfold)
{
    add(1001, 1001);
    add(1200, 100000);
    ck_assert_int_eq(expect(2400).ns, 696978);
    add(1300, 900000);
    ck_assert_int_eq(expect(2600).ns, 8 * 900000);
    ck_assert_int_eq(expect(500).ns, 126);
    ck_assert_int_gt(expect(5200).ns, 8 * 900000);
}
END_TEST

START_TEST(a_range_widens_with_distance)
{
    add(1 << 20, 1000000);
    if (_i)
        add(_i == 1 ? (1 << 20) + 8 : 1 << 21, 1500000);
    for (int upward = 0; upward < 2; upward++) {
        double width = 1.1;
        for (int step = 1; step < 7; step++) {
            exectime_estimate far = expect(upward ? UINT64_C(1) << (21 + step) : 1U << (20 - step));
            ck_assert(far.low_ns < far.ns && far.ns < far.high_ns);
            ck_assert_double_gt((double)far.high_ns / (double)far.low_ns, width);
            width = (double)far.high_ns / (double)far.low_ns;
        }
    }
    if (!_i)
        ck_assert_int_ge(expect(1 << 23).high_ns, 8000000);
}
END_TEST

/* Enough sizes, in any order, for many leaves. Their times zigzag, so a wrong neighbour shows. */
START_TEST(a_growing_series_answers_from_its_neighbours)
{
    enum { COUNT = 2003 };
    exectime_op op = test_op("Reshape", 0);
    exectime_curve *curve;
    assert_ok(exectime_curve_new(store, "cpu", &op, &curve));
    exectime_estimate followed = {.struct_size = sizeof followed};
    const uint64_t stride = (uint64_t[]){1, COUNT - 1, 757}[_i];
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t step = i * stride % COUNT;
        add(10 + step * 10, (int64_t)(step * 1000 + step % 2 * 500 + 2));
        assert_ok(exectime_curve_expect(curve, 13 + step * 10, &followed));
        ck_assert_int_eq(followed.ns, expect(13 + step * 10).ns);
    }
    for (uint64_t step = 0; step + 1 < COUNT; step++) {
        assert_ok(exectime_curve_expect(curve, 15 + step * 10, &followed));
        ck_assert_int_eq(followed.ns, (int64_t)step * 1000 + 752);
        ck_assert_int_eq(expect(15 + step * 10).ns, followed.ns);
    }
    exectime_curve_free(curve);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("size rule", &tests);
    tcase_add_checked_fixture(tests, open_store, free_store);
    tcase_add_test(tests, sizes_a_few_bytes_apart_give_no_slope);
    tcase_add_test(tests, half_or_twice_the_size_changes_a_time_at_most_eightfold);
    tcase_add_loop_test(tests, a_range_widens_with_distance, 0, 3);
    tcase_add_loop_test(tests, a_growing_series_answers_from_its_neighbours, 0, 3);
    return suite;
}
