/* The shape model: a time for a shape that never ran, from the nearest shapes that did. */
#ifndef XT_SHAPE_MODEL_H
#define XT_SHAPE_MODEL_H

#include "store/estimate/device_law.h"
#include "store/estimate/times.h"

/* `index` has the op's own entries, or is NULL for an op that never ran. The result has no samples
 * if there is nothing to go by. */
exectime_status *xt_shape_model_expect(const xt_shape_index *index, const xt_device_law *device,
                                       const exectime_op *op, xt_asking how, xt_times *times);

#endif
