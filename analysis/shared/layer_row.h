/* What a listing shows of a layer, a block or a kernel. */
#ifndef XT_LAYER_ROW_H
#define XT_LAYER_ROW_H

#include "analysis/blocks/blocks.h"
#include "store/workload.h"

#include <exectime/analysis.h>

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

typedef struct xt_layer_rows {
    xt_layer_row *items; /* by self time and odd idle time, the most first */
    size_t count;
    xt_layer_row *parts; /* of folded main blocks: the modules right inside them, in that order */
    size_t part_count;
    xt_blocks blocks;
} xt_layer_rows;

#endif
