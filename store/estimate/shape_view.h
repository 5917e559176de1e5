/* A profile may tell less of an op than its model does: ONNX Runtime leaves out the weights that
 * it has prepacked, and all attributes. So a query from a model may have to lose inputs to be like
 * the entries, and one from a profile may have to gain them. */
#ifndef XT_SHAPE_VIEW_H
#define XT_SHAPE_VIEW_H

#include "store/estimate/shape_index.h"

typedef struct xt_shape_view {
    xt_features features;
    bool is_whole;
    uint64_t size;
    uint64_t work;
    uint64_t elements; /* of its largest tensor */
    xt_neighbours nearest;
} xt_shape_view;

/* The op whole, or else without its largest inputs after the first, if entries with so few inputs
 * are then much nearer; or else with what the most similar entry has and it lacks. The index must
 * not be empty. */
exectime_status *xt_shape_view_choose(const xt_shape_index *index, const exectime_op *op,
                                      xt_shape_view *view);

#endif
