#include "importers/onnxruntime/profile.h"

#include "importers/onnxruntime/keys.h"
#include "importers/onnxruntime/providers.h"
#include "importers/onnxruntime/runs.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"
#include "libprofiler/base/saturate.h"

#include <inttypes.h>
#include <stdlib.h>

#define OP_SUFFIX "_kernel_time"

/* A profile begins with events of its session, so another program's trace need not be read out. */
#define MAX_FOREIGN_EVENTS 1000

typedef struct reader {
    xt_json_stream *stream;
    const xt_read_options *options;
    xt_ort_node node;
    xt_ort_keys keys;
    xt_ort_runs runs;

    /* The last op stays open, because the kernels that it launched come after it. */
    xt_ort_key *open_key;
    xt_ort_span open_span;
    int64_t open_device_ns; /* negative until it has a kernel */
    char *open_name;
    size_t open_name_capacity;

    bool recognised;
    bool like_pytorch;
    uint64_t events;
    uint64_t ops;
    uint64_t failed_ops;
    uint64_t kernels;
    uint64_t stray_kernels;
} reader;

/* "" if it is absent or no string. */
static const char *text_of(json_object *object, const char *key)
{
    json_object *value = xt_json_find(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static exectime_status *close_op(reader *file)
{
    xt_ort_key *open = file->open_key;
    file->open_key = NULL;
    if (!open)
        return NULL;
    return xt_ort_runs_add_op(&file->runs, open, &file->open_span, file->open_device_ns);
}

static exectime_status *open_op(reader *file, json_object *event)
{
    XT_TRY(xt_ort_read_span(event, &file->open_span));
    XT_TRY(xt_ort_read_node(event, &file->node));
    if (xt_ort_node_failed(&file->node)) {
        file->failed_ops++;
        return NULL;
    }
    file->open_device_ns = -1;
    file->ops++;
    return xt_ort_keys_find(&file->keys, &file->node, &file->open_key);
}

static exectime_status *read_node(reader *file, json_object *event)
{
    const char *name;
    XT_TRY(xt_json_get_text(event, "name", &name));
    size_t length = strlen(name);
    if (length < strlen(OP_SUFFIX) || strcmp(name + length - strlen(OP_SUFFIX), OP_SUFFIX) != 0)
        return NULL;
    length -= strlen(OP_SUFFIX);
    XT_TRY(close_op(file));
    XT_TRY(XT_RESERVE(file->open_name, file->open_name_capacity, length + 1));
    *(char *)mempcpy(file->open_name, name, length) = '\0';
    file->node.name = file->open_name;
    return xt_error_within(open_op(file, event), "node \"%.200s\"", file->open_name);
}

/* Releases before parent_name give only the op. A kernel with neither belongs to the session. */
static bool belongs_to_open_op(const reader *file, json_object *args)
{
    const char *parent = text_of(args, "parent_name");
    if (!file->open_key || !parent[0])
        return file->open_key && strcmp(text_of(args, "op_name"), file->open_key->signature) == 0;
    size_t length = strlen(file->open_name);
    return strncmp(parent, file->open_name, length) == 0 &&
           (strcmp(parent + length, OP_SUFFIX) == 0 || !parent[length]);
}

static exectime_status *read_kernel(reader *file, json_object *event)
{
    if (!belongs_to_open_op(file, xt_json_find(event, "args"))) {
        file->stray_kernels++;
        return NULL;
    }
    int64_t ns;
    XT_TRY(xt_ort_read_time(event, "dur", &ns));
    file->open_device_ns = file->open_device_ns < 0 ? ns : xt_add_ns(file->open_device_ns, ns);
    file->kernels++;
    return NULL;
}

static exectime_status *read_session(reader *file, json_object *event)
{
    if (strcmp(text_of(event, "name"), "model_run") != 0)
        return NULL;
    xt_ort_span span;
    XT_TRY(xt_error_within(xt_ort_read_span(event, &span), "model_run"));
    XT_TRY(close_op(file));
    return xt_ort_runs_end_run(&file->runs, &span);
}

static exectime_status *read_event(reader *file, json_object *event)
{
    const char *category = text_of(event, "cat");
    bool node = strcmp(category, "Node") == 0;
    if (node || strcmp(category, "Session") == 0) {
        file->recognised = true;
        return node ? read_node(file, event) : read_session(file, event);
    }
    if (!file->recognised) {
        file->like_pytorch |= strcmp(category, "cpu_op") == 0 || strcmp(category, "Operator") == 0;
        return NULL;
    }
    XT_TRY(xt_json_check_type(event, "an event", json_type_object));
    return strcmp(category, "Kernel") == 0 ? read_kernel(file, event) : NULL;
}

static exectime_status *explain_syntax(const reader *file, exectime_status *status)
{
    if (exectime_status_code(status) != EXECTIME_ERROR_FORMAT || !file->recognised ||
        !strstr(exectime_status_message(status), "JSON"))
        return status;
    exectime_status *explained = xt_error(EXECTIME_ERROR_FORMAT,
                                          "%s (older releases of ONNX Runtime write node names "
                                          "unescaped, so a quote or a backslash in one "
                                          "breaks the profile: rename the node, or escape it here)",
                                          exectime_status_message(status));
    exectime_status_free(status);
    return explained;
}

static bool is_foreign(const reader *file)
{
    return !file->recognised && file->events >= MAX_FOREIGN_EVENTS;
}

static exectime_status *read_events(reader *file)
{
    XT_TRY(xt_json_enter_array(file->stream));
    for (; !is_foreign(file); file->events++) {
        bool more;
        json_object *event;
        XT_TRY(xt_json_next_element(file->stream, &more));
        if (!more)
            break;
        XT_TRY(explain_syntax(file, xt_json_read(file->stream, &event)));
        XT_TRY(read_event(file, event));
    }
    return NULL;
}

static exectime_status *read_wrapper(reader *file)
{
    XT_TRY(xt_json_enter_object(file->stream));
    while (!is_foreign(file)) {
        const char *name;
        XT_TRY(xt_json_next_member(file->stream, &name));
        if (!name)
            break;
        file->like_pytorch |= strcmp(name, "deviceProperties") == 0;
        XT_TRY(strcmp(name, "traceEvents") == 0 ? read_events(file) : xt_json_skip(file->stream));
    }
    return NULL;
}

static exectime_status *read_document(reader *file)
{
    int byte;
    XT_TRY(xt_json_peek(file->stream, &byte));
    XT_TRY(byte == '{' ? read_wrapper(file) : read_events(file));
    return is_foreign(file) ? NULL : xt_json_finish(file->stream);
}

static exectime_status *why_no_ops(const reader *file)
{
    if (!file->recognised && (file->events || file->like_pytorch))
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "this is %s, which is unsupported: the only traces that can be read are "
                        "ONNX Runtime's profiles",
                        file->like_pytorch ? "a PyTorch trace"
                                           : "another program's trace, or another kind of list");
    if (file->failed_ops)
        return xt_error(EXECTIME_ERROR_FORMAT, "the profile has no ops but those that failed");
    return xt_error(EXECTIME_ERROR_FORMAT, "the profile has no ops: %s",
                    file->stream->ended_early ? "the file ends early, before the first"
                                              : "no model ran while it was recorded");
}

static void warn_of_doubts(const reader *file)
{
    const xt_read_options *options = file->options;
    const xt_json_stream *stream = file->stream;
    if (stream->ended_early)
        xt_warn(options->warn, options->user,
                "%s:%" PRIu64 ": the file ends early; its %" PRIu64 " whole events were read",
                stream->path, stream->place.line, file->events);
    else if (!file->runs.ended && file->runs.warmup)
        xt_warn(options->warn, options->user,
                "%s: it has no model_run event, so no run could be left out as warm-up",
                stream->path);
    if (file->failed_ops)
        xt_warn(options->warn, options->user,
                "%s: left out %" PRIu64 " of its Node events, which have no output and so failed",
                stream->path, file->failed_ops);
    if (file->stray_kernels)
        xt_warn(options->warn, options->user,
                "%s: left out %" PRIu64 " of its Kernel events, which follow no node of theirs",
                stream->path, file->stray_kernels);
    for (const xt_device_index *provider = file->runs.kept.backends; provider && !file->kernels;
         provider = provider->hh.next)
        if (xt_ort_provider_is_asynchronous(provider->id))
            xt_warn(options->warn, options->user,
                    "%s: no node has Kernel events, so the times of %s are launch times, not the "
                    "device's",
                    stream->path, provider->id);
}

static exectime_status *finish(reader *file, xt_table *table)
{
    if (!file->ops)
        return why_no_ops(file);
    /* An op at the very end of a file that was cut short may have lost its kernels. */
    if (!(file->stream->ended_early && file->kernels && file->open_device_ns < 0))
        XT_TRY(close_op(file));
    /* A run stops at a node that fails. */
    if (file->keys.matcher && file->runs.ended > file->failed_ops)
        XT_TRY(xt_ort_matcher_check_all_ran(file->keys.matcher));
    XT_TRY(xt_ort_keys_flush(&file->keys));
    XT_TRY(xt_ort_runs_finish(&file->runs, !file->options->has_warmup));
    if (!file->runs.kept.series)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "a warm-up of %" PRIu64
                        " leaves nothing: the number of whole runs is %" PRIu64,
                        file->runs.warmup, file->runs.ended);
    warn_of_doubts(file);
    return xt_ort_add_as_backends(&file->runs.kept, file->options, file->stream->path, table);
}

static exectime_status *read_profile(reader *file, xt_table *table)
{
    if (file->options->model)
        XT_TRY(xt_ort_matcher_new(file->options->model, &file->keys.matcher));
    exectime_status *status = read_document(file);
    if (status && !file->stream->ended_early)
        return xt_json_locate(file->stream, status);
    exectime_status_free(status);
    return xt_error_within(finish(file, table), "%s", file->stream->path);
}

exectime_status *xt_onnxruntime_read(xt_json_stream *stream, const xt_read_options *options,
                                     xt_table *table)
{
    reader file = {.stream = stream, .options = options};
    file.keys.table = &file.runs.kept;
    file.runs.warmup = file.options->has_warmup ? file.options->warmup_runs : 1;
    stream->allow_trailing_comma = true;
    exectime_status *status = read_profile(&file, table);
    xt_ort_runs_release(&file.runs);
    xt_ort_keys_release(&file.keys);
    xt_ort_matcher_free(file.keys.matcher);
    xt_ort_node_release(&file.node);
    free(file.open_name);
    return status;
}
