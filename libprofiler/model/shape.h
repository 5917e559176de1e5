/* An op's shape as text: "float[1,8],float[8,4]->float[1,4] variant".
 * Absent inputs are left out. An op with a variant and no tensors is "-> variant". */
#ifndef XT_SHAPE_H
#define XT_SHAPE_H

#include "libprofiler/model/op.h"

/* The shape of a checked op as text for free(); "" if it has none. */
exectime_status *xt_shape_format(const exectime_op *op, char **shape);

/* The reverse: an op with only its tensors and variant set, in one block for free(). */
exectime_status *xt_shape_parse(const char *shape, exectime_op **op);

#endif
