/* What only the C interface offers: a profile's typical run, and leaving latencies out. */
#include "store/store.h"
#include "tests/support/support.h"

#include <exectime/import.h>

#define NODE(name, op, ts)                                                                         \
    "{\"cat\":\"Node\",\"name\":\"" name "_kernel_time\",\"ts\":" #ts ",\"dur\":2,\"args\":{"      \
    "\"op_name\":\"" op "\",\"provider\":\"CPUExecutionProvider\",\"output_size\":\"32\","         \
    "\"input_type_shape\":[{\"float\":[8]}],\"output_type_shape\":[{\"float\":[8]}]}},"
#define RUN(ts) "{\"cat\":\"Session\",\"name\":\"model_run\",\"ts\":" #ts ",\"dur\":50},"

/* The first run has a node more, and the last one fewer. */
static const char *const profile = "[" NODE("once", "Cast", 1) NODE("a", "Relu", 5)
    NODE("b", "Tanh", 9) RUN(0) NODE("a", "Relu", 105) NODE("b", "Tanh", 109) RUN(100)
        NODE("a", "Relu", 205) NODE("b", "Tanh", 209) RUN(200) NODE("a", "Relu", 305)
            NODE("b", "Tanh", 309) RUN(300) NODE("a", "Relu", 405) RUN(400) "]";

#define EVENT(category, name, ts, dur, id)                                                         \
    "{\"ph\":\"X\",\"cat\":\"" category "\",\"name\":\"" name "\",\"ts\":" #ts ",\"dur\":" #dur    \
    ",\"args\":{\"External id\":" #id "}},"

static const char *const trace = "[" EVENT("cpu_op", "aten::linear", 1, 9, 1)
    EVENT("cpu_op", "aten::t", 2, 1, 2) EVENT("cpu_op", "aten::addmm", 4, 3, 3)
        EVENT("kernel", "gemm", 6, 5, 3) EVENT("gpu_memcpy", "Memcpy HtoD", 5, 1, 1) "]";

static void assert_ops(const char *text, const char *backend, const char *const *names,
                       exectime_graph **graph)
{
    exectime_read_profile_options options = {.struct_size = sizeof options, .for_backend = backend};
    assert_ok(exectime_graph_read_profile(test_write_file("profile", text), &options, graph));
    size_t count = 0;
    for (; names[count]; count++)
        ck_assert_str_eq(exectime_graph_node(*graph, count)->op->name, names[count]);
    ck_assert_uint_eq(exectime_graph_node_count(*graph), count);
}

START_TEST(a_typical_run_has_the_usual_ops)
{
    exectime_graph *graph;
    assert_ops(profile, NULL, (const char *[]){"Relu", "Tanh", NULL}, &graph);
    const exectime_op *op = exectime_graph_node(graph, 1)->op;
    ck_assert_str_eq(op->label, "b");
    ck_assert_int_eq(op->inputs[0].dims[0], 8);
    ck_assert_uint_eq(op->work, 8);
    exectime_graph_free(graph);
}
END_TEST

START_TEST(a_gpus_run_has_the_ops_that_launched_kernels)
{
    exectime_graph *graph;
    assert_ops(trace, "cuda", (const char *[]){"aten::addmm", NULL}, &graph);
    exectime_graph_free(graph);
    assert_ops(trace, "cpu@Xeon", (const char *[]){"aten::t", NULL}, &graph);
    exectime_graph_free(graph);
}
END_TEST

START_TEST(other_files_have_no_run)
{
    const char *texts[] = {"\x08\x07", "{\"cpu\":{}}", "{not JSON", ""};
    exectime_graph *graph;
    assert_fails(exectime_graph_read_profile(test_write_file("other", texts[_i]), NULL, &graph),
                 EXECTIME_ERROR_UNSUPPORTED, "neither a profile");
    ck_assert_ptr_null(graph);
}
END_TEST

START_TEST(latencies_can_come_from_elsewhere)
{
    exectime_store *store = test_memory_store();
    const char *path = test_write_file("profile", profile);
    exectime_import_options options = {sizeof options, .backend = "cpu", .workload = "net",
                                       .without_latency = true};
    assert_ok(exectime_store_import(store, &path, 1, &options));
    assert_ok(exectime_store_record_run(store, "net", (const char *[]){"cpu"}, 1, 7));
    const xt_workload *workload = store->table.workloads;
    ck_assert_ptr_null(workload->hh.next);
    ck_assert_uint_eq(workload->timed_runs, 4);
    ck_assert_int_eq(workload->latency.total_ns, 7);
    exectime_store_free(store);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases;
    Suite *suite = test_suite_new("import", &cases);
    tcase_add_test(cases, a_typical_run_has_the_usual_ops);
    tcase_add_test(cases, a_gpus_run_has_the_ops_that_launched_kernels);
    tcase_add_loop_test(cases, other_files_have_no_run, 0, 4);
    tcase_add_test(cases, latencies_can_come_from_elsewhere);
    return suite;
}
