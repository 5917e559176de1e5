/* What a runtime's reader turns events into. */
#ifndef XT_CHROME_SPAN_H
#define XT_CHROME_SPAN_H

#include "importers/chrome/catalog.h"

typedef enum xt_trace_span_kind {
    XT_SPAN_RUN,
    XT_SPAN_OP,
    XT_SPAN_ANNOTATION, /* labels the ops in it, and is not self time of an op around it */
    XT_SPAN_MODULE,     /* only labels the ops in it */
    XT_SPAN_CALL,       /* a call of the driver, which is not self time of the op around it */
    /* A kernel or a copy, with the thread, times and order of its launch. A kernel's time goes to
     * the innermost op around it. A transfer, or a kernel in no op, is a sample of its own. */
    XT_SPAN_COMMAND,
} xt_trace_span_kind;

typedef struct xt_trace_span {
    uint64_t thread;
    int64_t start_ns; /* on the host's clock */
    int64_t end_ns;
    int64_t order; /* of two spans with the same times, the lower holds the other */
    /* Of its own kernels. Negative for an op that is timed by the host, and for a command whose
     * time is not known. */
    int64_t device_ns;
    int64_t device_start_ns; /* when a command began on its device */
    int64_t idle_ns;         /* how long the device had then been idle */
    const xt_trace_op *op;
    const char *label; /* "" for that of the annotations and modules around it */
    xt_trace_device *device;
    xt_trace_device *destination; /* makes the op a transfer from `device` */
    xt_trace_span_kind kind;
    /* Whether it can hold other ops. Of two spans that start in the same microsecond, one that can
     * comes first. */
    bool encloses;
    bool is_bookkeeping;    /* a view or the like: in a trace with kernels it is no layer */
    bool has_vague_name;    /* an op whose kernels are kept under their own names */
    bool was_queued_before; /* a command that was launched before the trace began */
} xt_trace_span;

static inline bool xt_trace_span_is_sample(const xt_trace_span *span)
{
    return span->kind == XT_SPAN_OP || span->kind == XT_SPAN_COMMAND;
}

#endif
