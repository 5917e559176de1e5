/* Importing any runtime's trace in Chrome's format. Its reader turns events into spans, in any
 * order, and this does the rest: nesting, runs, labels, the warm-up and samples. Spans wait in a
 * temporary file, so memory grows only with the number of different ops and labels.
 *
 * A reader calls start, read, finish and release. For each event, its visitor calls read_span and
 * add. */
#ifndef XT_CHROME_TRACE_H
#define XT_CHROME_TRACE_H

#include "importers/chrome/events.h"
#include "importers/chrome/handover.h"

typedef struct xt_runtime {
    const char *host_backend;
    bool has_fractions;        /* of microseconds; else times were cut to whole ones */
    bool writes_parents_last;  /* after the ops in them */
    bool parents_join_device;  /* as in xt_chrome_timeline */
    bool may_mark_no_runs;     /* so that they have to be found */
    const char *syntax_advice; /* follows an error in the JSON; may be NULL */
    xt_run_rules runs;
} xt_runtime;

typedef struct xt_chrome_trace {
    xt_file_reading *reading;
    const xt_runtime *runtime;
    xt_chrome_timeline timeline;
    int64_t spans_read;
    uint64_t runs;
    uint64_t samples;
} xt_chrome_trace;

xt_chrome_trace xt_chrome_trace_start(xt_file_reading *reading, const xt_runtime *runtime);

/* A file that ends early is no error, but a warning. */
exectime_status *xt_chrome_trace_read(xt_chrome_trace *trace, const xt_chrome_visitor *visitor);

/* A span with the event's thread and times, timed by the host and with no label. */
exectime_status *xt_chrome_trace_read_span(xt_chrome_trace *trace, json_object *event,
                                           xt_trace_span_kind kind, xt_trace_span *span);
exectime_status *xt_chrome_trace_add(xt_chrome_trace *trace, const xt_trace_span *span);

/* Fills the reading. Errors do not name the file. */
exectime_status *xt_chrome_trace_finish(xt_chrome_trace *trace);
void xt_chrome_trace_release(xt_chrome_trace *trace);

#endif
