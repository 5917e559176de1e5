/* Recording by name, and the answers that follow from the size rule and from devices. */
#include "libprofiler/model/names.h"
#include "tests/support/support.h"

#include <exectime/estimate.h>

#include <stdlib.h>
#include <string.h>

static exectime_store *store;

static void open_store(void)
{
    store = test_memory_store();
}

static void free_store(void)
{
    exectime_store_free(store);
}

static void record(const char *backend, const char *name, uint64_t size, int64_t ns)
{
    exectime_op op = test_op(name, size);
    assert_ok(exectime_store_record(store, backend, &op, ns));
}

/* Asks by name and through a curve, which must agree. */
static void assert_answer(const char *backend, const char *name, uint64_t size,
                          exectime_basis basis, int64_t ns)
{
    exectime_op op = test_op(name, size);
    exectime_estimate answers[2] = {{.struct_size = sizeof *answers},
                                    {.struct_size = sizeof *answers}};
    exectime_curve *curve;
    assert_ok(exectime_store_expect(store, backend, &op, &answers[0]));
    assert_ok(exectime_curve_new(store, backend, &op, &curve));
    assert_ok(exectime_curve_expect(curve, size, &answers[1]));
    exectime_curve_free(curve);
    for (int i = 0; i < 2; i++) {
        ck_assert_str_eq(exectime_basis_name(answers[i].basis), exectime_basis_name(basis));
        ck_assert_int_eq(answers[i].ns, ns);
        ck_assert(answers[i].low_ns <= ns && ns <= answers[i].high_ns);
        ck_assert_int_eq(answers[i].cost_ns, ns);
    }
}

START_TEST(each_answer_names_its_basis)
{
    assert_answer("cpu", "Conv", 100, EXECTIME_BASIS_UNKNOWN, 0);
    record("cpu", "Conv", 100, 1000);
    assert_answer("cpu", "Conv", 5000, EXECTIME_BASIS_SINGLE, 1000);
    record("cpu", "Conv", 200, 3000);
    assert_answer("cpu", "Conv", 200, EXECTIME_BASIS_MEASURED, 3000);
    assert_answer("cpu", "Conv", 150, EXECTIME_BASIS_INTERPOLATED, 2000);
    assert_answer("cpu", "Conv", 300, EXECTIME_BASIS_EXTRAPOLATED, 5000);
    assert_answer("cpu", "Conv", 0, EXECTIME_BASIS_EXTRAPOLATED, 1);
    assert_answer("cpu", "Conv", UINT64_MAX, EXECTIME_BASIS_EXTRAPOLATED, INT64_MAX);
    record("cpu", "Conv", 400, 10);
    assert_answer("cpu", "Conv", 9000, EXECTIME_BASIS_EXTRAPOLATED, 10);
}
END_TEST

#ifdef __SIZEOF_INT128__
__extension__ typedef __int128 exact;

/* A weighted mean of the two times, where the library adds a change to the first. */
static int64_t exact_line(const uint64_t sizes[2], const int64_t times[2], uint64_t size)
{
    if (sizes[1] <= sizes[0])
        abort();
    exact ns = (times[0] * ((exact)sizes[1] - size) + times[1] * ((exact)size - sizes[0])) /
               (sizes[1] - sizes[0]);
    exact least = size > sizes[1] && times[1] > 1 ? times[1] : 1;
    ns = ns < least ? least : ns;
    return ns > INT64_MAX ? INT64_MAX : (int64_t)ns;
}

/* Outside two sizes: they are well parted, and the line changes the time less than eightfold. */
static bool follows_the_line(const uint64_t sizes[2], const int64_t times[2], uint64_t size)
{
    exact ns = exact_line(sizes, times, size);
    exact end_ns = times[size > sizes[1]];
    return sizes[1] - sizes[0] > sizes[1] / 16 && ns < 8 * end_ns && 8 * ns > end_ns;
}

START_TEST(the_size_rule_equals_exact_arithmetic)
{
    enum { MOST = 9 };
    uint64_t seed = (uint64_t)_i;
    size_t count = 2 + (size_t)_i % (MOST - 1);
    uint64_t sizes[MOST] = {0};
    int64_t times[MOST] = {0};
    for (size_t i = 0; i < count; i++) {
        sizes[i] = (i ? sizes[i - 1] : 0) + 1 + (test_random(&seed) >> (5 + _i * 5));
        times[i] = (int64_t)(test_random(&seed) >> (1 + _i * 7 % 60));
        record("cpu", "Conv", sizes[i], times[i]);
    }
    for (int i = 0; i < 300; i++) {
        uint64_t size = test_random(&seed) % (i % 10 ? sizes[count - 1] * 2 + 1 : INT64_MAX);
        size_t left = 0;
        while (left + 2 < count && sizes[left + 1] <= size)
            left++;
        bool inside = size > sizes[0] && size < sizes[count - 1];
        if (size == sizes[left] || size == sizes[left + 1])
            assert_answer("cpu", "Conv", size, EXECTIME_BASIS_MEASURED,
                          times[left + (size != sizes[left])]);
        else if (inside || follows_the_line(&sizes[left], &times[left], size))
            assert_answer("cpu", "Conv", size,
                          inside ? EXECTIME_BASIS_INTERPOLATED : EXECTIME_BASIS_EXTRAPOLATED,
                          exact_line(&sizes[left], &times[left], size));
    }
}
END_TEST

START_TEST(a_curve_finds_its_neighbours_among_clusters_and_gaps)
{
    enum { MOST = 300 };
    uint64_t seed = (uint64_t)_i;
    size_t count = MOST / (size_t)_i;
    uint64_t sizes[MOST] = {0};
    int64_t times[MOST] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t widest_gap = UINT64_C(1) << (test_random(&seed) % 4 ? _i : 6 * _i);
        sizes[i] = (i ? sizes[i - 1] : 0) + 3 + test_random(&seed) % widest_gap;
        times[i] = 1 + (int64_t)(test_random(&seed) % 1000000);
        record("cpu", "Conv", sizes[i], times[i]);
    }
    for (size_t i = 0; i + 1 < count; i++) {
        assert_answer("cpu", "Conv", sizes[i + 1], EXECTIME_BASIS_MEASURED, times[i + 1]);
        const uint64_t between[] = {sizes[i] + 1, (sizes[i] + sizes[i + 1]) / 2, sizes[i + 1] - 1};
        for (size_t j = 0; j < 3; j++)
            assert_answer("cpu", "Conv", between[j], EXECTIME_BASIS_INTERPOLATED,
                          exact_line(&sizes[i], &times[i], between[j]));
    }
}
END_TEST
#endif

START_TEST(answers_do_not_depend_on_when_they_were_last_asked_for)
{
    exectime_store *unasked = test_memory_store();
    exectime_op op = test_op("Conv", 0);
    exectime_curve *curve;
    assert_ok(exectime_curve_new(store, "cpu", &op, &curve));
    exectime_estimate followed = {.struct_size = sizeof followed};
    exectime_estimate fresh = followed;
    uint64_t seed = (uint64_t)_i;
    for (int i = 0; i < 500; i++) {
        op.size = 10 + test_random(&seed) % 60 * 2;
        op.variant = test_random(&seed) % 2 ? "fused" : NULL;
        int64_t ns = (int64_t)(test_random(&seed) % 10000);
        assert_ok(exectime_store_record(store, "cpu", &op, ns));
        assert_ok(exectime_store_record(unasked, "cpu", &op, ns));
        if (test_random(&seed) % (uint64_t)_i == 0)
            assert_ok(exectime_curve_expect(curve, op.size, &followed));
    }
    for (op = test_op("Conv", 0); op.size < 140; op.size++) {
        assert_ok(exectime_curve_expect(curve, op.size, &followed));
        assert_ok(exectime_store_expect(unasked, "cpu", &op, &fresh));
        ck_assert(followed.ns == fresh.ns && followed.samples == fresh.samples);
    }
    exectime_curve_free(curve);
    exectime_store_free(unasked);
}
END_TEST

START_TEST(a_query_by_size_merges_the_shapes_of_that_size)
{
    exectime_op op = test_op("Relu", 0);
    op.inputs = &(exectime_tensor){"float", (int64_t[]){4}, 1};
    op.input_count = 1;
    assert_ok(exectime_store_record(store, "cpu", &op, 10));
    op.variant = "in place";
    assert_ok(exectime_store_record(store, "cpu", &op, 30));
    record("cpu", "Relu", 16, 20);
    assert_answer("cpu", "Relu", 16, EXECTIME_BASIS_MEASURED, 20);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, "cpu", &op, &estimate));
    ck_assert_int_eq(estimate.ns, 30);
}
END_TEST

START_TEST(an_unsupported_mark_outranks_samples_of_its_quantization_only)
{
    exectime_op op = test_op("Conv", 1);
    op.quantized = true;
    record("cpu", "Conv", 100, 5);
    assert_ok(exectime_store_mark_unsupported(store, "cpu", &op));
    assert_answer("cpu", "Conv", 100, EXECTIME_BASIS_MEASURED, 5);
    op.quantized = false;
    assert_ok(exectime_store_mark_unsupported(store, "cpu", &op));
    record("cpu", "Conv", 100, 5);
    assert_answer("cpu", "Conv", 100, EXECTIME_BASIS_UNSUPPORTED, 0);
}
END_TEST

START_TEST(an_op_named_like_a_backend_is_no_transfer)
{
    assert_ok(exectime_store_record_transfer(store, "cpu", "gpu", 8, false, 70));
    assert_answer("cpu", "gpu", 8, EXECTIME_BASIS_UNKNOWN, 0);
    record("cpu", "gpu", 8, 5);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect_transfer(store, "cpu", "gpu", 8, false, &estimate));
    ck_assert(estimate.ns == 70 && estimate.samples == 1);
}
END_TEST

START_TEST(devices_never_mix)
{
    record("cpu@A @ 2GHz", "Conv", 1, 10);
    assert_answer("cpu", "Conv", 1, EXECTIME_BASIS_MEASURED, 10);
    record("cpu@B", "Conv", 1, 20);
    exectime_op op = test_op("Conv", 1);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_fails(exectime_store_expect(store, "cpu", &op, &estimate), EXECTIME_ERROR_AMBIGUOUS,
                 "cpu@B");
    assert_answer("cpu@A @ 2GHz", "Conv", 1, EXECTIME_BASIS_MEASURED, 10);
    assert_ok(exectime_store_register_device(store, "cpu", "C"));
    assert_answer("cpu", "Conv", 1, EXECTIME_BASIS_UNKNOWN, 0);
    record("cpu", "Conv", 1, 30);
    assert_answer("cpu@C", "Conv", 1, EXECTIME_BASIS_MEASURED, 30);
    assert_ok(exectime_store_register_device(store, "cpu", "B"));
    assert_fails(exectime_store_record(store, "cpu", &op, 1), EXECTIME_ERROR_AMBIGUOUS, "in use");
}
END_TEST

START_TEST(a_registered_device_falls_back_on_the_one_with_no_name)
{
    record("cpu", "Conv", 1, 10);
    record("cpu", "Relu", 1, 11);
    assert_ok(exectime_store_record_transfer(store, "cpu", "gpu", 8, false, 70));
    assert_answer("cpu@phone", "Relu", 1, EXECTIME_BASIS_UNKNOWN, 0);
    assert_ok(exectime_store_register_device(store, "cpu", "phone"));
    assert_ok(exectime_store_register_device(store, "gpu", "phone"));
    record("cpu", "Conv", 2, 20);
    assert_answer("cpu", "Conv", 1, EXECTIME_BASIS_SINGLE, 20);
    assert_answer("cpu", "Relu", 1, EXECTIME_BASIS_MEASURED, 11);
    assert_answer("cpu@", "Conv", 1, EXECTIME_BASIS_MEASURED, 10);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect_transfer(store, "cpu", "gpu", 8, false, &estimate));
    ck_assert_int_eq(estimate.ns, 70);
}
END_TEST

START_TEST(bad_samples_are_refused_and_leave_no_trace)
{
    exectime_op op = test_op("Conv", 1);
    assert_fails(exectime_store_record(store, "cpu", &op, -1), EXECTIME_ERROR_ARGUMENT, "negative");
    assert_fails(exectime_store_record(store, "", &op, 1), EXECTIME_ERROR_ARGUMENT, "empty");
    op.size = UINT64_MAX;
    assert_fails(exectime_store_record(store, "cpu", &op, 1), EXECTIME_ERROR_LIMIT, "size");
    ck_assert_uint_eq(test_entry(store, "Conv").struct_size, 0);
    char name[XT_MAX_NAME_BYTES + 2] = {0};
    op = test_op(memset(name, 'x', sizeof name - 1), 1);
    assert_fails(exectime_store_record(store, "cpu", &op, 1), EXECTIME_ERROR_LIMIT, "1024");
    assert_answer("cpu", name, 1, EXECTIME_BASIS_UNKNOWN, 0);
    op.name = "caf\xe9";
    assert_fails(exectime_store_record(store, "cpu", &op, 1), EXECTIME_ERROR_ARGUMENT, "UTF-8");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("query", &tests);
    tcase_add_checked_fixture(tests, open_store, free_store);
    tcase_add_test(tests, each_answer_names_its_basis);
#ifdef __SIZEOF_INT128__
    tcase_add_loop_test(tests, the_size_rule_equals_exact_arithmetic, 0, 12);
    tcase_add_loop_test(tests, a_curve_finds_its_neighbours_among_clusters_and_gaps, 1, 10);
#endif
    tcase_add_loop_test(tests, answers_do_not_depend_on_when_they_were_last_asked_for, 1, 6);
    tcase_add_test(tests, a_query_by_size_merges_the_shapes_of_that_size);
    tcase_add_test(tests, an_unsupported_mark_outranks_samples_of_its_quantization_only);
    tcase_add_test(tests, an_op_named_like_a_backend_is_no_transfer);
    tcase_add_test(tests, devices_never_mix);
    tcase_add_test(tests, a_registered_device_falls_back_on_the_one_with_no_name);
    tcase_add_test(tests, bad_samples_are_refused_and_leave_no_trace);
    return suite;
}
