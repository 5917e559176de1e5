/* A GPU's times. A node's own event times only the launch, and its kernels have events apart: of
 * the category Kernel from CUDA and its plugin, and Api from WebGPU. */
#ifndef XT_ORT_KERNELS_H
#define XT_ORT_KERNELS_H

#include "importers/chrome/trace.h"
#include "importers/onnxruntime/event.h"
#include "importers/onnxruntime/pairing.h"

typedef struct xt_ort_thread_end {
    uint64_t thread;
    int64_t ns;
} xt_ort_thread_end;

/* Set the first two, and leave the rest zero. */
typedef struct xt_ort_kernels {
    xt_chrome_trace *trace;
    xt_ort_pairing pairing;

    xt_ort_launch last;         /* the last node or run; it has an op only if it is a launch */
    xt_ort_thread_end ends[13]; /* of the last events of a few threads */
    bool times_go_back;         /* so the file was not sorted by time */
    bool out_of_place;          /* a kernel does not follow its node, or the file was reordered */
    bool has_copies[2];         /* the kernels of transfers from the host, and to it */
    xt_sorter unpaired;         /* launches without kernels */
    uint64_t lost_nodes;
    const char *first_lost;
} xt_ort_kernels;

/* Takes every node and run, and adds it to the trace now or when finishing. `ran` is NULL for a
 * run. */
exectime_status *xt_ort_kernels_add_span(xt_ort_kernels *kernels, const xt_trace_span *span,
                                         const xt_ort_node *ran);

/* Takes an event of the category Kernel or Api. */
exectime_status *xt_ort_kernels_read(xt_ort_kernels *kernels, json_object *event, bool is_api);

/* Warns of what could not be paired, and of providers with only launch times. */
exectime_status *xt_ort_kernels_finish(xt_ort_kernels *kernels);
void xt_ort_kernels_release(xt_ort_kernels *kernels);

#endif
