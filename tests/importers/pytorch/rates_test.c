/* An op's work and bytes are right, or absent. */
#include "libprofiler/base/array.h"
#include "tests/support/support.h"

#include <exectime/pytorch.h>

#define DIMS(...)                                                                                  \
    (const int64_t[])                                                                              \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define TYPED(at, type, ...)                                                                       \
    {                                                                                              \
        at, type, DIMS(__VA_ARGS__), NULL, XT_LENGTH((DIMS(__VA_ARGS__))), ""                      \
    }
#define FLOAT(at, ...) TYPED(at, "float", __VA_ARGS__)
#define INDEX(at, ...) TYPED(at, "long int", __VA_ARGS__)
#define MEMBER(at, ...) TYPED(at, "TensorList", __VA_ARGS__)
#define VALUE(at, text)                                                                            \
    {                                                                                              \
        at, "Scalar", NULL, NULL, 0, text                                                          \
    }
#define QKV(...) FLOAT(0, __VA_ARGS__), FLOAT(1, __VA_ARGS__), FLOAT(2, __VA_ARGS__)
#define EXTRA EXECTIME_PYTORCH_EXTRA
#define UNKNOWN EXECTIME_UNKNOWN_BYTES
#define SIZE 0

static const struct {
    const char *name;
    exectime_pytorch_input inputs[7];
    uint64_t work, bytes;
} cases[] = {
    {"aten::embedding", {FLOAT(0, 30522, 384), INDEX(1, 1, 16)}, 6144, 49280},
    {"aten::index_select", {FLOAT(0, 1000, 8), VALUE(1, "0"), INDEX(2, 2)}, 16, 144},
    {"aten::gather", {FLOAT(0, 4, 1000), VALUE(1, "1"), INDEX(2, 4, 1)}, 4, 64},
    {"aten::_embedding_bag", {FLOAT(0, 50000, 64), INDEX(1, 128), INDEX(2, 2)}, 8192, 34320},
    {"aten::index", {FLOAT(0, 50000, 64)}, 0, UNKNOWN},
    {"aten::index_put_", {FLOAT(0, 50000, 64), FLOAT(2, 64)}, 0, UNKNOWN},
    {"aten::zeros_like", {FLOAT(0, 64)}, 0, UNKNOWN},
    {"aten::fill_", {FLOAT(0, 64)}, 64, SIZE},
    {"aten::t", {FLOAT(0, 64, 64)}, 0, UNKNOWN},
    {"triton_poi_fused_embedding_0", {FLOAT(0, 50000, 64)}, 0, UNKNOWN},
    {"aten::add", {FLOAT(0, 8, 4), {1, "float", DIMS(8, 4), DIMS(0, 1), 2, ""}}, 32, 272},
    {"aten::cat", {MEMBER(0, 4), MEMBER(0, 4)}, 8, UNKNOWN},
    {"aten::cat", {{0, "TensorList", DIMS(4), NULL, 1, "c10::Half"}}, 4, 16},
    {"aten::mkldnn_rnn_layer",
     {FLOAT(0, 64, 2, 128), FLOAT(1, 512, 128), FLOAT(2, 512, 128), FLOAT(5, 2, 128)},
     16777216,
     SIZE},
    {"aten::gru",
     {FLOAT(0, 5, 2, 8), FLOAT(1, 1, 2, 4), MEMBER(2, 12, 8), MEMBER(2, 12, 4), MEMBER(2, 12)},
     1440,
     UNKNOWN},
    {"quantized::linear_dynamic",
     {FLOAT(0, 2, 64, 128), TYPED(1, "c10::qint8", 256, 128)},
     4194304,
     SIZE},
    {"quantized::linear_dynamic", {FLOAT(0, 2, 64, 128)}, 0, UNKNOWN},
    {"quantized::conv2d_relu",
     {TYPED(0, "c10::quint8", 1, 4, 8, 8), TYPED(1, "c10::qint8", 2, 4, 3, 3),
      VALUE(EXTRA, "[2, 2]"), VALUE(EXTRA + 1, "[1, 1]")},
     1152,
     SIZE},
    /* PyTorch 2.0 records no strides. */
    {"aten::conv2d", {FLOAT(0, 1, 4, 8, 8), FLOAT(1, 2, 4, 3, 3), VALUE(3, "")}, 0, UNKNOWN},
    {"aten::scaled_dot_product_attention", {QKV(1, 2, 1024, 16), VALUE(5, "True")}, 33587200, SIZE},
    {"aten::scaled_dot_product_attention", {QKV(1, 2, 1024, 16), VALUE(5, "")}, 0, UNKNOWN},
    /* Two new tokens meet 9 and 10 keys. */
    {"aten::_flash_attention_forward",
     {FLOAT(0, 1, 2, 1, 8), FLOAT(1, 1, 10, 1, 8), FLOAT(2, 1, 10, 1, 8), VALUE(8, "True")},
     304,
     SIZE},
    {"aten::_flash_attention_forward", {QKV(100, 2, 8), TYPED(3, "int", 5)}, 0, UNKNOWN},
};

START_TEST(work_and_bytes_are_right_or_absent)
{
    size_t count = 0;
    while (cases[_i].inputs[count].type)
        count++;
    exectime_op *op;
    assert_ok(exectime_pytorch_op_new(cases[_i].name, cases[_i].inputs, count, &op));
    ck_assert_uint_eq(op->work, cases[_i].work);
    ck_assert_uint_eq(op->bytes, cases[_i].bytes);
    exectime_op_free(op);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = test_suite_new("pytorch-rates", &tests);
    tcase_add_loop_test(tests, work_and_bytes_are_right_or_absent, 0, XT_LENGTH(cases));
    return suite;
}
