/* Labels as a tree of blocks. A label is cut at each '/', or at each '.' if it has no '/', so that
 * "/encoder/layer.3/Add" and "encoder.3.add" both have three parts. */
#ifndef XT_BLOCKS_H
#define XT_BLOCKS_H

#include "libprofiler/base/arena.h"
#include "libprofiler/base/hash.h"

#include <exectime/status.h>

#include <stdbool.h>

/* The last of this many parts takes the rest of a label. */
#define XT_MAX_LABEL_PARTS 32

typedef struct xt_block {
    UT_hash_handle hh;
    struct xt_block *parent; /* NULL at the top */
    const char *label;       /* the first `length` bytes of it name the block */
    size_t start;            /* of its own part */
    size_t length;
    size_t index;  /* from 0, for arrays beside the tree; a parent's is below its children's */
    double weight; /* with that of the blocks inside it */
} xt_block;

/* All zero is empty. Follow hh.next from `first` to list the blocks by index. */
typedef struct xt_blocks {
    xt_block *first;
    size_t count;
    double weight;
    xt_arena arena;
} xt_blocks;

/* Finds or makes the block of the label's first `depth` parts, and those around it, and adds
 * `weight` to them. The label must outlive the tree. */
exectime_status *xt_blocks_add(xt_blocks *blocks, const char *label, size_t depth, double weight,
                               xt_block **block);

/* For a tree whose labels are cut in another way: the child of `parent` (NULL at the top) that has
 * this part. The first returns NULL if there is none, and the second without memory. */
xt_block *xt_blocks_find(const xt_blocks *blocks, const xt_block *parent, const char *part,
                         size_t length);
xt_block *xt_blocks_add_part(xt_blocks *blocks, xt_block *parent, const char *label, size_t start,
                             size_t end);

/* Whether a part looks like an exporter's name for one op ("MatMul_1", "node_add"), not a module.
 */
bool xt_names_a_node(const char *part);

/* The block around `inner` that people would call a model's block, such as "/encoder/layer.3": the
 * outermost that holds at most a quarter of the weight, or is numbered and not nearly all of it.
 * Where there is none, `inner` itself. */
const xt_block *xt_main_block(const xt_blocks *blocks, const xt_block *inner);

/* A block's last part, without the separator before it. It does not end in NUL. */
const char *xt_block_part(const xt_block *block, size_t *length);

/* A block's name as a text of its own, which the tree keeps. NULL without memory. */
const char *xt_block_name(xt_blocks *blocks, const xt_block *block);

void xt_blocks_release(xt_blocks *blocks);

#endif
