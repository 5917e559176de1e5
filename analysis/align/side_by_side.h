/* Two workloads side by side, by block. docs/layers.md gives the rules. */
#ifndef XT_SIDE_BY_SIDE_H
#define XT_SIDE_BY_SIDE_H

#include "analysis/align/modules.h"
#include "analysis/shared/output.h"

#include <exectime/analysis.h>

enum { XT_OLD_SIDE, XT_NEW_SIDE, XT_SIDES };

typedef struct xt_aligned {
    const char *name;         /* as the old side writes it, if it has it */
    double ns[XT_SIDES];      /* in a typical run; 0 on a side that lacks it */
    size_t repeats;           /* how many twins it stands for */
    struct xt_aligned *parts; /* the innermost modules of a block that both sides have */
    size_t part_count;
} xt_aligned;

/* Blocks and parts come by how much they differ, the most first. */
typedef struct xt_side_by_side {
    xt_aligned *blocks;
    size_t count;
    xt_aligned *folded; /* the same with twins as one, but for those that changed unlike the rest */
    size_t folded_count;
    double ns[XT_SIDES];           /* of all ops */
    double unaligned_ns[XT_SIDES]; /* without a label, or in a block that the other side lacks */
    xt_modules sides[XT_SIDES];
} xt_side_by_side;

/* It points into both workloads, and has no blocks if either lacks layers or timed runs. Release
 * it, after a failure too. */
exectime_status *xt_side_by_side_of(const xt_workload *before, const xt_workload *after,
                                    xt_side_by_side *result);
void xt_side_by_side_release(xt_side_by_side *result);

/* Of the side on which it is less. */
double xt_aligned_share(const xt_side_by_side *result);

/* A table of the folded blocks, and a line on what is not aligned; nothing without blocks. Of the
 * options, which may be NULL, the titles and `top` count. */
void xt_side_by_side_write(const xt_side_by_side *result,
                           const exectime_side_by_side_options *options, xt_output *output);

/* Adds side_by_side, old_unaligned_ns, new_unaligned_ns and aligned_share to an object. */
void xt_side_by_side_put(json_object **object, const xt_side_by_side *result);

/* An array of blocks. NULL without memory. */
json_object *xt_aligned_to_json(const xt_aligned *blocks, size_t count);

#endif
