/* A prediction's nodes, added up by kind of op or by block. */
#ifndef XT_PREDICT_PARTS_H
#define XT_PREDICT_PARTS_H

#include "libprofiler/base/arena.h"

#include <exectime/predict.h>

typedef struct xt_part {
    exectime_predicted_part part;
    double deviation_ns; /* the sum of its nodes' standard deviations */
} xt_part;

/* The heaviest first. */
typedef struct xt_parts {
    xt_part *items;
    size_t count;
} xt_parts;

/* Both take their memory from the arena. A depth of 0 is chosen to suit the nodes. */
exectime_status *xt_parts_by_op(xt_arena *arena, const exectime_predicted_node *nodes, size_t count,
                                xt_parts *parts);
exectime_status *xt_parts_by_block(xt_arena *arena, const exectime_predicted_node *nodes,
                                   size_t count, size_t depth, xt_parts *parts);

#endif
