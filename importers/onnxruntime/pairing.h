/* Finding, for each kernel of a GPU, the node that launched it. */
#ifndef XT_ORT_PAIRING_H
#define XT_ORT_PAIRING_H

#include "importers/chrome/sorter.h"
#include "importers/chrome/span.h"

/* A node on another provider than the CPU's. */
typedef struct xt_ort_launch {
    xt_trace_span span;
    uint64_t id;        /* of its name */
    uint64_t op_id;     /* of its op, if its name is one that was made up for it; else `id` */
    int64_t run_end_ns; /* of the run around it */
    bool may_be_empty;  /* it need not launch anything */
} xt_ort_launch;

typedef struct xt_ort_kernel {
    uint64_t id; /* of its node's name */
    uint64_t op_id;
    int64_t start_ns;
    int64_t ns;
    int64_t order;        /* of its own event */
    int64_t follows;      /* the order of the node that it comes directly after, or 0 */
    uint64_t correlation; /* the node's start on another clock, in microseconds; 0 if unknown */
    uint64_t program;     /* the same again means another launch */
    bool own_clock;       /* its start says nothing of the host's times */
    bool begins_launch;
} xt_ort_kernel;

/* Launches, with the runs among them, and kernels are added to these, each sorted by time. */
typedef struct xt_ort_pairing {
    xt_sorter launches;
    xt_sorter kernels;
    bool by_place; /* each kernel is where ONNX Runtime put it, which it did by an id */
    bool by_op;    /* some kernels name only their node's op */
    uint64_t stray_kernels;
} xt_ort_pairing;

xt_ort_pairing xt_ort_pairing_start(void);

/* Calls `take` for each launch. The span's device_ns is the sum of its kernels, or else negative.
 */
exectime_status *xt_ort_pair(xt_ort_pairing *pairing,
                             exectime_status *(*take)(void *user, const xt_ort_launch *launch),
                             void *user);

void xt_ort_pairing_release(xt_ort_pairing *pairing);

#endif
