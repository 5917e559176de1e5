/* The modules that a workload's labels name, whichever way its runtime writes them, and which of
 * them are another workload's too. */
#ifndef XT_MODULES_H
#define XT_MODULES_H

#include "analysis/blocks/blocks.h"
#include "analysis/shared/typical.h"

typedef struct xt_module {
    const xt_block *first_child;
    const xt_block *next_sibling;
    const xt_block *partner; /* the same module in the other tree; NULL if it has none */
    bool skipped;            /* the other side has its children, but leaves out its name */
    double own_ns;           /* of the layers with just its label */
} xt_module;

/* All zero is empty. A block's weight is its time in a run. */
typedef struct xt_modules {
    xt_blocks tree;
    xt_module *items; /* by a block's index */
    xt_module top;    /* its own time is that of the ops without a label */
    bool stalled;     /* nearly every run was, so the times of long ops are rough */
} xt_modules;

/* Times are medians, or with `stalls` those of a quiet machine. It points into the workload.
 * Release `tree`, after a failure too. */
exectime_status *xt_modules_of(const xt_workload *workload, const xt_stalls *stalls,
                               xt_modules *modules);

void xt_modules_pair(xt_modules *one, xt_modules *other);

#endif
