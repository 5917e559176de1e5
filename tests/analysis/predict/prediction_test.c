#include "libprofiler/model/graph.h"
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/plan.h>
#include <exectime/predict.h>
#include <exectime/samples.h>

#include <stdio.h>

#define US INT64_C(1000)

static exectime_store *store;
static exectime_graph *graph;
static exectime_prediction *prediction;

static void set_up(void)
{
    store = test_memory_store();
    assert_ok(exectime_graph_new(&graph));
    prediction = NULL;
}

static void tear_down(void)
{
    exectime_prediction_free(prediction);
    exectime_graph_free(graph);
    exectime_store_free(store);
}

static void add_entry(const char *backend, const char *name, uint64_t size, xt_sample sample)
{
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(&sample, 0, &room);
    xt_key key = {{backend, "", name, "", false, false}, size, "", 0};
    assert_ok(xt_store_add_stats(store, &key, 0, &stats));
}

static xt_sample on_host(int64_t ns)
{
    return (xt_sample){ns, ns, ns};
}

static void add_nodes(int count, const char *name, uint64_t size, const char *unshaped)
{
    for (int i = 0; i < count; i++) {
        char label[64];
        snprintf(label, sizeof label, "/encoder/layer.%d/%s", i, name);
        exectime_op op = test_op(name, size);
        op.label = label;
        exectime_node node = {.struct_size = sizeof node, .op = &op, .unshaped = unshaped};
        assert_ok(exectime_graph_add_node(graph, &node, NULL));
    }
}

/* One run of `calls` ops. */
static void add_workload(const char *backend, int calls, xt_sample each, int64_t latency_ns)
{
    char devices[32];
    snprintf(devices, sizeof devices, "%s@", backend);
    xt_workload_key key = {"model", devices, 0};
    xt_layer_key layer = {"", "Add", backend, ""};
    for (int i = 0; i < calls; i++)
        assert_ok(xt_workloads_add_sample(&store->table.workloads, &key, &layer, &each, 0, 0));
    assert_ok(xt_workloads_add_run(&store->table.workloads, &key, latency_ns, true));
}

static exectime_prediction_summary predict(exectime_prediction_options options)
{
    options.struct_size = sizeof options;
    exectime_prediction_free(prediction);
    assert_ok(exectime_prediction_new(store, graph, &options, &prediction));
    exectime_prediction_summary summary = *exectime_prediction_get_summary(prediction);
    ck_assert(summary.low_ns <= summary.ns && summary.ns <= summary.high_ns);
    return summary;
}

#define DEFAULTS ((exectime_prediction_options){0})
#define assert_near(ns, expected, share)                                                           \
    ck_assert_double_eq_tol((double)(ns) / (double)(expected), 1, share)

START_TEST(each_node_is_measured_modelled_guessed_or_left_out)
{
    add_entry("cpu", "Add", 1000, on_host(10 * US));
    add_entry("cpu", "Add", 3000, on_host(30 * US));
    exectime_op unsupported = test_op("Sort", 1);
    assert_ok(exectime_store_mark_unsupported(store, "cpu", &unsupported));
    add_nodes(4, "Add", 1000, NULL);
    add_nodes(4, "Add", 2000, NULL);
    add_nodes(1, "Tanh", 1000, NULL);
    add_nodes(2, "Add", 0, "found");
    add_nodes(3, "Sort", 10, NULL);

    exectime_prediction_summary summary = predict(DEFAULTS);
    ck_assert_int_eq(summary.measured_ns, 40 * US);
    ck_assert_int_eq(summary.modelled_ns, 80 * US);
    assert_near(summary.guessed_ns, 10 * US, 0.2);
    ck_assert_int_eq(summary.ops_ns, 120 * US + summary.guessed_ns);
    ck_assert_int_eq(summary.ns, summary.ops_ns);
    ck_assert(summary.unshaped_nodes == 2 && summary.unsupported_nodes == 3);
    ck_assert_str_eq(exectime_prediction_node(prediction, 9)->unshaped, "found");
    ck_assert_ptr_null(exectime_prediction_node(prediction, 14));
    ck_assert_str_eq(exectime_prediction_op(prediction, 0)->name, "Add");
    ck_assert_int_eq(exectime_prediction_op(prediction, 0)->ns, 120 * US);
    ck_assert_str_eq(exectime_prediction_block(prediction, 0)->name, "/encoder/layer.0");
    ck_assert_int_eq(exectime_prediction_block(prediction, 3)->ns, 30 * US);

    summary = predict((exectime_prediction_options){.no_guesses = true, .depth = 1});
    ck_assert(summary.ops_ns == 120 * US && summary.unknown_nodes == 1);
    ck_assert_str_eq(exectime_prediction_block(prediction, 0)->name, "/encoder");
    ck_assert_ptr_null(exectime_prediction_block(prediction, 1));
}
END_TEST

START_TEST(errors_of_one_kind_of_op_do_not_cancel)
{
    add_entry("cpu", "Add", 1000, on_host(1000 * US));
    add_nodes(1, "Add", 3000, NULL);
    exectime_prediction_summary one = predict(DEFAULTS);
    add_nodes(99, "Add", 3000, NULL);
    exectime_prediction_summary many = predict(DEFAULTS);
    ck_assert_int_gt(one.high_ns, one.ns * 3 / 2);
    assert_near(many.high_ns, 100 * one.high_ns, 0.01);
}
END_TEST

/* The gap is negative where a profiler inflates the ops. */
START_TEST(what_a_run_takes_beyond_its_ops_goes_with_their_number)
{
    int64_t gap_ns = _i ? -2 * US : 5 * US;
    add_entry("cpu", "Add", 1000, on_host(10 * US));
    add_entry("cpu", "Add", 4000, on_host(40 * US));
    add_workload("cpu", 50, on_host(10 * US), 50 * (10 * US + gap_ns));
    add_nodes(100, "Add", 4000, NULL);
    exectime_prediction_summary summary = predict(DEFAULTS);
    ck_assert_int_eq(summary.ops_ns, 4000 * US);
    ck_assert_uint_eq(summary.workloads, 1);
    assert_near(summary.ns, 100 * (40 * US + gap_ns), 0.015);
}
END_TEST

START_TEST(a_run_on_a_device_takes_as_long_as_launching_or_running)
{
    xt_sample tiny = {2 * US, 2 * US, 10 * US};
    add_entry("gpu", "Add", 1000, tiny);
    add_entry("gpu", "Add", 9000, (xt_sample){90 * US, 90 * US, 10 * US});
    add_nodes(100, "Add", 1000, NULL);
    ck_assert_int_eq(predict(DEFAULTS).ns, 1000 * US);
    add_workload("gpu", 50, tiny, 50 * (25 * US));
    assert_near(predict(DEFAULTS).ns, 2500 * US, 0.01);
    ck_assert_int_eq(predict(DEFAULTS).ops_ns, 200 * US);
    add_nodes(100, "Add", 9000, NULL);
    ck_assert_int_eq(predict(DEFAULTS).ns, 9200 * US);
}
END_TEST

START_TEST(ops_that_only_queue_their_work_are_stretched_to_the_latency)
{
    add_entry("gpu", "Add", 1000, on_host(10 * US));
    add_workload("gpu", 50, on_host(10 * US), 50 * (400 * US));
    add_nodes(100, "Add", 1000, NULL);
    assert_near(predict(DEFAULTS).ns, 40000 * US, 0.01);
}
END_TEST

START_TEST(nested_ops_count_once)
{
    add_entry("cpu", "Loop", 1000, (xt_sample){100 * US, 20 * US, 100 * US});
    add_entry("cpu", "Add", 1000, on_host(10 * US));
    add_nodes(1, "Loop", 1000, NULL);
    ck_assert_int_eq(predict(DEFAULTS).ops_ns, 100 * US);
    add_nodes(8, "Add", 1000, NULL);
    xt_graph_set_nested(graph);
    ck_assert_int_eq(predict(DEFAULTS).ops_ns, 100 * US);
}
END_TEST

START_TEST(the_backend_is_the_one_that_knows_the_ops)
{
    exectime_prediction_options options = {.struct_size = sizeof options};
    add_nodes(1, "Add", 1000, NULL);
    assert_fails(exectime_prediction_new(store, graph, NULL, &prediction), EXECTIME_ERROR_ARGUMENT,
                 "no backends");
    add_entry("cpu", "Sub", 1000, on_host(US));
    add_entry("npu", "Add", 1000, on_host(US));
    ck_assert_str_eq(predict(options).backend, "npu");
    exectime_prediction_free(prediction);
    add_entry("cpu", "Add", 1000, on_host(US));
    assert_fails(exectime_prediction_new(store, graph, NULL, &prediction), EXECTIME_ERROR_AMBIGUOUS,
                 "\"cpu\", \"npu\"");
    options.backend = "dsp";
    assert_fails(exectime_prediction_new(store, graph, &options, &prediction),
                 EXECTIME_ERROR_ARGUMENT, "no op was measured on dsp");
}
END_TEST

START_TEST(no_nodes_and_huge_ones_give_ordered_answers)
{
    add_entry("cpu", "Add", 1000, on_host(INT64_MAX));
    ck_assert_int_eq(predict(DEFAULTS).ns, 0);
    add_nodes(3, "Add", INT64_MAX, NULL);
    ck_assert_int_eq(predict(DEFAULTS).ns, INT64_MAX);
}
END_TEST

/* At one of two sizes. */
static exectime_op shaped_add(size_t size, const char *label)
{
    static const int64_t dims[] = {250000, 500000};
    static const exectime_tensor inputs[] = {{"float", &dims[0], 1}, {"float", &dims[1], 1}};
    return EXECTIME_STRUCT(exectime_op, .name = "Add", .inputs = &inputs[size], .input_count = 1,
                           .label = label);
}

/* Twenty runs of four layers of 1 ms. Most wait for a core, and most meet a slow machine. */
static void add_disturbed_runs(void)
{
    static const char *const labels[] = {"/encoder/layer.0/Add", "/encoder/layer.1/Add",
                                         "/encoder/layer.2/Add", "/encoder/layer.3/Add"};
    for (int run = 0; run < 20; run++) {
        int64_t ns = run % 3 ? 1400 * US : 1000 * US, wait_ns = run % 5 < 3 ? 8000 * US : 0;
        exectime_op ops[4];
        exectime_sample samples[4];
        for (size_t i = 0; i < 4; i++) {
            ops[i] = shaped_add(0, labels[i]);
            samples[i] = (exectime_sample){.backend = "cpu", .op = &ops[i], .ns = ns + wait_ns};
        }
        exectime_run_time time = {4 * (ns + wait_ns), 4 * wait_ns, ns / 5, true, false};
        assert_ok(exectime_store_add_runs(
            store,
            &EXECTIME_STRUCT(exectime_runs, .workload = "model", .timed_runs = 1,
                             .backends = &(const char *){"cpu"}, .backend_count = 1, .times = &time,
                             .time_count = 1, .samples = samples, .sample_count = 4)));
    }
}

static exectime_prediction_summary predict_adds(size_t size)
{
    exectime_graph_free(graph);
    assert_ok(exectime_graph_new(&graph));
    exectime_op op = shaped_add(size, NULL);
    for (int i = 0; i < 4; i++)
        assert_ok(exectime_graph_add_node(graph, &EXECTIME_STRUCT(exectime_node, .op = &op), NULL));
    return predict(DEFAULTS);
}

static int64_t planned_ns(void)
{
    exectime_plan *plan;
    assert_ok(exectime_plan_new(store, graph, NULL, &plan));
    int64_t ns = exectime_plan_get_summary(plan)->makespan_ns;
    exectime_plan_free(plan);
    return ns;
}

START_TEST(a_prediction_is_of_the_undisturbed_machine_and_a_plan_agrees)
{
    add_disturbed_runs();
    exectime_prediction_summary seen = predict_adds(0);
    ck_assert(seen.undisturbed);
    assert_near(seen.ns, 4000 * US, 0.03);
    assert_near(planned_ns(), seen.ns, 1e-5);
    exectime_prediction_summary larger = predict_adds(1);
    assert_near(larger.ns, 2 * seen.ns, 0.3);
    assert_near(planned_ns(), larger.ns, 1e-5);
    ck_assert_double_le((double)seen.high_ns / (double)seen.low_ns,
                        (double)larger.high_ns / (double)larger.low_ns);
}
END_TEST

START_TEST(nodes_without_shapes_are_left_out_unless_they_were_seen)
{
    add_disturbed_runs();
    add_nodes(4, "Add", 0, "found");
    ck_assert_double_eq(predict(DEFAULTS).left_out, 1);
    exectime_prediction_summary seen =
        predict((exectime_prediction_options){.seen_workload = "model"});
    ck_assert(seen.left_out == 0 && !seen.unshaped_nodes);
    assert_near(seen.ns, 4000 * US, 0.05);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("prediction", &tests);
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_node_is_measured_modelled_guessed_or_left_out);
    tcase_add_test(tests, errors_of_one_kind_of_op_do_not_cancel);
    tcase_add_loop_test(tests, what_a_run_takes_beyond_its_ops_goes_with_their_number, 0, 2);
    tcase_add_test(tests, a_run_on_a_device_takes_as_long_as_launching_or_running);
    tcase_add_test(tests, ops_that_only_queue_their_work_are_stretched_to_the_latency);
    tcase_add_test(tests, nested_ops_count_once);
    tcase_add_test(tests, the_backend_is_the_one_that_knows_the_ops);
    tcase_add_test(tests, no_nodes_and_huge_ones_give_ordered_answers);
    tcase_add_test(tests, a_prediction_is_of_the_undisturbed_machine_and_a_plan_agrees);
    tcase_add_test(tests, nodes_without_shapes_are_left_out_unless_they_were_seen);
    return suite;
}
