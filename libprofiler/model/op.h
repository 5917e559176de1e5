/* Checking, sizing and copying the description of an op. */
#ifndef XT_OP_H
#define XT_OP_H

#include <exectime/op.h>
#include <exectime/status.h>

#include <string.h>

#define XT_MAX_RANK 32
#define XT_MAX_TYPE_BYTES 64

/* The bits of one element of an ONNX type, or 0 for a type of no fixed or known width. */
unsigned xt_type_bits(const char *type);
bool xt_type_is_quantized(const char *type);

/* How many bytes at the start of `text` could belong to a type's name. */
static inline size_t xt_type_name_length(const char *text)
{
    size_t length = 0;
    for (char c; (c = text[length]); length++)
        if (!(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && !(c >= '0' && c <= '9') &&
            c != '_')
            break;
    return length;
}

/* Both stop at INT64_MAX. An absent tensor, or one of unknown width, has 0 bytes. */
uint64_t xt_tensor_elements(const exectime_tensor *tensor);
uint64_t xt_tensor_bytes(const exectime_tensor *tensor);

static inline bool xt_op_has_shape(const exectime_op *op)
{
    return op->input_count || op->output_count || (op->variant && op->variant[0]);
}

exectime_status *xt_op_read_in_full(const exectime_op *given, exectime_op *op);

/* Checks a caller's op and copies it, shallowly, with size and quantized filled in. Its name is
 * checked when it first becomes part of a key, which keeps that cost out of queries. */
static inline exectime_status *xt_op_read(const exectime_op *given, exectime_op *op)
{
    if (!given || given->struct_size != sizeof *op || !given->name || xt_op_has_shape(given))
        return xt_op_read_in_full(given, op);
    *op = *given;
    return NULL;
}

/* The inputs, then the outputs. */
static inline const exectime_tensor *xt_op_tensor(const exectime_op *op, size_t index)
{
    return index < op->input_count ? &op->inputs[index] : &op->outputs[index - op->input_count];
}

/* A deep copy of a checked op, in one block for free(). NULL without memory. */
exectime_op *xt_op_copy(const exectime_op *op);

#endif
