#include "analysis/shared/op_kinds.h"

#include <ctype.h>
#include <string.h>

/* In lower case and without underscores, between spaces: "aten::_to_copy" is " tocopy ". So a word
 * of the lists below with a space at one end matches only at that end. */
typedef struct plain_name {
    char text[256];
} plain_name;

static plain_name plain(const char *name)
{
    plain_name result = {" "};
    size_t length = 1;
    for (name += strncmp(name, "aten::", 6) == 0 ? 6 : 0; *name && length < sizeof result.text - 2;
         name++)
        if (*name != '_' && *name != ' ')
            result.text[length++] = (char)tolower((unsigned char)*name);
    result.text[length] = ' ';
    return result;
}

static bool has_any(const plain_name *name, const char *const *words)
{
    while (*words && !strstr(name->text, *words))
        words++;
    return *words;
}

#define HAS_ANY(name, ...) has_any(&(name), (const char *const[]){__VA_ARGS__, NULL})

xt_op_kind xt_op_kind_of(const char *op)
{
    plain_name name = plain(op);
    if (HAS_ANY(name, " cast ", " castlike ", " convert", " reorder", " transpose ", " transposend",
                " quantize ", " dequantize ", "quantizelinear ", " quantizepertensor", " tocopy ",
                " to ", " contiguous ", "nchwtonhwc", "nhwctonchw", "tensortransform", "reformat"))
        return XT_CONVERSION;
    if (HAS_ANY(name, "conv"))
        return XT_CONVOLUTION;
    if (HAS_ANY(name, "matmul", "matrixmultiply", "gemm", "fullyconnected", " mulmat", " mm ",
                " bmm ", "addmm", "addbmm", " intmm ", " linear ", "::linear"))
        return XT_MATRIX_PRODUCT;
    if (HAS_ANY(name, " reshape", " view", "squeeze ", " flatten ", " expand", " permute ", " t ",
                " asstrided", " unsafeview ", " shape ", " slice ", " select ", " narrow ",
                " split", " concat", " cat ", " gather", " embedding ", " indexselect ",
                " identity ", " copy ", " clone ", " empty", " pad ", " tile ", " transfer "))
        return XT_MOVEMENT;
    return XT_OTHER_OP;
}

bool xt_is_quantized_name(const char *op)
{
    plain_name name = plain(op);
    return HAS_ANY(name, "integer", "qlinear", "quantize", "nbits", " qgemm", " intmm ", "qs8",
                   "qu8", "qd8", "qc8");
}

bool xt_is_accelerator(const char *backend)
{
    plain_name name = plain(backend);
    return HAS_ANY(name, "cuda", "gpu", "tensorrt", "rocm", "migraphx", " hip ", " xpu ", " mtia ",
                   " mps ", "opencl", " aclcl ", "vulkan", "metal", " dml", " npu", " qnn",
                   "coreml", "nnapi");
}
