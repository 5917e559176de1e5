/* The trace observer: it streams a timeline as Chrome trace JSON, for Perfetto or chrome://tracing.
 *
 * Ops appear on their threads, and their kernels and copies on their queues. What has finished is
 * written at the end of each run, and the file opens even if the program never closes it. */
#ifndef EXECTIME_TRACE_H
#define EXECTIME_TRACE_H

#include <exectime/observer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may call a trace, and several at once. A forked child adds nothing to it. */
typedef struct exectime_trace exectime_trace;

typedef struct exectime_trace_options {
    size_t struct_size;
    /* Ops that may wait for a device before further ones lose their commands; 0 means 16,384. */
    uint64_t max_pending;
} exectime_trace_options;

/* Makes the file, or replaces an earlier timeline. A file that holds anything else is left as it
 * is, with EXECTIME_ERROR_ARGUMENT, and so is one that another trace is still writing, with
 * EXECTIME_ERROR_IO. End the trace with exectime_trace_close. */
EXECTIME_API exectime_status *exectime_trace_open(const char *path,
                                                  const exectime_trace_options *options,
                                                  exectime_trace **trace);

/* The observer to give to an executor. It belongs to the trace. In a group, put it before a
 * profiler, so that its work stays out of the profiler's times. */
EXECTIME_API exectime_observer *exectime_trace_observer(exectime_trace *trace);

/* Once all runs have ended. Waits for unfinished commands, ends the file and frees the trace,
 * whatever it returns; NULL is accepted. Returns EXECTIME_ERROR_IO if a write ever failed, else
 * EXECTIME_ERROR_ARGUMENT for a negative timeout (INT64_MAX waits without limit), else
 * EXECTIME_ERROR_TIMEOUT if commands were still unfinished, else EXECTIME_ERROR_TIMER, with the
 * first cause, if anything was left out or an op was not ended properly. The file holds the rest
 * either way. */
EXECTIME_API exectime_status *exectime_trace_close(exectime_trace *trace, int64_t timeout_ns);

#ifdef __cplusplus
}
#endif

#endif
