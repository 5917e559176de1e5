#include "store/stats.h"
#include "tests/support/support.h"

#include <stdlib.h>

#define MOST_SAMPLES 200

static void add(xt_stats *stats, int64_t ns)
{
    assert_ok(xt_stats_add(stats, &(xt_sample){ns, ns / 2, ns / 3}));
}

static int64_t random_ns(uint64_t *seed)
{
    uint64_t bits = test_random(seed) >> 1;
    return (int64_t)(bits >> test_random(seed) % 63);
}

static int compare_ns(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

START_TEST(buckets_cover_every_time_without_gaps)
{
    for (uint32_t index = 1; index < XT_BUCKET_COUNT; index++) {
        int64_t floor_ns = xt_bucket_floor_ns(index);
        ck_assert(xt_bucket_index(floor_ns) == index && xt_bucket_index(floor_ns - 1) == index - 1);
    }
    ck_assert_uint_eq(xt_bucket_index(INT64_MAX), XT_BUCKET_COUNT - 1);
}
END_TEST

START_TEST(percentiles_are_within_one_percent)
{
    uint64_t seed = 1;
    for (size_t count = 1; count <= MOST_SAMPLES; count++) {
        int64_t samples[MOST_SAMPLES];
        xt_stats stats = {0};
        for (size_t i = 0; i < count; i++)
            add(&stats, samples[i] = random_ns(&seed));
        qsort(samples, count, sizeof *samples, compare_ns);
        int64_t median = samples[(count - 1) / 2];
        int64_t p90 = samples[(count * 9 + 9) / 10 - 1];
        ck_assert_int_le(llabs(xt_stats_percentile(&stats, 50) - median), median / 100);
        ck_assert_int_le(llabs(xt_stats_percentile(&stats, 90) - p90), p90 / 100);
        assert_ok(xt_stats_check(&stats));
        xt_stats_release(&stats);
    }
}
END_TEST

START_TEST(equal_samples_are_exact_and_a_slow_first_run_moves_nothing)
{
    xt_stats stats = {0};
    for (int i = 0; i < 9; i++)
        add(&stats, 1234567);
    ck_assert_int_eq(xt_stats_percentile(&stats, 50), 1234567);
    add(&stats, 9000000000);
    ck_assert_int_eq(xt_stats_percentile(&stats, 50), 1234567);
    xt_stats_release(&stats);
}
END_TEST

START_TEST(merging_parts_equals_adding_samples)
{
    uint64_t seed = (uint64_t)_i;
    xt_stats whole = {0};
    xt_stats parts[3] = {{0}};
    for (int i = 0; i < MOST_SAMPLES; i++) {
        int64_t ns = random_ns(&seed) >> _i * 4;
        add(&whole, ns);
        add(&parts[test_random(&seed) % 3], ns);
    }
    xt_stats merged = {0};
    for (int i = 0; i < 3; i++) {
        assert_ok(xt_stats_merge(&merged, &parts[(i + _i) % 3]));
        xt_stats_release(&parts[(i + _i) % 3]);
    }
    ck_assert_mem_eq(&merged, &whole, offsetof(xt_stats, times));
    ck_assert_uint_eq(merged.times.length, whole.times.length);
    for (size_t i = 0; i < whole.times.length; i++)
        ck_assert(merged.times.buckets[i].index == whole.times.buckets[i].index &&
                  merged.times.buckets[i].count == whole.times.buckets[i].count);
    xt_stats_release(&whole);
    xt_stats_release(&merged);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("stats", &tests);
    tcase_add_test(tests, buckets_cover_every_time_without_gaps);
    tcase_add_test(tests, percentiles_are_within_one_percent);
    tcase_add_test(tests, equal_samples_are_exact_and_a_slow_first_run_moves_nothing);
    tcase_add_loop_test(tests, merging_parts_equals_adding_samples, 0, 6);
    return suite;
}
