/* One call of a PyTorch op, while its key is being worked out. */
#ifndef XT_PYTORCH_CALL_H
#define XT_PYTORCH_CALL_H

#include "libprofiler/model/names.h"
#include "libprofiler/model/op.h"

#include <exectime/pytorch.h>

/* A trace leaves out longer lists, so a live profiler must too. */
#define XT_TORCH_MAX_LIST 30
#define XT_TORCH_MAX_OUTPUTS 3

/* PyTorch has one op for all collectives. Where a trace names one, it becomes "collective::NAME".
 */
#define XT_TORCH_ANY_COLLECTIVE "record_param_comms"
#define XT_TORCH_COLLECTIVE "collective::"

typedef struct xt_torch_ints {
    size_t count;
    int64_t at[XT_TORCH_MAX_LIST];
} xt_torch_ints;

typedef struct xt_torch_tensor {
    exectime_tensor shape;
    const int64_t *strides; /* NULL if unknown */
    size_t position;
    unsigned bits; /* of one element; 0 if not known */
} xt_torch_tensor;

typedef struct xt_torch_call {
    const exectime_pytorch_input *arguments;
    size_t argument_count;
    /* The arguments' names, with spaces between them, or NULL for an op without a rule. "_" has no
     * name. "NAME=DEFAULT" is an attribute, which joins the variant unless it has that value. Names
     * after "|" are at EXECTIME_PYTORCH_EXTRA and on. Tensors past the last name are `out`
     * arguments. */
    const char *signature;
    xt_torch_tensor *tensors;
    size_t tensor_count;

    exectime_tensor outputs[XT_TORCH_MAX_OUTPUTS];
    int64_t output_dims[XT_TORCH_MAX_OUTPUTS][XT_MAX_RANK];
    size_t output_count;
    char variant[XT_MAX_NAME_BYTES + 1];
    uint64_t work;  /* 0 if it is not known, and then neither are the bytes */
    uint64_t bytes; /* as in exectime_op; 0 for all of its tensors */
} xt_torch_call;

/* Adds a call's outputs, work and kind, as far as its arguments make sense. It has a tensor. */
typedef void xt_torch_rule(xt_torch_call *call);

/* rules.c: sets the call's signature, and returns NULL for an op that has no rule. */
xt_torch_rule *xt_torch_find_rule(const char *name, const char **signature);
/* Whether it is a view, an allocation or the like, which on a GPU is only a part of launching. */
bool xt_torch_is_bookkeeping(const char *name);

/* arguments.c */

/* Whole numbers and booleans, alone or in a list. None if `value` is anything else. */
xt_torch_ints xt_torch_parse_ints(const char *value);
xt_torch_ints xt_torch_ints_named(const xt_torch_call *call, const char *name);
/* One number stands for every axis, and none for `fallback`. */
int64_t xt_torch_int_named(const xt_torch_call *call, const char *name, size_t axis,
                           int64_t fallback);
/* Whether it was passed but its value not recorded, as in the traces of PyTorch 2.0 and older. */
bool xt_torch_lacks_value(const xt_torch_call *call, const char *name);
/* NULL if there is none of at least that rank. */
const xt_torch_tensor *xt_torch_tensor_named(const xt_torch_call *call, const char *name,
                                             size_t least_rank);

/* Adds an output that starts as a copy of `like`, and returns its dimensions. */
int64_t *xt_torch_add_output(xt_torch_call *call, const exectime_tensor *like);
void xt_torch_add_word(xt_torch_call *call, const char *format, ...) EXECTIME_PRINTF(2, 3);
void xt_torch_add_ints(xt_torch_call *call, const char *name, int length, const int64_t *ints,
                       size_t count);

/* The bytes of its different elements, or EXECTIME_UNKNOWN_BYTES. */
uint64_t xt_torch_stored_bytes(const xt_torch_tensor *tensor);
/* Whether its elements lie side by side, in some order of its axes. */
bool xt_torch_is_dense(const xt_torch_tensor *tensor);
/* "channels-last", "transposed" and so on; NULL if it is contiguous or its strides are unknown. */
const char *xt_torch_layout(const xt_torch_tensor *tensor);

/* elementwise.c */
xt_torch_rule xt_torch_elementwise, xt_torch_power, xt_torch_comparison, xt_torch_copy,
    xt_torch_like_first, xt_torch_along_axis, xt_torch_reduction, xt_torch_concatenation,
    xt_torch_fill, xt_torch_gather, xt_torch_selection, xt_torch_embedding, xt_torch_embedding_bag;

/* products.c */
xt_torch_rule xt_torch_product, xt_torch_linear, xt_torch_recurrence, xt_torch_recurrent_layer,
    xt_torch_attention, xt_torch_attention_backward;

/* windows.c */
xt_torch_rule xt_torch_convolution, xt_torch_depthwise, xt_torch_transposed_convolution,
    xt_torch_convolution_backward, xt_torch_pool, xt_torch_pool_with_indices, xt_torch_resize;

#endif
