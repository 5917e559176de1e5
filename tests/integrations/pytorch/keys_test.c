#include "libprofiler/base/array.h"
#include "libprofiler/model/shape.h"
#include "tests/support/support.h"

#include <exectime/pytorch.h>

#include <stdlib.h>

#define MOST_INPUTS 13

/* "TYPE DIMS[/STRIDES]" is a tensor, "+" a further member of a list, "-" None, and any other text
 * a value. Arguments have ';' between them. */
static exectime_op *describe(const char *name, const char *arguments)
{
    static const char *const types[][2] = {{"h ", "c10::Half"},  {"f ", "float"},
                                           {"l ", "long int"},   {"d ", "double"},
                                           {"L ", "TensorList"}, {"+ ", "TensorList"}};
    exectime_pytorch_input inputs[MOST_INPUTS];
    int64_t numbers[MOST_INPUTS][2][8];
    char *text = strdup(arguments);
    size_t count = 0;
    size_t position = 0;
    for (char *rest = text, *word; (word = strsep(&rest, ";")); count++) {
        position -= *word == '+';
        exectime_pytorch_input *input = &inputs[count];
        *input = (exectime_pytorch_input){position++, "Scalar", .value = word};
        for (size_t i = 0; i < XT_LENGTH(types); i++) {
            if (strncmp(word, types[i][0], 2) != 0)
                continue;
            *input = (exectime_pytorch_input){input->position, types[i][1], numbers[count][0],
                                              .value = ""};
            char *at = word + 2;
            while (*at && *at != '/')
                numbers[count][0][input->rank++] = strtoll(at + (*at == ','), &at, 10);
            input->strides = *at ? numbers[count][1] : NULL;
            for (size_t axis = 0; *at; axis++)
                numbers[count][1][axis] = strtoll(at + 1, &at, 10);
        }
    }
    exectime_op *op;
    assert_ok(exectime_pytorch_op_new(name, inputs, count, &op));
    free(text);
    return op;
}

static const struct {
    const char *name, *arguments, *shape;
    uint64_t work;
} cases[] = {
    {"aten::cudnn_convolution", "h 2,3,224,224;h 64,3,7,7;[3, 3];[2, 2];[1, 1];1;False;False;True",
     "float16[2,3,224,224],float16[64,3,7,7]->float16[2,64,112,112] few-channels kernel=7,7"
     " padding=3,3 stride=2,2",
     2ULL * 64 * 112 * 112 * 147},
    {"aten::conv2d", "f 1,8,4,4/128,1,32,8;f 8,1,3,3;-;[1, 1];[1, 1];[1, 1];8",
     "float[1,8,4,4],float[8,1,3,3]->float[1,8,4,4] depthwise channels-last kernel=3,3 padding=1,1"
     " input0=channels-last",
     1152},
    {"aten::convolution", "f 1,8,5,5;f 8,6,2,2;-;[2, 2];[0, 0];[1, 1];True;[0, 0];1",
     "float[1,8,5,5],float[8,6,2,2]->float[1,6,10,10] transposed kernel=2,2 stride=2,2", 4800},
    {"aten::convolution_backward",
     "f 8,16,30,30;f 8,3,32,32;f 16,3,3,3;[16];[1, 1];[0, 0];[1, 1];False;[0, 0];1;"
     "[False, True, True]",
     "float[8,16,30,30],float[8,3,32,32],float[16,3,3,3]->float[16,3,3,3] few-channels kernel=3,3"
     " output_mask=0,1,1",
     3110400},
    {"aten::addmm", "h 16;h 4,8/8,1;h 8,16/1,8;1;1",
     "float16[16],float16[4,8],float16[8,16]->float16[4,16] input2=transposed", 512},
    {"aten::mm", "h 4,7;h 7,8;h 4,8", "float16[4,7],float16[7,8]->float16[4,8] unaligned", 224},
    {"aten::matmul", "f 5,1,4,8;f 3,8,4", "float[5,1,4,8],float[3,8,4]->float[5,3,4,4]", 1920},
    {"aten::matmul", "f 8;f 8", "float[8],float[8]->float[]", 8},
    {"aten::linear", "f 2,3,8;f 4,8;f 4", "float[2,3,8],float[4,8],float[4]->float[2,3,4]", 192},
    {"aten::scaled_dot_product_attention", "h 1,2,4,8;h 1,2,6,8;h 1,2,6,16;-;0.;True",
     "float16[1,2,4,8],float16[1,2,6,8],float16[1,2,6,16]->float16[1,2,4,16] causal", 2 * 10 * 24},
    {"aten::_flash_attention_forward", "h 1,4,2,8;h 1,6,2,8;h 1,6,2,8",
     "float16[1,4,2,8],float16[1,6,2,8],float16[1,6,2,8]->float16[1,4,2,8]", 768},
    {"aten::_flash_attention_backward", "-;h 1,4,2,8;h 1,6,2,8;h 1,6,2,8",
     "float16[1,4,2,8],float16[1,6,2,8],float16[1,6,2,8]->float16[1,4,2,8],float16[1,6,2,8],"
     "float16[1,6,2,8]",
     1920},
    {"aten::max_pool2d_with_indices", "f 1,1,6,6;[3, 3];[2, 2];[0, 0];[1, 1];True",
     "float[1,1,6,6]->float[1,1,3,3],int64[1,1,3,3] kernel=3,3 stride=2,2", 81},
    {"aten::avg_pool2d", "f 1,1,6,6;[2];[];[0, 0];False", "float[1,1,6,6]->float[1,1,3,3] kernel=2",
     36},
    {"aten::add_", "h 2,4;h 4;1", "float16[2,4],float16[4]->float16[2,4] broadcast", 8},
    {"aten::mul", "h 2,4;d ", "float16[2,4],double[]->float16[2,4]", 8},
    {"aten::add", "f 2,4/4,1;f 2,4/1,2;1",
     "float[2,4],float[2,4]->float[2,4] strided input1=transposed", 8},
    {"aten::pow", "f 4;3.", "float[4]->float[4] exponent=3", 4},
    {"aten::pow", "f 4;3.5", "float[4]->float[4]", 4},
    {"aten::gt", "f 4;0", "float[4]->bool[4]", 4},
    {"aten::copy_", "f 2,4/4,1;h 2,4/0,1;False",
     "float[2,4],float16[2,4]-> strided input1=expanded", 8},
    {"aten::mean", "f 2,8,3,3/72,1,24,8;[-1, -2];True",
     "float[2,8,3,3]->float[2,8,1,1] across axes=2,3 input0=channels-last", 144},
    {"aten::sum", "f 2,8;[];False", "float[2,8]->float[]", 16},
    {"aten::_softmax", "f 2,8;-1;False", "float[2,8]->float[2,8] axes=1", 16},
    {"aten::cat", "L 0;+ 2,3;+ 2,5;-1", "unknown[0],unknown[2,3],unknown[2,5]->unknown[2,8]", 16},
    {"aten::embedding", "f 100,8;l 2,3;-1", "float[100,8],int64[2,3]->float[2,3,8]", 48},
    {"aten::select", "f 5,2;0;3", "float[5,2]->", 0},
    {"my::op", "f 4;0.5;7;False;[1, 2]", "float[4]-> arg2=7 arg4=1,2", 0},
    {"aten::empty", "[2, 3];6", "", 0},
    /* Arguments that make no sense give less, never an error. */
    {"aten::conv2d", "f 4;f 4,4,3,3", "float[4],float[4,4,3,3]->", 0},
    {"aten::mm", "f -1,4;f 4,4", "float[4,4]->", 0},
    {"aten::sum", "f 2;[9]", "float[2]->float[2] across", 2},
};

START_TEST(an_op_gets_its_outputs_variant_and_work)
{
    exectime_op *op = describe(cases[_i].name, cases[_i].arguments);
    char *shape;
    assert_ok(xt_shape_format(op, &shape));
    ck_assert_str_eq(shape, cases[_i].shape);
    ck_assert_uint_eq(op->work, cases[_i].work);
    free(shape);
    exectime_op_free(op);
}
END_TEST

START_TEST(the_size_is_the_bytes_of_all_tensors)
{
    exectime_op *op = describe("aten::mm", "h 4,8;h 8,16");
    ck_assert_uint_eq(op->size, 448);
    exectime_op_free(op);
}
END_TEST

START_TEST(huge_numbers_give_a_valid_op)
{
    static const char *const names[] = {"aten::convolution", "aten::conv_transpose2d",
                                        "aten::matmul", "aten::cat", "aten::max_pool2d"};
    exectime_op *op = describe(names[_i], "f 9223372036854775807,9,9223372036854775807,9;"
                                          "f 9,9223372036854775807,9223372036854775807,9;-;"
                                          "[9223372036854775807];[-9223372036854775807];"
                                          "[9223372036854775807];True;[0];9223372036854775807");
    exectime_op checked;
    assert_ok(xt_op_read(op, &checked));
    ck_assert_uint_eq(checked.size, INT64_MAX);
    exectime_op_free(op);
}
END_TEST

START_TEST(a_view_of_a_large_tensor_does_no_work)
{
    exectime_op *op = describe("aten::t", "f 50257,768");
    ck_assert_uint_eq(op->work, 0);
    ck_assert_uint_lt(op->size, 100);
    ck_assert_uint_eq(op->input_count, 1);
    exectime_op_free(op);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("pytorch-keys", &tests);
    tcase_add_loop_test(tests, an_op_gets_its_outputs_variant_and_work, 0, XT_LENGTH(cases));
    tcase_add_test(tests, the_size_is_the_bytes_of_all_tensors);
    tcase_add_test(tests, a_view_of_a_large_tensor_does_no_work);
    tcase_add_loop_test(tests, huge_numbers_give_a_valid_op, 0, 5);
    return suite;
}
