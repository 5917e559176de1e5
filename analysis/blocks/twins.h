/* Folding repeated layers. Twins have labels that differ only in the numbers of repeated parts, as
 * "layers.3.mlp" and "layers.4.mlp" do. */
#ifndef XT_TWINS_H
#define XT_TWINS_H

#include "libprofiler/base/arena.h"

#include <exectime/status.h>

typedef struct xt_twin {
    const char *label;
    const char *kinds[3]; /* texts that twins share too, such as the op; any may be NULL */
    double value;
    size_t family; /* set by xt_fold */
} xt_twin;

typedef struct xt_family {
    const char *name; /* the label, with '*' for each number that differs */
    size_t first;     /* of its twins */
    size_t count;
    double median; /* of their values; the lower of two */
} xt_family;

/* Sorts nothing: families come in the order of their first twins, and live in the arena. */
exectime_status *xt_fold(xt_twin *twins, size_t count, xt_arena *arena, xt_family **families,
                         size_t *family_count);

#endif
