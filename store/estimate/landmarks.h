/* A few entries that stand for a whole series: one for each range of sizes. Which they are does not
 * depend on the order in which entries came. */
#ifndef XT_LANDMARKS_H
#define XT_LANDMARKS_H

#include "store/estimate/shape_index.h"

/* All zero is empty. */
typedef struct xt_landmarks {
    xt_shape_point *points; /* by rising size; for free() */
    size_t count;
    size_t capacity;
    const xt_entry *last_seen; /* a series only ever gains entries, at the end of its list */
} xt_landmarks;

/* Takes in the series' new entries. */
exectime_status *xt_landmarks_update(xt_landmarks *landmarks, const xt_series *series);

#endif
