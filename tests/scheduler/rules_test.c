/* The rules of planning, on graphs made for each. */
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/plan.h>

#include <stdio.h>

#define NUMBERS(...) (size_t[]){__VA_ARGS__}, sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t)

static exectime_store *store;
static exectime_graph *graph;
static exectime_plan *plan;
static exectime_plan_options options;

static void set_up(void)
{
    store = test_memory_store();
    assert_ok(exectime_graph_new(&graph));
    plan = NULL;
    options = (exectime_plan_options){.struct_size = sizeof options};
}

static void tear_down(void)
{
    exectime_plan_free(plan);
    exectime_graph_free(graph);
    exectime_store_free(store);
}

static size_t add_value(exectime_value value)
{
    size_t number = 0;
    value.struct_size = sizeof value;
    exectime_status *status = exectime_graph_add_value(graph, &value, &number);
    if (status)
        assert_ok(status);
    return number;
}

static void add_values(size_t count)
{
    while (count--)
        add_value((exectime_value){.size = 400});
}

static void add_node(const char *name, const size_t *reads, size_t read_count, size_t write)
{
    exectime_op op = test_op(name, 8);
    exectime_node node = {sizeof node, &op, reads, read_count, &write, 1, NULL};
    exectime_status *status = exectime_graph_add_node(graph, &node, NULL);
    if (status)
        assert_ok(status);
}

static void record(const char *backend, const char *name, int64_t ns)
{
    exectime_op op = test_op(name, 8);
    assert_ok(ns < 0 ? exectime_store_mark_unsupported(store, backend, &op)
                     : exectime_store_record(store, backend, &op, ns));
}

static void record_moves(int64_t ns)
{
    assert_ok(exectime_store_record_transfer(store, "a", "b", 800, false, ns));
    assert_ok(exectime_store_record_transfer(store, "b", "a", 800, false, ns));
}

static exectime_status *try_plan(void)
{
    exectime_plan_free(plan);
    return exectime_plan_new(store, graph, &options, &plan);
}

static int64_t makespan(void)
{
    assert_ok(try_plan());
    return exectime_plan_get_summary(plan)->makespan_ns;
}

static const char *backend_of(size_t node)
{
    return exectime_plan_backend(plan, exectime_plan_node_step(plan, node)->backend);
}

/* Loop tests run once with each executor. */
#define EACH_EXECUTOR options.executor = (exectime_executor)_i

START_TEST(an_empty_graph_takes_no_time)
{
    EACH_EXECUTOR;
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "no backends");
    ck_assert_ptr_null(plan);
    record("a", "X", 1);
    record("b", "X", 1);
    ck_assert_int_eq(makespan(), 0);
    ck_assert_ptr_null(exectime_plan_step(plan, 0));
    ck_assert_ptr_null(exectime_plan_node_step(plan, 0));
}
END_TEST

START_TEST(nodes_may_come_in_any_order)
{
    EACH_EXECUTOR;
    add_values(3);
    add_node("X", NUMBERS(1, 1), 2);
    add_node("X", NUMBERS(0), 1);
    record("a", "X", 7);
    ck_assert_int_eq(makespan(), 14);
    ck_assert_uint_eq(exectime_plan_step(plan, 0)->node, 1);
    ck_assert_int_eq(exectime_plan_node_step(plan, 0)->start_ns, 7);
}
END_TEST

START_TEST(a_cycle_is_named_by_a_node_on_it)
{
    add_values(4);
    add_node("After", NUMBERS(2), 3);
    add_node("Round", NUMBERS(0, 2), 1);
    add_node("Round", NUMBERS(1), 2);
    record("a", "Round", 1);
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "(op Round): it needs its own result");
}
END_TEST

START_TEST(unknown_and_unsupported_differ)
{
    EACH_EXECUTOR;
    add_values(3);
    add_node("Slow", NUMBERS(0), 1);
    add_node("New", NUMBERS(0), 2);
    record("b", "Slow", 1000000);
    record("a", "New", -1);
    ck_assert_int_eq(makespan(), 1000000);
    ck_assert_str_eq(backend_of(0), "b");
    ck_assert_str_eq(backend_of(1), "b");
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unknown_ops, 1);
    record("b", "New", -1);
    assert_fails(try_plan(), EXECTIME_ERROR_UNSUPPORTED, "node 1 (op New): it is unsupported");
}
END_TEST

START_TEST(weights_and_constants_cost_nothing)
{
    EACH_EXECUTOR;
    size_t weight = add_value((exectime_value){.size = 1000000, .weight = true});
    size_t constant = add_value((exectime_value){.size = 1000000, .weight = true});
    add_node("X", NUMBERS(weight, constant), add_value((exectime_value){.size = 4}));
    add_node("Constant", NULL, 0, constant);
    record("b", "X", 5);
    record("a", "Constant", -1);
    record("b", "Constant", -1);
    options.host = "a";
    ck_assert_int_eq(makespan(), 5);
    ck_assert_uint_eq(exectime_plan_step_count(plan), 2);
    ck_assert_int_eq(exectime_plan_step(plan, 0)->kind, EXECTIME_STEP_CONSTANT);
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unknown_ops, 0);
}
END_TEST

START_TEST(a_host_need_not_run_ops)
{
    EACH_EXECUTOR;
    add_values(1);
    add_node("X", NUMBERS(0), add_value((exectime_value){.size = 4000, .output = true}));
    record("a", "X", 1);
    record("b", "X", 500);
    assert_ok(exectime_store_record_transfer(store, "a", "b", 800, false, 30));
    options.backends = (const char *[]){"b"};
    options.backend_count = 1;
    ck_assert_int_eq(makespan(), 500);
    options.host = "a";
    ck_assert_int_eq(makespan(), 30 + 500 + 10000 + 4000 / 4);
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->default_transfers, 1);
    ck_assert_str_eq(exectime_plan_backend(plan, 1), "a");
}
END_TEST

START_TEST(devices_never_mix)
{
    add_values(2);
    add_node("X", NUMBERS(0), 1);
    record("cpu@one", "X", 1);
    record("cpu@two", "X", 2);
    assert_fails(try_plan(), EXECTIME_ERROR_AMBIGUOUS, "cpu@one");
    assert_ok(exectime_store_register_device(store, "cpu", "two"));
    options.host = "cpu@two";
    ck_assert_int_eq(makespan(), 2);
    ck_assert(exectime_plan_backend(plan, 0) && !exectime_plan_backend(plan, 1));
    options.backends = (const char *[]){"cpu", "cpu@two"};
    options.backend_count = 2;
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "listed twice");
}
END_TEST

START_TEST(sums_saturate)
{
    EACH_EXECUTOR;
    add_values(31);
    for (size_t i = 0; i < 30; i++)
        add_node("X", NUMBERS(i / 2), i + 1);
    record("a", "X", INT64_MAX);
    record("b", "X", INT64_MAX - 1);
    record_moves(INT64_MAX);
    ck_assert_int_eq(makespan(), INT64_MAX);
    record("c", "X", 2);
    ck_assert_int_eq(makespan(), 60);
}
END_TEST

/* No one reader gains enough to pay for the move, and all together do. */
START_TEST(many_readers_share_one_move)
{
    add_values(42);
    add_node("First", NUMBERS(0), 1);
    for (size_t i = 2; i < 42; i++)
        add_node(i % 2 ? "Odd" : "Even", NUMBERS(1), i);
    record("a", "First", 1);
    record("a", "Odd", 10);
    record("b", "Odd", 2);
    record("a", "Even", 2);
    record("b", "Even", 10);
    record_moves(100);
    ck_assert_int_eq(makespan(), 1 + 100 + 40 * 2);
    ck_assert_uint_eq(exectime_plan_step_count(plan), 42);
}
END_TEST

START_TEST(launching_counts_where_it_is_slower)
{
    add_values(2);
    add_node("X", NUMBERS(0), 1);
    xt_key key = {{"b", "", "X", "", false, false}, 8, "", 0};
    xt_sample sample = {.ns = 10, .self_ns = 10, .host_ns = 90};
    assert_ok(xt_table_add_sample(&store->table, &key, 0, &sample));
    ck_assert_int_eq(makespan(), 90);
    record("a", "X", 50);
    ck_assert_int_eq(makespan(), 50);
}
END_TEST

START_TEST(an_unsupported_transfer_is_avoided)
{
    EACH_EXECUTOR;
    add_values(3);
    add_node("First", NUMBERS(0), 1);
    add_node("X", NUMBERS(1), 2);
    record("a", "First", 1);
    record("a", "X", 1000000);
    record("b", "X", 1);
    xt_series_key move = {"a", "", "b", "", true, false};
    assert_ok(xt_table_mark_unsupported(&store->table, &move));
    ck_assert_int_eq(makespan(), 1000001);
    record("a", "X", -1);
    ck_assert_int_eq(makespan(), 2 + 10100);
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->default_transfers, 1);
}
END_TEST

/* No plan beats each node on its fastest backend, shared evenly. */
START_TEST(a_wide_graph_is_balanced)
{
    static const char *const backends[] = {"a", "b", "c", "d"};
    options.executor = EXECTIME_EXECUTOR_PARALLEL;
    add_values(201);
    uint64_t random = 1;
    int64_t work = 0;
    for (size_t i = 0; i < 200; i++) {
        char name[16];
        snprintf(name, sizeof name, "T%zu", i);
        add_node(name, NUMBERS(0), i + 1);
        int64_t least = INT64_MAX;
        for (size_t backend = 0; backend < 4; backend++) {
            int64_t ns = 30000 + (int64_t)(test_random(&random) % 140000);
            record(backends[backend], name, ns);
            least = ns < least ? ns : least;
        }
        work += least;
    }
    ck_assert_int_le(makespan(), work / 4 * 103 / 100);
}
END_TEST

/* A chain in which every node also reads one value, then as many nodes side by side. */
START_TEST(huge_graphs_are_planned)
{
    EACH_EXECUTOR;
    enum { HALF = 50000 };
    add_values(2 * HALF + 1);
    for (size_t i = 0; i < 2 * HALF; i++)
        add_node(i % 2 ? "Odd" : "Even", NUMBERS(i < HALF ? i : HALF, 1 % (i + 1)), i + 1);
    record("a", "Odd", 10);
    record("b", "Odd", 2);
    record("a", "Even", 2);
    record("b", "Even", 10);
    record_moves(1);
    ck_assert_int_le(makespan(), HALF * 3 + (_i ? HALF : 2 * HALF) + 2);
}
END_TEST

/* A chain of nodes that take 10 ns on "a" and 1 on "b", and moves that take 1. Value 0 is the
 * input, values 1 to `count` are the results, and node i reads weight count + 1 + weights[i]. */
static void add_weighted_chain(const size_t *weights, size_t count)
{
    add_values(count + 1);
    for (size_t i = 0; i < count; i++)
        add_value((exectime_value){.weight = true, .size = 100});
    for (size_t i = 0; i < count; i++)
        add_node("Op", NUMBERS(i, count + 1 + weights[i], count + 1 + weights[i]), i + 1);
    record("a", "Op", 10);
    record("b", "Op", 1);
    record_moves(1);
}

#define CAPACITIES(...)                                                                            \
    options.capacities = (exectime_capacity[]){__VA_ARGS__},                                       \
    options.capacity_count =                                                                       \
        sizeof((exectime_capacity[]){__VA_ARGS__}) / sizeof(exectime_capacity)

START_TEST(a_shared_weight_counts_once_on_each_backend)
{
    EACH_EXECUTOR;
    add_weighted_chain(NUMBERS(0, 1, 1, 1, 2));
    ck_assert_int_eq(makespan(), 5);
    ck_assert_uint_eq(exectime_plan_bytes_used(plan, 1), 300);
    CAPACITIES({"b", 199});
    ck_assert_int_eq(makespan(), 25);
    ck_assert_uint_eq(exectime_plan_bytes_used(plan, 0), 200);
    ck_assert_uint_eq(exectime_plan_bytes_used(plan, 1), 100);
    ck_assert_uint_eq(exectime_plan_bytes_used(plan, SIZE_MAX), 0);
}
END_TEST

START_TEST(groups_stay_together_with_their_state)
{
    EACH_EXECUTOR;
    add_weighted_chain(NUMBERS(0, 1, 2, 3));
    exectime_node_group groups[] = {{NUMBERS(3, 0), 50, NULL}, {NUMBERS(1), 0, "a"}};
    options.groups = groups;
    options.group_count = 2;
    CAPACITIES({"b", 250});
    ck_assert_int_eq(makespan(), 24);
    ck_assert_uint_eq(exectime_plan_bytes_used(plan, 1), 250);
    groups[0].state_bytes++;
    ck_assert_int_eq(makespan(), 33);
    ck_assert_str_eq(backend_of(2), "b");
    ck_assert_uint_eq(exectime_plan_bytes_used(plan, 0), 351);
}
END_TEST

START_TEST(a_graph_that_does_not_fit_says_what_it_needs)
{
    add_weighted_chain(NUMBERS(0, 1, 2));
    CAPACITIES({"a", 0}, {"b", 299});
    assert_fails(try_plan(), EXECTIME_ERROR_LIMIT,
                 "at least 300 bytes (300 B) on b, which has 299");
    CAPACITIES({"a", 150}, {"b", 150});
    assert_fails(try_plan(), EXECTIME_ERROR_LIMIT, "at least 200 bytes");
    CAPACITIES({"a", 99}, {"b", 199});
    assert_fails(try_plan(), EXECTIME_ERROR_LIMIT,
                 "at least 2 more bytes (2 B), for example 100 bytes (100 B) on a, which has 99");
    add_node("Other", NUMBERS(3, 4), add_value((exectime_value){.size = 400}));
    record("b", "Other", 1);
    CAPACITIES({"b", 99});
    assert_fails(try_plan(), EXECTIME_ERROR_LIMIT, "100 bytes (100 B) on b, which has 99. Some of");
    CAPACITIES({"b", 100});
    assert_ok(try_plan());
}
END_TEST

START_TEST(bad_limits_are_refused)
{
    add_weighted_chain(NUMBERS(0, 1));
    CAPACITIES({"c", 1});
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "c is not one of the plan's backends (a, b)");
    CAPACITIES({"a", 1}, {"a@", 2});
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "two capacities");
    options.capacity_count = 0;
    exectime_node_group groups[] = {
        {NUMBERS(0, 1), 0, "a"}, {NUMBERS(1), 0, "b"}, {NUMBERS(2), 0, NULL}};
    options.groups = groups;
    options.group_count = 3;
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "group 2: there is no node 2");
    options.group_count = 2;
    assert_fails(try_plan(), EXECTIME_ERROR_ARGUMENT, "different backends");
    options.group_count = 1;
    record("a", "Op", -1);
    assert_fails(try_plan(), EXECTIME_ERROR_UNSUPPORTED, "cannot run on a");
}
END_TEST

/* No price on bytes tells equal layers apart, and moves make it dear to scatter them. */
START_TEST(equal_layers_fill_a_backend_in_one_stretch)
{
    size_t weights[200];
    for (size_t i = 0; i < 200; i++)
        weights[i] = i;
    add_weighted_chain(weights, 200);
    CAPACITIES({"b", 7350});
    ck_assert_int_eq(makespan(), 73 + 1 + 127 * 10);
}
END_TEST

START_TEST(profiling_measures_what_fits)
{
    add_weighted_chain(NUMBERS(0, 1));
    add_node("New", NUMBERS(2, 3, 4), add_value((exectime_value){.size = 400}));
    record("a", "New", 1);
    options.profiling = true;
    CAPACITIES({"b", 200});
    assert_ok(try_plan());
    ck_assert_str_eq(backend_of(2), "b");
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unmeasured_ops, 1);
    CAPACITIES({"b", 199});
    assert_ok(try_plan());
    ck_assert_str_eq(backend_of(2), "a");
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unmeasured_ops, 0);
}
END_TEST

START_TEST(a_node_without_shapes_is_unknown)
{
    add_weighted_chain(NUMBERS(0));
    exectime_op op = test_op("Op", 8);
    assert_ok(exectime_graph_add_node(
        graph, &(exectime_node){sizeof(exectime_node), .op = &op, .unshaped = "t"}, NULL));
    ck_assert_int_eq(makespan(), 1);
    ck_assert_uint_eq(exectime_plan_get_summary(plan)->unknown_ops, 1);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("plan rules", &tests);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, an_empty_graph_takes_no_time, 0, 2);
    tcase_add_loop_test(tests, nodes_may_come_in_any_order, 0, 2);
    tcase_add_test(tests, a_cycle_is_named_by_a_node_on_it);
    tcase_add_loop_test(tests, unknown_and_unsupported_differ, 0, 2);
    tcase_add_loop_test(tests, weights_and_constants_cost_nothing, 0, 2);
    tcase_add_loop_test(tests, a_host_need_not_run_ops, 0, 2);
    tcase_add_test(tests, devices_never_mix);
    tcase_add_loop_test(tests, sums_saturate, 0, 2);
    tcase_add_test(tests, many_readers_share_one_move);
    tcase_add_test(tests, launching_counts_where_it_is_slower);
    tcase_add_loop_test(tests, an_unsupported_transfer_is_avoided, 0, 2);
    tcase_add_test(tests, a_wide_graph_is_balanced);
    tcase_add_loop_test(tests, huge_graphs_are_planned, 0, 2);
    tcase_add_loop_test(tests, a_shared_weight_counts_once_on_each_backend, 0, 2);
    tcase_add_loop_test(tests, groups_stay_together_with_their_state, 0, 2);
    tcase_add_test(tests, a_graph_that_does_not_fit_says_what_it_needs);
    tcase_add_test(tests, bad_limits_are_refused);
    tcase_add_test(tests, equal_layers_fill_a_backend_in_one_stretch);
    tcase_add_test(tests, profiling_measures_what_fits);
    tcase_add_test(tests, a_node_without_shapes_is_unknown);
    return suite;
}
