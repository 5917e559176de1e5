/* What the rules share: adding up the layers that they blame, and writing their evidence. */
#ifndef XT_BLAME_H
#define XT_BLAME_H

#include "analysis/explain/evidence.h"

/* The layers that a rule blames, and the heaviest family of twins among them. */
typedef struct xt_blame {
    double ns;
    size_t count;
    const xt_suspect *worst; /* a layer of that family */
    const char *where;
    size_t twin_count;
    double twins_ns;
} xt_blame;

typedef double xt_blame_fn(const xt_suspect *layer);

/* `costs` has one for each layer, and 0 for those without blame. That family's then become 0. */
exectime_status *xt_sum_blame(const xt_evidence *evidence, double *costs, xt_blame *sum);

/* The same with the costs that a function gives, and only their sum. */
exectime_status *xt_find_blame(const xt_evidence *evidence, xt_blame_fn *cost, xt_blame *sum);
double xt_blame_ns(const xt_evidence *evidence, xt_blame_fn *cost);

exectime_status *xt_print_into(xt_arena *arena, const char **text, const char *format, ...)
    EXECTIME_PRINTF(3, 4);

#endif
