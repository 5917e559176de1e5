/* Whether an entry's latest samples have left its others behind. */
#ifndef XT_DRIFT_H
#define XT_DRIFT_H

#include "store/stats.h"

#include <stdbool.h>

typedef struct xt_drift {
    float ratio; /* the median of the latest samples over that of all; 1 if they are the same */
    bool is_clear;
} xt_drift;

xt_drift xt_drift_of(const xt_stats *stats);

#endif
