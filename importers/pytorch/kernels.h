/* Giving each op the time of its kernels, which come anywhere in the file and name it by an id. */
#ifndef XT_PYTORCH_KERNELS_H
#define XT_PYTORCH_KERNELS_H

#include "importers/chrome/trace.h"

/* An id of 0 is none. */
typedef struct xt_pytorch_span {
    xt_trace_span span;
    uint64_t id;        /* its "External id"; for a call of the driver, its "correlation" */
    uint64_t launch_id; /* of a kernel or copy: its "correlation" */
} xt_pytorch_span;

typedef struct xt_pytorch_kernels {
    xt_chrome_trace *trace;
    xt_sorter owners; /* ops, annotations and runs */
    xt_sorter calls;
    xt_sorter commands;
    xt_sorter opless; /* commands, by their launch */
    bool has_commands;
} xt_pytorch_kernels;

xt_pytorch_kernels xt_pytorch_kernels_start(xt_chrome_trace *trace);

/* Takes every span, and adds it to the trace now or when finishing. */
exectime_status *xt_pytorch_kernels_add(xt_pytorch_kernels *kernels, const xt_pytorch_span *span);

/* Devices must have their names by now. */
exectime_status *xt_pytorch_kernels_finish(xt_pytorch_kernels *kernels);
void xt_pytorch_kernels_release(xt_pytorch_kernels *kernels);

#endif
