#include "importers/chrome/trace.h"

#include "importers/chrome/find_runs.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <inttypes.h>
#include <stdio.h>

xt_chrome_trace xt_chrome_trace_start(xt_file_reading *reading, const xt_runtime *runtime)
{
    reading->host_backend = runtime->host_backend;
    return (xt_chrome_trace){
        .reading = reading,
        .runtime = runtime,
        .timeline = {.slack_ns = runtime->has_fractions ? 0 : XT_MICROSECOND,
                     .parents_join_device = runtime->parents_join_device,
                     .spans = XT_SPANS_BY_TIME,
                     .found_runs = XT_SPANS_BY_TIME,
                     .catalog.keeps_tensors = reading->typical_run != NULL},
    };
}

static exectime_status *explain(const xt_runtime *runtime, exectime_status *status)
{
    if (!runtime->syntax_advice || !strstr(exectime_status_message(status), "not valid JSON"))
        return status;
    exectime_status *explained = xt_error(EXECTIME_ERROR_FORMAT, "%s (%s)",
                                          exectime_status_message(status), runtime->syntax_advice);
    exectime_status_free(status);
    return explained;
}

exectime_status *xt_chrome_trace_read(xt_chrome_trace *trace, const xt_chrome_visitor *visitor)
{
    xt_file_reading *reading = trace->reading;
    xt_json_stream *stream = &reading->file.stream;
    uint64_t events;
    exectime_status *status = xt_chrome_read(stream, visitor, &events);
    if (!status)
        return NULL;
    if (!stream->ended_early)
        return xt_json_locate(stream, explain(trace->runtime, status));
    exectime_status_free(status);
    reading->ends_early = true;
    xt_warn(reading,
            "the file ends early, in line %" PRIu64 "; its %" PRIu64 " whole events were read",
            stream->place.line, events);
    return NULL;
}

/* Stores keep this, so it must not depend on the machine, or ever change. */
static uint64_t hash_of_first_op(json_object *event, const xt_trace_span *span)
{
    char text[256];
    snprintf(text, sizeof text, "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %.100s",
             xt_chrome_id(event, "pid"), xt_chrome_id(event, "tid"), span->start_ns, span->end_ns,
             xt_chrome_text(event, "name"));
    return xt_chrome_hash(0, text, strlen(text)) | 1;
}

exectime_status *xt_chrome_trace_read_span(xt_chrome_trace *trace, json_object *event,
                                           xt_trace_span_kind kind, xt_trace_span *span)
{
    const xt_runtime *runtime = trace->runtime;
    const uint64_t ids[] = {xt_chrome_id(event, "pid"), xt_chrome_id(event, "tid")};
    trace->spans_read++;
    *span = (xt_trace_span){
        .thread = xt_chrome_hash(0, ids, sizeof ids),
        .order = runtime->writes_parents_last ? -trace->spans_read : trace->spans_read,
        .device_ns = -1,
        .label = "",
        .kind = kind,
        .encloses = true,
    };
    exectime_status *status = xt_chrome_time(event, "dur", runtime->has_fractions, &span->end_ns);
    /* A device's clock can give a negative or a huge duration. That costs only this command. */
    if (status && (kind != XT_SPAN_COMMAND || !xt_json_is_files_fault(status)))
        return status;
    if (status)
        span->end_ns = 0;
    else if (kind == XT_SPAN_COMMAND)
        span->device_ns = span->end_ns;
    exectime_status_free(status);
    XT_TRY(xt_chrome_time(event, "ts", runtime->has_fractions, &span->start_ns));
    span->end_ns += span->start_ns;
    if (!trace->reading->beginning && xt_trace_span_is_sample(span))
        trace->reading->beginning = hash_of_first_op(event, span);
    return NULL;
}

exectime_status *xt_chrome_trace_add(xt_chrome_trace *trace, const xt_trace_span *span)
{
    trace->runs += span->kind == XT_SPAN_RUN;
    trace->samples += xt_trace_span_is_sample(span);
    return xt_sorter_add(&trace->timeline.spans, span);
}

static exectime_status *find_runs(xt_chrome_trace *trace)
{
    xt_found_runs found;
    XT_TRY(xt_chrome_find_runs(&trace->timeline, &found));
    trace->runs = found.count;
    const char *event = trace->runtime->runs.event;
    if (found.range)
        xt_warn(trace->reading, "it has no %s, so each range like \"%s\" is taken for a run", event,
                found.range);
    else if (found.count)
        xt_warn(trace->reading,
                "it has no %s, so the %" PRIu64 " repeats of its ops are taken for runs", event,
                found.count);
    return NULL;
}

exectime_status *xt_chrome_trace_finish(xt_chrome_trace *trace)
{
    xt_file_reading *reading = trace->reading;
    if (!trace->samples)
        return xt_error(EXECTIME_ERROR_FORMAT, "the profile has no ops: %s",
                        reading->ends_early ? "the file ends early, before the first"
                                            : "no model ran while the profiler was on");
    if (!trace->runs && trace->runtime->may_mark_no_runs)
        XT_TRY(find_runs(trace));
    if (reading->typical_run)
        return xt_hand_over_typical_run(&trace->timeline, &trace->runtime->runs, reading);
    return xt_hand_over_samples(&trace->timeline, &trace->runtime->runs, trace->runs, reading);
}

void xt_chrome_trace_release(xt_chrome_trace *trace)
{
    xt_sorter_release(&trace->timeline.spans);
    xt_sorter_release(&trace->timeline.found_runs);
    xt_chrome_catalog_release(&trace->timeline.catalog);
}
