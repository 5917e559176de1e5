/* Placing each kernel and copy at its launch, which has the same "correlation" and comes anywhere
 * in the file. "External id" means different things in different versions of PyTorch, so it counts
 * only for a kernel whose launch is missing. */
#ifndef XT_PYTORCH_KERNELS_H
#define XT_PYTORCH_KERNELS_H

#include "importers/chrome/trace.h"

typedef struct xt_pytorch_kernels {
    xt_chrome_trace *trace;
    xt_sorter launches, ops;                          /* where each is, by its id */
    xt_sorter by_stream, by_device, by_launch, by_op; /* commands go through these in turn */
    uint64_t first_launch_id;                         /* 0 if there is none */
    int64_t first_launched_ns;                        /* when a command with a launch first ran */

    uint64_t commands;
    uint64_t impossible;   /* commands whose durations cannot be true */
    uint64_t queued;       /* commands that were launched before the trace began */
    uint64_t empty_graphs; /* launches of graphs that have no commands */
} xt_pytorch_kernels;

xt_pytorch_kernels xt_pytorch_kernels_start(xt_chrome_trace *trace);

/* Takes any span, and adds it to the trace now or when finishing. */
exectime_status *xt_pytorch_kernels_add(xt_pytorch_kernels *kernels, json_object *event,
                                        const xt_trace_span *span);
exectime_status *xt_pytorch_kernels_finish(xt_pytorch_kernels *kernels);
void xt_pytorch_kernels_release(xt_pytorch_kernels *kernels);

#endif
