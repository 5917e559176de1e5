/* A workload's layers, blocks and kernels as rows, with twins folded on request. */
#ifndef XT_LAYER_ROWS_H
#define XT_LAYER_ROWS_H

#include "analysis/shared/layer_row.h"

/* Depths that are no number of parts. */
#define XT_WHOLE_LABELS 0
#define XT_MAIN_BLOCKS SIZE_MAX

typedef struct xt_layer_choice {
    xt_filter filter;
    size_t depth;
    bool fold;
    bool waits; /* with idle and sync times, peak memory and kernels */
} xt_layer_choice;

/* Those with a label that match the filter. Release them, after a failure too. */
exectime_status *xt_layer_rows_of(const xt_workload *workload, const xt_layer_choice *choice,
                                  xt_layer_rows *rows);

/* One row for each kernel of each layer. The choice's depth and backend do not count. */
exectime_status *xt_kernel_rows_of(const xt_workload *workload, const xt_layer_choice *choice,
                                   xt_layer_rows *rows);
void xt_layer_rows_release(xt_layer_rows *rows);

/* An op that only calls others, and whose own time is next to none of `all_self_ns`. */
static inline bool xt_is_idle_wrapper(double self_ns, double total_ns, double all_self_ns)
{
    return self_ns < total_ns / 20 && self_ns < all_self_ns / 200;
}

/* A wrapper's layer has the time of the ops inside it, but need not have their work or bytes. */
static inline bool xt_has_own_amounts(int64_t self_ns, int64_t total_ns)
{
    return self_ns >= total_ns / 2;
}

#endif
