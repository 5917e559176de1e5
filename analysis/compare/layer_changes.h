/* Which layers and blocks of a workload got slower, in time per run. */
#ifndef XT_LAYER_CHANGES_H
#define XT_LAYER_CHANGES_H

#include "analysis/blocks/blocks.h"
#include "analysis/compare/latency.h"

/* Times per run, and their noise: first of the old side, then of the new. */
typedef struct xt_layer_sum {
    xt_estimate sides[2];
    double removed_ns; /* the time of the layers that went, less that of those that came */
} xt_layer_sum;

xt_time_change xt_layer_sum_change(const xt_layer_sum *sum);

typedef struct xt_slowed_layer {
    const char *label;
    xt_time_change time;
} xt_slowed_layer;

/* For qsort: by the time lost, the most first. */
int xt_slowed_layer_compare(const void *left, const void *right);

typedef struct xt_slowed_list {
    xt_slowed_layer *items; /* in that order */
    size_t count;
} xt_slowed_list;

/* All zero if a side has no layers, or does not know how many runs they are from. */
typedef struct xt_layer_changes {
    xt_blocks tree;      /* of the labels of both sides */
    xt_layer_sum *own;   /* by a block's index: of the layers with just its label */
    xt_layer_sum *whole; /* with the blocks inside it */
    xt_layer_sum all;    /* with the ops that have no label */
    xt_slowed_list layers;
    xt_slowed_list blocks;
    bool regressed;  /* one of those is a regression in itself */
    bool ops_slower; /* all ops together are */
    bool relabelled; /* most of the time is under labels that one side lacks */
} xt_layer_changes;

/* In a run that is slower as a whole, light layers are listed too. It points into both workloads.
 * Release it, after a failure too. */
exectime_status *xt_compare_layers(const xt_workload *before, const xt_workload *after,
                                   const xt_latency_change *run, double factor,
                                   xt_layer_changes *changes);
void xt_layer_changes_release(xt_layer_changes *changes);

#endif
