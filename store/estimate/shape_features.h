/* A shape as a point in a space where ops that lie close cost alike. Coordinates are integers, so
 * distances are exact, and which points are nearest cannot depend on how they are searched. */
#ifndef XT_SHAPE_FEATURES_H
#define XT_SHAPE_FEATURES_H

#include <exectime/op.h>

#define XT_FEATURE_COUNT 40
#define XT_FEATURE_UNIT 256 /* the coordinate that stands for 1 */

typedef struct xt_features {
    int16_t at[XT_FEATURE_COUNT];
    uint32_t variant; /* a hash of the types and words, whatever their order */
} xt_features;

/* From the op's size, tensors and variant. Its work is left out, as an entry's can change. */
xt_features xt_features_of(const exectime_op *op);

/* What stands for work where nothing better is known. */
uint64_t xt_largest_tensor_elements(const exectime_op *op);

/* Squared, over only what a profile without weights and attributes shows of both. */
int32_t xt_features_distance_in_profile(const xt_features *a, const xt_features *b);

/* Squared. The coordinates' range keeps it from overflowing. */
static inline int32_t xt_features_distance(const xt_features *a, const xt_features *b)
{
    int32_t sum = 0;
#pragma GCC unroll 5
    for (size_t i = 0; i < XT_FEATURE_COUNT; i++) {
        int16_t gap = (int16_t)(a->at[i] - b->at[i]);
        sum += gap * gap;
    }
    return sum;
}

#endif
