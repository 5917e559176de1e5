/* Ops, shapes, graphs, names, and structs from other releases. */
#include "libprofiler/base/sized.h"
#include "libprofiler/model/names.h"
#include "libprofiler/model/shape.h"
#include "tests/support/support.h"

#include <exectime/graph.h>

#include <stdlib.h>

START_TEST(size_quantization_and_shape_follow_from_tensors)
{
    const exectime_tensor inputs[] = {
        {"int8", (int64_t[]){1, 10}, 2}, {NULL, NULL, 0}, {"int4", (int64_t[]){3}, 1}};
    exectime_op given = test_op("Conv", 0);
    given.inputs = inputs;
    given.input_count = 3;
    given.outputs = &(exectime_tensor){"float", NULL, 0};
    given.output_count = 1;
    given.variant = "fused [relu], a->b";
    exectime_op op;
    assert_ok(xt_op_read(&given, &op));
    ck_assert(op.size == 10 + 2 + 4 && op.quantized);

    char *shape, *again;
    exectime_op *parsed;
    assert_ok(xt_shape_format(&op, &shape));
    ck_assert_str_eq(shape, "int8[1,10],int4[3]->float[] fused [relu], a->b");
    assert_ok(xt_shape_parse(shape, &parsed));
    exectime_op *copy = xt_op_copy(parsed);
    free(parsed);
    assert_ok(xt_shape_format(copy, &again));
    ck_assert_str_eq(again, shape);
    free(again);
    free(copy);
    free(shape);
}
END_TEST

static const char *const malformed_shapes[] = {
    "float[1]",      "float[1,]->", "float[-1]->", "float[01]->",
    "float[1],->",   "->float[1",   "-> ",         "f[9223372036854775808]->",
    "float[1]->x y",
};

START_TEST(a_malformed_shape_is_refused)
{
    exectime_op *op;
    assert_fails(xt_shape_parse(malformed_shapes[_i], &op), EXECTIME_ERROR_FORMAT, "at byte");
}
END_TEST

START_TEST(a_bad_tensor_is_named)
{
    exectime_op given = test_op("Conv", 0);
    exectime_op op;
    given.output_count = 1;
    given.outputs = &(exectime_tensor){"float", (int64_t[]){2, -1}, 2};
    assert_fails(xt_op_read(&given, &op), EXECTIME_ERROR_ARGUMENT,
                 "op Conv: output 0: dimension 1 is negative");
    given.outputs = &(exectime_tensor){"float", (int64_t[XT_MAX_RANK + 1]){0}, XT_MAX_RANK + 1};
    assert_fails(xt_op_read(&given, &op), EXECTIME_ERROR_LIMIT, "rank");
    given.outputs = &(exectime_tensor){"float32", (int64_t[]){2}, 1};
    assert_fails(xt_op_read(&given, &op), EXECTIME_ERROR_ARGUMENT, "type float32 is unknown");
    given.size = 8;
    assert_ok(xt_op_read(&given, &op));
}
END_TEST

START_TEST(a_struct_of_another_size_is_refused)
{
    size_t ours[3] = {9, 9, 9};
    assert_ok(xt_sized_read(ours, sizeof ours, (size_t[]){sizeof ours, 5, 6}, "options"));
    ck_assert(ours[1] == 5 && ours[2] == 6);
    assert_fails(xt_sized_read(ours, sizeof ours, (size_t[]){2 * sizeof(size_t), 5}, "options"),
                 EXECTIME_ERROR_ARGUMENT, "set it to sizeof(options)");
}
END_TEST

START_TEST(a_drivers_name_is_made_fit_for_a_key)
{
    char name[] = "  GPU \xff\xc0\x80 \xe2\x84\xa2 \xed\xa0\x80\n";
    xt_name_repair(name);
    ck_assert_str_eq(name, "GPU ??? \xe2\x84\xa2 ???");
    assert_ok(xt_name_check(name, "the name"));
}
END_TEST

START_TEST(a_value_has_one_writer)
{
    exectime_graph *graph;
    assert_ok(exectime_graph_new(&graph));
    exectime_value value = {.struct_size = sizeof value, .name = "x"};
    assert_ok(exectime_graph_add_value(graph, &value, NULL));
    exectime_op op = test_op("Split", 1);
    exectime_node node = {
        .struct_size = sizeof node, .op = &op, .writes = (size_t[]){0, 0}, .write_count = 2};
    assert_fails(exectime_graph_add_node(graph, &node, NULL), EXECTIME_ERROR_ARGUMENT, "a writer");
    node.write_count = 1;
    assert_ok(exectime_graph_add_node(graph, &node, NULL));
    node.writes = (size_t[]){1};
    assert_fails(exectime_graph_add_node(graph, &node, NULL), EXECTIME_ERROR_ARGUMENT,
                 "node 1: there is no value 1");
    ck_assert_str_eq(exectime_graph_node(graph, 0)->op->name, "Split");
    ck_assert_ptr_null(exectime_graph_node(graph, 1));
    exectime_graph_free(graph);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("descriptions", &tests);
    tcase_add_test(tests, size_quantization_and_shape_follow_from_tensors);
    tcase_add_loop_test(tests, a_malformed_shape_is_refused, 0,
                        sizeof malformed_shapes / sizeof *malformed_shapes);
    tcase_add_test(tests, a_bad_tensor_is_named);
    tcase_add_test(tests, a_struct_of_another_size_is_refused);
    tcase_add_test(tests, a_drivers_name_is_made_fit_for_a_key);
    tcase_add_test(tests, a_value_has_one_writer);
    return suite;
}
