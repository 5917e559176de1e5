#include "libprofiler/base/array.h"
#include "libprofiler/model/shape.h"
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/estimate.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A product of an m×k and a k×n matrix. */
typedef struct product {
    int64_t m;
    int64_t k;
    int64_t n;
    const char *variant;
    const char *type; /* of the second matrix; NULL for float */
    bool without_work;
} product;

static double work_of(product p)
{
    return (double)p.m * (double)p.k * (double)p.n;
}

static double true_ns(product p)
{
    return 3000 + work_of(p) / 8 + (double)(p.m * p.k + p.k * p.n + p.m * p.n);
}

static exectime_op *describe(product p)
{
    char shape[256];
    snprintf(shape, sizeof shape,
             "float[%" PRId64 ",%" PRId64 "],%s[%" PRId64 ",%" PRId64 "]->float[%" PRId64
             ",%" PRId64 "]%s%s",
             p.m, p.k, p.type ? p.type : "float", p.k, p.n, p.m, p.n, p.variant ? " " : "",
             p.variant ? p.variant : "");
    exectime_op *op;
    assert_ok(xt_shape_parse(shape, &op));
    op->name = "MatMul";
    op->work = p.without_work ? 0 : (uint64_t)fmin(work_of(p), 0x1p63);
    return op;
}

static void record(exectime_store *store, product p, double ns)
{
    exectime_op *op = describe(p);
    assert_ok(exectime_store_record(store, "cpu", op, (int64_t)ns));
    free(op);
}

static exectime_estimate expect_op(exectime_store *store, const exectime_op *op)
{
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    assert_ok(exectime_store_expect(store, "cpu", op, &estimate));
    return estimate;
}

static exectime_estimate expect(exectime_store *store, product p)
{
    exectime_op *op = describe(p);
    exectime_estimate estimate = expect_op(store, op);
    free(op);
    return estimate;
}

static exectime_estimate modelled(exectime_store *store, product p)
{
    exectime_estimate estimate = expect(store, p);
    ck_assert_int_eq(estimate.basis, EXECTIME_BASIS_MODELLED);
    ck_assert(1 <= estimate.low_ns && estimate.low_ns <= estimate.ns);
    ck_assert(estimate.ns <= estimate.high_ns && estimate.ns <= estimate.cost_ns);
    ck_assert(estimate.mean_host_ns > 0 && estimate.samples > 0);
    return estimate;
}

#define assert_near(ns, expected, share)                                                           \
    ck_assert_double_eq_tol((double)(ns) / (expected), 1, share)

static double uniform(uint64_t *state)
{
    return (double)(test_random(state) >> 11) * 0x1p-53;
}

/* Sides from 16 to 1,024. Recorded products have an even m, and queries an odd one. */
static product draw(uint64_t *state, bool recorded)
{
    int64_t sides[3];
    for (size_t i = 0; i < XT_LENGTH(sides); i++)
        sides[i] = (int64_t)(16 * pow(64, uniform(state)));
    return (product){.m = sides[0] / 2 * 2 + !recorded, .k = sides[1], .n = sides[2]};
}

static product cube(int64_t side)
{
    return (product){.m = side, .k = side, .n = side};
}

static exectime_store *store_of_products(size_t count, uint64_t *state)
{
    exectime_store *store = test_memory_store();
    for (size_t i = 0; i < count; i++) {
        product p = draw(state, true);
        record(store, p, true_ns(p));
    }
    return store;
}

START_TEST(a_measured_shape_answers_itself_and_no_other_of_its_size)
{
    exectime_store *store = test_memory_store();
    record(store, (product){.m = 8, .k = 64, .n = 32}, 777);
    exectime_estimate same = expect(store, (product){.m = 8, .k = 64, .n = 32});
    ck_assert_int_eq(same.basis, EXECTIME_BASIS_MEASURED);
    ck_assert_int_eq(same.ns, 777);
    modelled(store, (product){.m = 32, .k = 64, .n = 8});
    exectime_store_free(store);
}
END_TEST

START_TEST(one_entry_scales_with_a_wide_range)
{
    exectime_store *store = test_memory_store();
    record(store, (product){.m = 100, .k = 100, .n = 100}, 1e6);
    exectime_estimate twice = modelled(store, (product){.m = 200, .k = 100, .n = 100});
    assert_near(twice.ns, 2e6, 0.1);
    ck_assert_int_gt(twice.high_ns, twice.ns * 5 / 4);
    ck_assert_int_eq(twice.mean_host_ns, twice.ns);
    ck_assert_uint_eq(twice.samples, 1);
    exectime_store_free(store);
}
END_TEST

START_TEST(two_entries_give_their_line)
{
    static const double fixed_ns[] = {0, 1e5, 1e7};
    exectime_store *store = test_memory_store();
    record(store, cube(50), fixed_ns[_i] + work_of(cube(50)));
    record(store, cube(200), fixed_ns[_i] + work_of(cube(200)));
    assert_near(modelled(store, cube(100)).ns, fixed_ns[_i] + work_of(cube(100)), 0.2);
    ck_assert_int_gt(modelled(store, cube(400)).ns, expect(store, cube(200)).ns);
    ck_assert_int_lt(modelled(store, cube(25)).ns, expect(store, cube(50)).ns);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_law_is_found_and_followed_far_outside)
{
    uint64_t state = 1;
    exectime_store *store = store_of_products(200, &state);
    for (int i = 0; i < 100; i++) {
        product p = draw(&state, false);
        assert_near(modelled(store, p).ns, true_ns(p), 0.03);
    }
    exectime_estimate near = modelled(store, cube(129));
    exectime_estimate far = modelled(store, cube(100001));
    assert_near(far.ns, true_ns(cube(100001)), 0.1);
    assert_near(modelled(store, cube(1)).ns, true_ns(cube(1)), 0.1);
    ck_assert((double)far.high_ns / (double)far.ns > 1.5 * (double)near.high_ns / (double)near.ns);
    ck_assert_int_gt(modelled(store, cube(INT64_MAX)).ns, INT64_MAX / 100);
    modelled(store, cube(0));
    exectime_store_free(store);
}
END_TEST

START_TEST(without_work_a_power_law_is_learnt)
{
    uint64_t state = 2;
    exectime_store *store = test_memory_store();
    for (int i = 0; i < 200; i++) {
        product p = draw(&state, true);
        p.without_work = _i == 0 || (_i == 1 && i % 2);
        record(store, p, work_of(p));
    }
    for (int i = 0; i < 50; i++) {
        product p = draw(&state, false);
        p.without_work = _i != 1;
        assert_near(modelled(store, p).ns, work_of(p), 0.25);
    }
    exectime_store_free(store);
}
END_TEST

START_TEST(variants_and_types_keep_their_own_speeds)
{
    static const struct {
        const char *variant;
        const char *type;
    } slow[] = {{"winograd", NULL}, {"transB=1", NULL}, {NULL, "float16"}};
    uint64_t state = 3;
    exectime_store *store = store_of_products(100, &state);
    for (int i = 0; i < 150; i++) {
        product p = draw(&state, i < 100);
        if (i >= 100)
            assert_near(modelled(store, p).ns, true_ns(p), 0.25);
        p.variant = slow[_i].variant;
        p.type = slow[_i].type;
        if (i < 100)
            record(store, p, 4 * true_ns(p));
        else
            assert_near(modelled(store, p).ns, 4 * true_ns(p), 0.25);
    }
    exectime_store_free(store);
}
END_TEST

START_TEST(an_unseen_variant_borrows_with_a_wider_range)
{
    uint64_t state = 4;
    exectime_store *store = store_of_products(100, &state);
    product p = cube(129);
    exectime_estimate seen = modelled(store, p);
    p.variant = "sparse";
    exectime_estimate unseen = modelled(store, p);
    assert_near(unseen.ns, true_ns(p), 0.05);
    ck_assert_int_gt(unseen.high_ns - unseen.low_ns, 2 * (seen.high_ns - seen.low_ns));
    exectime_store_free(store);
}
END_TEST

START_TEST(the_range_holds_most_noisy_times)
{
    uint64_t state = 5;
    exectime_store *store = test_memory_store();
    int inside = 0;
    for (int i = 0; i < 1000; i++) {
        product p = draw(&state, i < 500);
        double noise = uniform(&state) + uniform(&state) + uniform(&state) - 1.5;
        double ns = true_ns(p) * exp(noise * 0.6);
        if (i < 500) {
            record(store, p, ns);
        } else {
            exectime_estimate estimate = modelled(store, p);
            inside += (double)estimate.low_ns <= ns && ns <= (double)estimate.high_ns;
        }
    }
    ck_assert_int_ge(inside, 350);
    ck_assert_int_le(inside, 450);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_wild_entry_barely_moves_its_neighbours)
{
    uint64_t state = 6;
    exectime_store *store = store_of_products(200, &state);
    record(store, cube(140), _i ? 0 : 1000 * true_ns(cube(140)));
    assert_near(modelled(store, cube(129)).ns, true_ns(cube(129)), 0.3);
    exectime_store_free(store);
}
END_TEST

START_TEST(times_that_do_not_grow_stay_put)
{
    exectime_store *store = test_memory_store();
    for (int64_t side = 4; side <= 4096; side *= 4)
        record(store, cube(side), _i * 5000);
    assert_near(modelled(store, cube(100)).ns, _i ? 5000 : 1, 0.05);
    assert_near(modelled(store, cube(5000)).ns, _i ? 5000 : 1, 0.2);
    exectime_store_free(store);
}
END_TEST

START_TEST(entries_without_shapes_answer_only_until_one_has_a_shape)
{
    exectime_store *store = test_memory_store();
    exectime_op by_size = test_op("MatMul", 100);
    assert_ok(exectime_store_record(store, "cpu", &by_size, 42));
    ck_assert_int_eq(expect(store, cube(10)).basis, EXECTIME_BASIS_SINGLE);
    record(store, cube(100), 1e6);
    assert_near(modelled(store, cube(101)).ns, 1e6, 0.05);
    ck_assert_int_eq(expect_op(store, &by_size).ns, 42);
    assert_ok(exectime_store_mark_unsupported(store, "cpu", &by_size));
    ck_assert_int_eq(expect(store, cube(101)).basis, EXECTIME_BASIS_UNSUPPORTED);
    assert_ok(exectime_store_forget(store, NULL, "MatMul", NULL));
    ck_assert_int_eq(expect(store, cube(101)).basis, EXECTIME_BASIS_UNKNOWN);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_kernel_with_only_work_sizes_or_only_a_size_is_modelled)
{
    exectime_store *store = test_memory_store();
    int64_t items = 0;
    exectime_tensor global = {"global", &items, 1};
    exectime_op op = test_op("kernel", 0);
    op.inputs = &global;
    op.input_count = _i ? 0 : 1;
    op.variant = "local=64";
    for (items = 1024; items < 1 << 22; items *= 2) {
        op.size = _i ? (uint64_t)items : 0;
        assert_ok(exectime_store_record(store, "cpu", &op, 4000 + items));
    }
    items = 10000000;
    op.size = _i ? (uint64_t)items : 0;
    exectime_estimate estimate = expect_op(store, &op);
    ck_assert_int_eq(estimate.basis, EXECTIME_BASIS_MODELLED);
    assert_near(estimate.ns, 4000.0 + (double)items, 0.05);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_device_op_costs_at_least_its_launch)
{
    exectime_store *store = test_memory_store();
    for (int64_t side = 8; side <= 512; side *= 2) {
        exectime_op *op = describe(cube(side));
        xt_key key = {
            {"cpu", "", op->name, "", false, false}, (uint64_t)(12 * side * side), NULL, 0};
        char *shape;
        assert_ok(xt_shape_format(op, &shape));
        key.shape = shape;
        int64_t ns = 1000 + (int64_t)op->work / 100;
        assert_ok(xt_table_add_sample(&store->table, &key, op->work, &(xt_sample){ns, ns, 20000}));
        free(shape);
        free(op);
    }
    exectime_estimate small = modelled(store, cube(20));
    exectime_estimate large = modelled(store, cube(2000));
    assert_near(small.ns, 1080, 0.1);
    assert_near(small.cost_ns, 20000, 0.01);
    assert_near(large.mean_host_ns, 20000, 0.01);
    ck_assert_int_eq(large.cost_ns, large.ns);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_call_that_blocks_costs_more_as_it_grows)
{
    exectime_store *store = test_memory_store();
    for (int64_t side = 64; side <= 512; side *= 2) {
        exectime_op *op = describe(cube(side));
        char *shape;
        assert_ok(xt_shape_format(op, &shape));
        xt_key key = {
            {"cpu", "", op->name, "", false, false}, (uint64_t)(12 * side * side), shape, 0};
        int64_t ns = 1000 + (int64_t)op->work / 100;
        xt_sample sample = {ns, ns, 20000 + 2 * ns};
        assert_ok(xt_table_add_sample(&store->table, &key, op->work, &sample));
        free(shape);
        free(op);
    }
    assert_near(modelled(store, cube(1000)).cost_ns, 2e7, 0.25);
    exectime_store_free(store);
}
END_TEST

START_TEST(new_samples_count_at_once)
{
    exectime_store *store = test_memory_store();
    record(store, cube(100), 1e6);
    assert_near(modelled(store, cube(101)).ns, 1e6, 0.05);
    record(store, cube(100), 3e6);
    record(store, cube(100), 3e6);
    assert_near(modelled(store, cube(101)).ns, 3e6, 0.05);
    record(store, cube(1000), 4e6);
    assert_near(modelled(store, cube(1001)).ns, 4e6, 0.1);
    exectime_store_free(store);
}
END_TEST

/* One store's tree is rebuilt as it grows; the other is new for each query, so it is scanned. */
START_TEST(answers_depend_on_neither_order_nor_history)
{
    enum { COUNT = 600 };
    static product products[COUNT];
    static double times[COUNT];
    uint64_t state = 7;
    exectime_store *grown = test_memory_store();
    for (size_t i = 0; i < COUNT; i++) {
        /* Every third is so like the others that their distances tie. */
        products[i] = i % 3 ? draw(&state, true) : cube(1000000 + 2 * (int64_t)i);
        times[i] = true_ns(products[i]) * (1 + uniform(&state));
        record(grown, products[i], times[i]);
        modelled(grown, draw(&state, false));
    }
    for (int query = 0; query < 20; query++) {
        exectime_store *reversed = test_memory_store();
        for (size_t i = COUNT; i--;)
            record(reversed, products[i], times[i]);
        product p = query ? draw(&state, false) : cube(1000501);
        exectime_estimate first = modelled(grown, p);
        exectime_estimate second = modelled(reversed, p);
        ck_assert_int_eq(first.ns, second.ns);
        ck_assert_int_eq(first.high_ns, second.high_ns);
        exectime_store_free(reversed);
    }
    exectime_store_free(grown);
}
END_TEST

START_TEST(extreme_entries_give_ordered_answers)
{
    static const int64_t extremes[] = {0, 1, 2, 1000, INT64_C(1) << 40, INT64_MAX - 1024};
    uint64_t state = 8;
    for (int round = 0; round < 300; round++) {
        exectime_store *store = test_memory_store();
        for (int left = 1 + round % 30; left >= 0; left--) {
            int64_t picks[4];
            for (size_t i = 0; i < XT_LENGTH(picks); i++)
                picks[i] = extremes[test_random(&state) % XT_LENGTH(extremes)];
            product p = {picks[0], picks[1], picks[2], left ? NULL : "x=1", NULL, round % 2};
            if (left)
                record(store, p, (double)picks[3]);
            else
                modelled(store, p);
        }
        exectime_store_free(store);
    }
}
END_TEST

/* As a profile tells of a product whose second matrix was prepacked. */
static void record_without_weights(exectime_store *store, product p, bool knows_work)
{
    exectime_op *op = describe(p);
    op->input_count = 1;
    op->work = knows_work ? op->work : (uint64_t)(p.m * (p.k > p.n ? p.k : p.n));
    assert_ok(exectime_store_record(store, "cpu", op, (int64_t)true_ns(p)));
    free(op);
}

START_TEST(entries_that_lack_weights_are_compared_without_them)
{
    uint64_t state = 9;
    exectime_store *store = _i == 2 ? store_of_products(30, &state) : test_memory_store();
    for (int64_t k = 512; k <= 8192; k *= 2)
        for (int64_t n = 512; n <= 8192; n *= 2)
            record_without_weights(store, (product){.m = 2, .k = k, .n = n}, _i != 1);
    product ran = {.m = 2, .k = 4096, .n = 2048, .variant = "com.example transB=1"};
    product unseen = {.m = 2, .k = 3000, .n = 1500};
    assert_near(modelled(store, ran).ns, true_ns(ran), 0.05);
    assert_near(modelled(store, unseen).ns, true_ns(unseen), 0.2);
    exectime_store_free(store);
}
END_TEST

START_TEST(a_query_that_lacks_weights_is_compared_with_them)
{
    exectime_store *store = test_memory_store();
    product p = {.m = 2, .variant = "com.example transB=1"};
    for (p.k = 512; p.k <= 8192; p.k *= 2)
        for (p.n = 512; p.n <= 8192; p.n *= 2)
            record(store, p, true_ns(p));
    p = _i ? (product){.m = 2, .k = 3000, .n = 1500} : (product){.m = 2, .k = 4096, .n = 2048};
    exectime_op *op = describe(p);
    op->input_count = 1;
    assert_near(expect_op(store, op).ns, true_ns(p), _i ? 0.2 : 0.05);
    free(op);
    exectime_store_free(store);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("shape model", &tests);
    tcase_add_test(tests, a_measured_shape_answers_itself_and_no_other_of_its_size);
    tcase_add_test(tests, one_entry_scales_with_a_wide_range);
    tcase_add_loop_test(tests, two_entries_give_their_line, 0, 3);
    tcase_add_test(tests, a_law_is_found_and_followed_far_outside);
    tcase_add_loop_test(tests, without_work_a_power_law_is_learnt, 0, 3);
    tcase_add_loop_test(tests, variants_and_types_keep_their_own_speeds, 0, 3);
    tcase_add_test(tests, an_unseen_variant_borrows_with_a_wider_range);
    tcase_add_test(tests, the_range_holds_most_noisy_times);
    tcase_add_loop_test(tests, a_wild_entry_barely_moves_its_neighbours, 0, 2);
    tcase_add_loop_test(tests, times_that_do_not_grow_stay_put, 0, 2);
    tcase_add_test(tests, entries_without_shapes_answer_only_until_one_has_a_shape);
    tcase_add_loop_test(tests, a_kernel_with_only_work_sizes_or_only_a_size_is_modelled, 0, 2);
    tcase_add_loop_test(tests, entries_that_lack_weights_are_compared_without_them, 0, 3);
    tcase_add_loop_test(tests, a_query_that_lacks_weights_is_compared_with_them, 0, 2);
    tcase_add_test(tests, a_device_op_costs_at_least_its_launch);
    tcase_add_test(tests, a_call_that_blocks_costs_more_as_it_grows);
    tcase_add_test(tests, new_samples_count_at_once);
    tcase_add_test(tests, answers_depend_on_neither_order_nor_history);
    tcase_add_test(tests, extreme_entries_give_ordered_answers);
    return suite;
}
