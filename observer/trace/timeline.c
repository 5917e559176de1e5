#include "observer/trace/timeline.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "libprofiler/base/system.h"
#include "libprofiler/model/names.h"
#include "observer/trace/event_file.h"
#include "observer/trace/queue_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A queue's rows pose as threads, with ids past the largest that Linux gives to a real one. */
#define FIRST_ROW_THREAD 5000000
#define REMEMBERED_NAMES 256
/* With these, an event fits in a page unless its texts are mostly escapes. */
#define MAX_SHOWN_NAME 512
#define MAX_SHOWN_SHAPE 1536

struct xt_timeline {
    xt_event_file file;
    xt_queue_rows rows;
    uint64_t links_made;
    pid_t process;
    /* Caches: to name one again does no harm. */
    pid_t named_processes[REMEMBERED_NAMES];
    pid_t named_threads[REMEMBERED_NAMES];
};

/* Leaves out an absent text, cuts a long one, and shows malformed bytes as '?'. */
static void put_cut_text(json_object **into, const char *key, const char *text, size_t limit)
{
    if (!text || !text[0])
        return;
    char shown[MAX_SHOWN_SHAPE + sizeof "...."
                                        "..."];
    char *end = shown;
    while (*text && end < shown + limit) {
        size_t length = xt_utf8_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "?");
        text += length ? length : 1;
    }
    stpcpy(end, *text ? "..." : "");
    xt_json_put(into, key, json_object_new_string(shown));
}

static void put_text(json_object **into, const char *key, const char *text)
{
    put_cut_text(into, key, text, MAX_SHOWN_NAME);
}

/* Microseconds with three decimals, from integers: exact, and the same in every locale. */
static void put_time(json_object **into, const char *key, int64_t ns)
{
    char text[32];
    ns = ns > 0 ? ns : 0;
    snprintf(text, sizeof text, "%" PRId64 ".%03d", ns / XT_MICROSECOND,
             (int)(ns % XT_MICROSECOND));
    xt_json_put(into, key, json_object_new_double_s((double)ns / (double)XT_MICROSECOND, text));
}

static void put_id(json_object **into, const char *key, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    xt_json_put(into, key, json_object_new_string(text));
}

static json_object *begin_event(const xt_timeline *timeline, const char *phase, const char *name,
                                int64_t thread)
{
    json_object *event = json_object_new_object();
    put_text(&event, "ph", phase);
    put_text(&event, "name", name && name[0] ? name : "?");
    xt_json_put(&event, "pid", json_object_new_int64(timeline->process));
    xt_json_put(&event, "tid", json_object_new_int64(thread));
    return event;
}

static void end_event(xt_timeline *timeline, json_object *event)
{
    const char *text = xt_json_text(event, false);
    if (text)
        xt_event_file_add(&timeline->file, text, strlen(text));
    else
        xt_event_file_fail(&timeline->file, xt_no_memory());
    json_object_put(event);
}

static void add_name(xt_timeline *timeline, const char *kind, int64_t thread, const char *name)
{
    json_object *event = begin_event(timeline, "M", kind, thread);
    json_object *arguments = json_object_new_object();
    put_text(&arguments, "name", name[0] ? name : "?");
    xt_json_put(&event, "args", arguments);
    end_event(timeline, event);
}

static bool needs_name(pid_t *named, pid_t id)
{
    pid_t *slot = &named[(unsigned)id % REMEMBERED_NAMES];
    bool is_new = *slot != id;
    *slot = id;
    return is_new;
}

void xt_timeline_speak_for(xt_timeline *timeline, pid_t process, const char *name)
{
    timeline->process = process;
    if (needs_name(timeline->named_processes, process))
        add_name(timeline, "process_name", process, name);
}

static void name_thread(xt_timeline *timeline, pid_t thread)
{
    if (!needs_name(timeline->named_threads, thread))
        return;
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/task/%d/comm", (int)timeline->process, (int)thread);
    FILE *file = fopen(text, "re");
    bool known = file && fgets(text, sizeof text, file);
    if (file)
        fclose(file);
    text[strcspn(text, "\n")] = '\0';
    add_name(timeline, "thread_name", thread, known ? text : "thread");
}

static void add_slice(xt_timeline *timeline, int64_t thread, const xt_slice *slice,
                      const char *link_end)
{
    json_object *event = begin_event(timeline, "X", slice->name, thread);
    put_text(&event, "cat", slice->category ? slice->category : "op");
    put_time(&event, "ts", slice->start_ns);
    put_time(&event, "dur", slice->end_ns - slice->start_ns);
    if (slice->link) {
        put_id(&event, "bind_id", slice->link);
        xt_json_put(&event, link_end, json_object_new_boolean(true));
    }
    json_object *arguments = json_object_new_object();
    put_text(&arguments, "label", slice->label);
    put_text(&arguments, "backend", slice->backend);
    put_text(&arguments, "to", slice->to);
    put_cut_text(&arguments, "shape", slice->shape, MAX_SHOWN_SHAPE);
    if (slice->size)
        xt_json_put(&arguments, "size", json_object_new_uint64(slice->size));
    if (slice->work)
        xt_json_put(&arguments, "work", json_object_new_uint64(slice->work));
    if (slice->quantized)
        xt_json_put(&arguments, "quantized", json_object_new_boolean(true));
    xt_json_put(&event, "args", arguments);
    end_event(timeline, event);
}

exectime_status *xt_timeline_create(const char *path, xt_timeline **timeline)
{
    *timeline = NULL;
    xt_timeline *made = calloc(1, sizeof *made);
    if (!made)
        return xt_no_memory();
    exectime_status *status = xt_event_file_create(&made->file, path);
    if (status) {
        free(made);
        return status;
    }
    xt_timeline_speak_for(made, getpid(), xt_program_name());
    xt_event_file_flush(&made->file);
    if (made->file.failure)
        return xt_failed(xt_timeline_close(made));
    *timeline = made;
    return NULL;
}

void xt_timeline_add_to_thread(xt_timeline *timeline, pid_t thread, const xt_slice *slice)
{
    name_thread(timeline, thread);
    add_slice(timeline, thread, slice, "flow_out");
}

void xt_timeline_add_to_queue(xt_timeline *timeline, const char *queue, const xt_slice *slice)
{
    xt_row_choice row;
    exectime_status *status =
        xt_queue_rows_place(&timeline->rows, queue, slice->start_ns, slice->end_ns, &row);
    if (status) {
        xt_event_file_fail(&timeline->file, status);
        return;
    }
    int64_t thread = FIRST_ROW_THREAD + (int64_t)row.id;
    if (row.is_new) {
        char name[MAX_SHOWN_NAME + 32];
        snprintf(name, sizeof name, "%.*s, row %zu", MAX_SHOWN_NAME, queue, row.index + 1);
        add_name(timeline, "thread_name", thread, row.index ? name : queue);
    }
    add_slice(timeline, thread, slice, "flow_in");
}

void xt_timeline_add_launch(xt_timeline *timeline, pid_t thread, int64_t enqueued_ns,
                            const char *queue, const xt_slice *slice)
{
    xt_slice command = *slice;
    command.link = ++timeline->links_made;
    /* An arrow cannot point back in time, as it would where the clocks are slightly apart. */
    int64_t mark_ns = enqueued_ns < slice->start_ns ? enqueued_ns : slice->start_ns;
    xt_slice mark = {
        .name = slice->name,
        .category = "enqueue",
        .start_ns = mark_ns,
        .end_ns = mark_ns,
        .link = command.link,
    };
    xt_timeline_add_to_thread(timeline, thread, &mark);
    xt_timeline_add_to_queue(timeline, queue, &command);
}

static void add_run_edge(xt_timeline *timeline, const char *phase, const char *name,
                         uint64_t number, int64_t ns)
{
    json_object *event = begin_event(timeline, phase, name, timeline->process);
    put_text(&event, "cat", "run");
    put_time(&event, "ts", ns);
    put_id(&event, "id", number);
    json_object *arguments = json_object_new_object();
    xt_json_put(&arguments, "number", json_object_new_uint64(number));
    xt_json_put(&event, "args", arguments);
    end_event(timeline, event);
}

void xt_timeline_add_run(xt_timeline *timeline, uint64_t number, const xt_slice *slice)
{
    add_run_edge(timeline, "b", slice->name, number, slice->start_ns);
    add_run_edge(timeline, "e", slice->name, number, slice->end_ns);
}

void xt_timeline_flush(xt_timeline *timeline)
{
    xt_event_file_flush(&timeline->file);
}

exectime_status *xt_timeline_close(xt_timeline *timeline)
{
    if (!timeline)
        return NULL;
    /* In a child, a thread that is gone may have been changing them. */
    if (!xt_event_file_is_inherited(&timeline->file))
        xt_queue_rows_clear(&timeline->rows);
    exectime_status *status = xt_event_file_close(&timeline->file);
    free(timeline);
    return status;
}
