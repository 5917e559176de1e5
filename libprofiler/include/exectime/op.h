/* How a runtime describes one operation. */
#ifndef EXECTIME_OP_H
#define EXECTIME_OP_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One input or output. It is used in arrays, so it never grows. */
typedef struct exectime_tensor {
    /* ONNX's name for the element type in lower case ("float", "int8"), or a name of your own in
     * letters, digits and '_' ("q4_0"). NULL stands for an optional input that is absent. */
    const char *type;
    const int64_t *dims; /* none negative */
    size_t rank;         /* 0 for a scalar; at most 32 */
} exectime_tensor;

/* Name, size and quantized are enough. With tensors, ops of one size but different shapes are kept
 * apart, and a cost can be modelled for a shape that never ran. */
typedef struct exectime_op {
    size_t struct_size;
    const char *name; /* the kind of op, such as "Conv"; at most 1,024 bytes */
    /* The bytes of all inputs (weights too) and outputs. Leave it 0 to have it, and `quantized`,
     * worked out from tensors of ONNX's types. */
    uint64_t size;
    bool quantized; /* the first input has an integer-quantized type */
    const exectime_tensor *inputs;
    size_t input_count;
    const exectime_tensor *outputs;
    size_t output_count;
    const char *variant; /* what else changes the cost, such as "depthwise"; may be NULL */
    uint64_t work;       /* multiply-adds or elements, 0 if unknown; not part of the key */
    const char *label;   /* this node's own name, for timelines and plans; not part of the key */
    /* How many bytes it reads and writes, where that is not its size, as for a lookup in a table.
     * Not part of the key. */
    uint64_t bytes;
} exectime_op;

/* For exectime_op.bytes, so that no rate is shown. */
#define EXECTIME_UNKNOWN_BYTES ((uint64_t)INT64_MAX)

/* Makes an op from the text of an entry's shape, such as "float[1,8],float[8,4]->float[1,4]". Its
 * size comes from the tensors, and its work from ONNX's op of that name. With a name of another
 * style, such as "aten::mm", the work is 0. */
EXECTIME_API exectime_status *exectime_op_parse(const char *name, const char *shape,
                                                exectime_op **op);
EXECTIME_API void exectime_op_free(exectime_op *op);

#ifdef __cplusplus
}
#endif

#endif
