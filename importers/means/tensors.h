/* The tensors of one layer, while it is being read. */
#ifndef XT_MEANS_TENSORS_H
#define XT_MEANS_TENSORS_H

#include "libprofiler/model/op.h"

#define XT_MAX_LAYER_TENSORS 64

/* Start each layer with the counts and the flag at zero. Inputs come before outputs. */
typedef struct xt_layer_tensors {
    size_t input_count;
    size_t count;
    bool is_incomplete; /* a type or an extent is not known, or there are too many */
    exectime_tensor at[XT_MAX_LAYER_TENSORS];
    int64_t dims[XT_MAX_LAYER_TENSORS][XT_MAX_RANK];
} xt_layer_tensors;

static inline void xt_layer_tensors_add(xt_layer_tensors *tensors, const char *type, bool is_input)
{
    tensors->is_incomplete |= !type || tensors->count == XT_MAX_LAYER_TENSORS ||
                              (is_input && tensors->input_count != tensors->count);
    if (tensors->is_incomplete)
        return;
    tensors->at[tensors->count] = (exectime_tensor){type, tensors->dims[tensors->count], 0};
    tensors->count++;
    tensors->input_count += is_input;
}

/* To the last tensor. */
static inline void xt_layer_tensors_add_extent(xt_layer_tensors *tensors, int64_t extent)
{
    const size_t last = tensors->count - 1;
    tensors->is_incomplete |=
        !tensors->count || extent < 0 || tensors->at[last].rank == XT_MAX_RANK;
    if (!tensors->is_incomplete)
        tensors->dims[last][tensors->at[last].rank++] = extent;
}

/* An op gets all of its tensors or none. */
static inline void xt_layer_tensors_give(const xt_layer_tensors *tensors, exectime_op *op)
{
    if (tensors->is_incomplete)
        return;
    op->inputs = tensors->at;
    op->input_count = tensors->input_count;
    op->outputs = tensors->at + tensors->input_count;
    op->output_count = tensors->count - tensors->input_count;
}

#endif
