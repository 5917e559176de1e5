/* What a runtime's reader turns events into. */
#ifndef XT_CHROME_SPAN_H
#define XT_CHROME_SPAN_H

#include "importers/chrome/catalog.h"

typedef enum xt_trace_span_kind {
    XT_SPAN_RUN,
    XT_SPAN_OP,
    XT_SPAN_ANNOTATION, /* labels the ops in it, and is taken off the self time of an op around it
                         */
    XT_SPAN_MODULE,     /* only labels them */
    XT_SPAN_CALL,       /* is only taken off the op around it, as a call of the driver is */
    /* A kernel or copy that is a sample of its own. To be part of another span, it has that one's
     * thread, times and order. */
    XT_SPAN_COMMAND,
} xt_trace_span_kind;

typedef struct xt_trace_span {
    uint64_t thread;
    int64_t start_ns; /* on the host's clock */
    int64_t end_ns;
    int64_t order;     /* of two spans with the same times, the lower holds the other */
    int64_t device_ns; /* of its own kernels; negative if it is timed by the host */
    const xt_trace_op *op;
    const char *label; /* "" for that of the annotations and modules around it */
    xt_trace_device *device;
    xt_trace_device *destination; /* makes the op a transfer from `device` */
    xt_trace_span_kind kind;
    /* False for an op that is not expected to hold others. That decides where times that were cut
     * to microseconds leave a doubt. */
    bool encloses;
    bool is_bookkeeping; /* if it launches nothing, it is an entry but no layer */
} xt_trace_span;

#endif
