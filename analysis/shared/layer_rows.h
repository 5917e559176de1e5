/* A workload's layers, blocks and kernels as rows, with twins folded on request. */
#ifndef XT_LAYER_ROWS_H
#define XT_LAYER_ROWS_H

#include "analysis/blocks/blocks.h"
#include "store/workload.h"

#include <exectime/analysis.h>

/* Depths that are no number of parts. */
#define XT_WHOLE_LABELS 0
#define XT_MAIN_BLOCKS SIZE_MAX

typedef struct xt_kernel_link {
    const xt_metric *metric;
    const struct xt_kernel_link *next;
} xt_kernel_link;

typedef struct xt_layer_row {
    /* For a block, the op, backend and device are NULL unless its layers agree on them. A module
     * that only made the device wait has a count of 0. */
    exectime_layer layer;
    double per_run_ns;  /* its self time; in all runs, if they are not known */
    double quiet_ns;    /* the same on a machine that is not busy */
    double idle_ns;     /* a run: the device stood idle while the host was here */
    double odd_idle_ns; /* the part of that which is far more than launching its ops takes */
    double sync_ns;     /* a run: the host waited here for the device */
    int64_t peak_bytes;
    const xt_kernel_link *kernels; /* of all ops with its label; only for a single layer */
    const char *kernel;            /* only in rows of kernels */
    const char *within;            /* only in parts: the label of the block's row */
    size_t repeats;                /* how many twins it stands for */
    size_t odd_count;              /* how many of them are much slower than the rest */
    const char *odd_label;         /* the slowest of those, and its time over their median */
    double odd_factor;
} xt_layer_row;

typedef struct xt_layer_choice {
    xt_filter filter;
    size_t depth;
    bool fold;
    bool waits; /* with idle and sync times, peak memory and kernels */
} xt_layer_choice;

typedef struct xt_layer_rows {
    xt_layer_row *items; /* by self time and odd idle time, the most first */
    size_t count;
    xt_layer_row *parts; /* of folded main blocks: the modules right inside them, in that order */
    size_t part_count;
    xt_blocks blocks;
} xt_layer_rows;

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
