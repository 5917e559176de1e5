/* The shape model: a time for a shape that never ran, from the nearest shapes that did. */
#ifndef XT_SHAPE_MODEL_H
#define XT_SHAPE_MODEL_H

#include "store/estimate/shape_index.h"
#include "store/estimate/times.h"

/* The index must not be empty. With `self_time`, nested ops' time is left out. */
xt_times xt_shape_model_expect(const xt_shape_index *index, const exectime_op *op, bool self_time);

#endif
