/* What an op or a kernel does, as far as its name tells in any runtime. */
#ifndef XT_OP_KINDS_H
#define XT_OP_KINDS_H

#include <stdbool.h>

typedef enum xt_op_kind {
    XT_OTHER_OP,
    XT_CONVOLUTION,
    XT_MATRIX_PRODUCT,
    XT_CONVERSION, /* of the data type or the layout */
    XT_MOVEMENT,   /* any other op that computes nothing: a copy, a view or a lookup */
} xt_op_kind;

xt_op_kind xt_op_kind_of(const char *op);

static inline bool xt_is_product(xt_op_kind kind)
{
    return kind == XT_CONVOLUTION || kind == XT_MATRIX_PRODUCT;
}

/* Whether work that is stored for it can be arithmetic, rather than a count of elements. */
static inline bool xt_op_computes(const char *op)
{
    xt_op_kind kind = xt_op_kind_of(op);
    return kind != XT_CONVERSION && kind != XT_MOVEMENT;
}

bool xt_is_quantized_name(const char *op);

/* Whether a backend's id names a GPU or another device that works beside the host. */
bool xt_is_accelerator(const char *backend);

#endif
