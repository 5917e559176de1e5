/* Far from what was measured: answers that rest on the device's other ops. */
#include "libprofiler/base/array.h"
#include "tests/support/support.h"

#include <exectime/estimate.h>

/* An op on rows of 256 floats, which is a product if it has `depth`. */
typedef struct call {
    const char *name;
    int64_t rows;
    int64_t depth;
} call;

typedef struct described {
    int64_t dims[2];
    exectime_tensor tensor;
    exectime_op op;
} described;

static const exectime_op *describe(call what, described *room)
{
    *room = (described){{what.rows, 256}, {"float", room->dims, 2}, test_op(what.name, 0)};
    room->op.inputs = room->op.outputs = &room->tensor;
    room->op.input_count = room->op.output_count = 1;
    room->op.work = (uint64_t)(what.rows * 256 * (what.depth ? what.depth : 1));
    return &room->op;
}

/* 8 µs for each op, 20 GB and 50 G multiply-adds a second. */
static double true_ns(call what)
{
    return 8000 + (double)what.rows * (2048 / 20.0 + (double)what.depth * 256 / 50);
}

static void add(exectime_store *store, const char *backend, call what, double slowness)
{
    assert_ok(exectime_store_record(store, backend, describe(what, &(described){0}),
                                    (int64_t)(true_ns(what) * slowness)));
}

static const call usual[] = {{"Add", 1, 0},       {"Add", 300, 0},      {"Relu", 10, 0},
                             {"Relu", 9000, 0},   {"MatMul", 100, 512}, {"MatMul", 4000, 2048},
                             {"Softmax", 2000, 0}};

static exectime_store *usual_store(void)
{
    exectime_store *store = test_memory_store();
    for (size_t i = 0; i < XT_LENGTH(usual); i++)
        add(store, "cpu", usual[i], 1);
    return store;
}

static exectime_estimate guess(exectime_store *store, const char *backend, call what)
{
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_guess(store, backend, describe(what, &(described){0}), &estimate));
    return estimate;
}

#define assert_near(ns, expected, share)                                                           \
    ck_assert_double_eq_tol((double)(ns) / (expected), 1, share)

START_TEST(the_overhead_of_a_tiny_op_is_not_scaled_up)
{
    exectime_store *store = _i ? usual_store() : test_memory_store();
    add(store, "cpu", (call){"Mul", 1, 0}, 1.1);
    call large = {"Mul", 1000, 0};
    exectime_estimate estimate = guess(store, "cpu", large);
    ck_assert_int_eq(estimate.basis, EXECTIME_BASIS_MODELLED);
    assert_near(estimate.ns, true_ns(large), _i ? 0.15 : 0.5);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_large_op_keeps_its_overhead_when_scaled_down)
{
    exectime_store *store = usual_store();
    call small = {"Softmax", 20, 0};
    assert_near(guess(store, "cpu", small).ns, true_ns(small), 0.15);
    exectime_store_free(store);
}
END_TEST

START_TEST(an_op_that_never_ran_is_guessed_only_when_asked)
{
    static const call unseen[] = {{"Tanh", 2, 0}, {"Tanh", 5000, 0}, {"Einsum", 1000, 1024}};
    exectime_store *store = usual_store();
    add(store, "npu", unseen[_i], 100);
    exectime_estimate estimate = guess(store, "cpu", unseen[_i]);
    ck_assert_str_eq(exectime_basis_name(estimate.basis), "guessed");
    assert_near(estimate.ns, true_ns(unseen[_i]), 0.15);
    ck_assert_int_gt(estimate.high_ns, estimate.ns * 3 / 2);
    ck_assert_int_eq(guess(store, "dsp", unseen[_i]).basis, EXECTIME_BASIS_UNKNOWN);

    described room;
    assert_ok(exectime_store_expect(store, "cpu", describe(unseen[_i], &room), &estimate));
    ck_assert_int_eq(estimate.basis, EXECTIME_BASIS_UNKNOWN);
    assert_ok(exectime_store_mark_unsupported(store, "cpu", &room.op));
    ck_assert_int_eq(guess(store, "cpu", unseen[_i]).basis, EXECTIME_BASIS_UNSUPPORTED);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_guess_leans_on_an_op_of_like_name)
{
    exectime_store *store = usual_store();
    for (int64_t rows = 500; rows < 8000; rows *= 2)
        add(store, "cpu", (call){"Gelu", rows, 0}, 6);
    ck_assert_int_gt(guess(store, "cpu", (call){"FastGelu", 3000, 0}).ns,
                     guess(store, "cpu", (call){"Sign", 3000, 0}).ns * 5 / 4);
    exectime_store_free(store);
}
END_TEST

START_TEST(sizes_alone_are_enough_for_a_guess)
{
    exectime_store *store = test_memory_store();
    for (exectime_op op = test_op("Add", 100); op.size < 100000000; op.size *= 10)
        assert_ok(exectime_store_record(store, "cpu", &op, 5000 + (int64_t)op.size / 10));
    exectime_op unseen = test_op("Sub", 3000000);
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_guess(store, "cpu", &unseen, &estimate));
    assert_near(estimate.ns, 305000, 0.1);
    exectime_store_free(store);
}
END_TEST

START_TEST(guesses_follow_the_store_whatever_its_order)
{
    call unseen = {"Tanh", 700, 0};
    exectime_store *store = usual_store();
    exectime_store *reversed = test_memory_store();
    for (size_t i = XT_LENGTH(usual); i--; guess(reversed, "cpu", unseen))
        add(reversed, "cpu", usual[i], 1);
    ck_assert_int_eq(guess(store, "cpu", unseen).ns, guess(reversed, "cpu", unseen).ns);
    assert_ok(exectime_store_forget(store, NULL, "Relu", NULL));
    assert_near(guess(store, "cpu", unseen).ns, true_ns(unseen), 0.15);
    exectime_store_free(store);
    exectime_store_free(reversed);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("other ops", &tests);
    tcase_add_loop_test(tests, the_overhead_of_a_tiny_op_is_not_scaled_up, 0, 2);
    tcase_add_test(tests, a_large_op_keeps_its_overhead_when_scaled_down);
    tcase_add_loop_test(tests, an_op_that_never_ran_is_guessed_only_when_asked, 0, 3);
    tcase_add_test(tests, a_guess_leans_on_an_op_of_like_name);
    tcase_add_test(tests, sizes_alone_are_enough_for_a_guess);
    tcase_add_test(tests, guesses_follow_the_store_whatever_its_order);
    return suite;
}
