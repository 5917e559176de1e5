/* The key of a PyTorch op, the same for an imported trace and for a live profiler. */
#ifndef EXECTIME_PYTORCH_H
#define EXECTIME_PYTORCH_H

#include <exectime/op.h>
#include <exectime/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One argument, as a trace shows it. A list of tensors is one of these for each member, all with
 * the list's position and the type "TensorList". It is used in arrays, so it never grows. */
typedef struct exectime_pytorch_input {
    size_t position;        /* among the op's arguments, from 0 */
    const char *type;       /* "Input type": "float", "c10::Half", "Scalar"; "" or NULL for None */
    const int64_t *dims;    /* "Input Dims" */
    const int64_t *strides; /* "Input Strides", as many as dims; NULL if unknown */
    size_t rank;
    /* "Concrete Inputs": "[2, 2]", "False", "0.5"; may be NULL. For a member of a list, its own
     * type if that is known. */
    const char *value;
} exectime_pytorch_input;

/* A quantized op keeps its weight in a packed object. Give that as a tensor of the type
 * "c10::qint8" at the object's position. Give a convolution's stride, padding, dilation and groups
 * as values, from this position on. */
#define EXECTIME_PYTORCH_EXTRA 100

/* Works out an op's tensors, variant, size, work and bytes from its name ("aten::addmm") and
 * arguments. With no arguments the op has only its name. The caller may set the op's label, and
 * frees it with exectime_op_free. */
EXECTIME_API exectime_status *exectime_pytorch_op_new(const char *name,
                                                      const exectime_pytorch_input *inputs,
                                                      size_t input_count, exectime_op **op);

#ifdef __cplusplus
}
#endif

#endif
