#include "importers/onnxruntime/onnxruntime.h"

#include "importers/onnxruntime/kernels.h"
#include "importers/onnxruntime/keys.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"
#include "libprofiler/model/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const xt_runtime onnxruntime = {
    .host_backend = XT_ORT_HOST,
    .writes_parents_last = true,
    .syntax_advice = "older releases of ONNX Runtime write node names unescaped, so a quote or a "
                     "backslash in one breaks the profile: rename the node, or escape it here",
    .runs = {.event = "model_run",
             .first_is_cold = true,
             .may_be_empty = true,
             .layers_are_nodes = true},
};

typedef struct reader {
    xt_chrome_trace trace;
    xt_ort_kernels kernels;
    xt_ort_matcher *matcher; /* may be NULL */
    xt_ort_node node;
    char *name;
    size_t name_capacity;
    uint64_t failed_ops;
    bool lacks_sizes;
    bool lacks_providers;
    unsigned host_threads; /* of the CPU provider's pool, the caller's included */
} reader;

static exectime_status *read_op(reader *file, json_object *event)
{
    xt_ort_node *node = &file->node;
    xt_trace_span span;
    XT_TRY(xt_chrome_trace_read_span(&file->trace, event, XT_SPAN_OP, &span));
    XT_TRY(xt_ort_read_node(event, node));
    if (xt_ort_node_failed(node)) {
        file->failed_ops++;
        return NULL;
    }
    file->lacks_sizes |= !node->has_sizes && !node->has_shapes;
    file->lacks_providers |= !node->has_provider;
    if (node->threads > file->host_threads && strcmp(node->provider, XT_ORT_HOST) == 0)
        file->host_threads = node->threads;
    XT_TRY(xt_ort_describe_span(&file->trace.timeline.catalog, file->matcher, node, &span));
    return xt_ort_kernels_add_span(&file->kernels, &span, node);
}

static exectime_status *read_node(reader *file, json_object *event)
{
    const char *name;
    XT_TRY(xt_json_get_text(event, "name", &name));
    size_t length = xt_ort_node_name_length(name);
    if (length == SIZE_MAX)
        return NULL;
    XT_TRY(XT_RESERVE(file->name, file->name_capacity, length + 1));
    *(char *)mempcpy(file->name, name, length) = '\0';
    file->node.name = file->name;
    return xt_error_within(read_op(file, event), "node \"%.200s\"", file->name);
}

static exectime_status *read_run(reader *file, json_object *event)
{
    xt_trace_span span;
    XT_TRY(xt_chrome_trace_read_span(&file->trace, event, XT_SPAN_RUN, &span));
    return xt_ort_kernels_add_span(&file->kernels, &span, NULL);
}

static exectime_status *read_event(void *user, json_object *event)
{
    reader *file = user;
    XT_TRY(xt_json_check_type(event, "an event", json_type_object));
    const char *category = xt_chrome_text(event, "cat");
    if (strcmp(category, "Node") == 0)
        return read_node(file, event);
    if (strcmp(category, "Kernel") == 0 || strcmp(category, "Api") == 0)
        return xt_ort_kernels_read(&file->kernels, event, category[0] == 'A');
    if (strcmp(category, "Session") == 0 && strcmp(xt_chrome_text(event, "name"), "model_run") == 0)
        return xt_error_within(read_run(file, event), "model_run");
    return NULL;
}

static bool gives_threads(const exectime_import_options *options)
{
    xt_setting setting = {.key = "threads", .key_length = strlen("threads")};
    bool given = options->device && xt_device_find_setting(options->device, &setting);
    for (size_t i = 0; i < options->setting_count; i++)
        given |= strncmp(options->settings[i], "threads=", strlen("threads=")) == 0;
    return given;
}

/* Times on several threads must not merge with those on one. */
static exectime_status *add_threads_to_host(reader *file)
{
    xt_file_reading *reading = file->trace.reading;
    if (file->host_threads < 2 || gives_threads(reading->options))
        return NULL;
    xt_trace_device *host;
    XT_TRY(xt_chrome_catalog_device(&file->trace.timeline.catalog, XT_ORT_HOST, 0, &host));
    snprintf(reading->added_setting, sizeof reading->added_setting, "threads=%u",
             file->host_threads);
    char name[sizeof reading->added_setting + 2];
    snprintf(name, sizeof name, "[%s]", reading->added_setting);
    return xt_chrome_catalog_name_device(&file->trace.timeline.catalog, host, name);
}

static void warn_of_gaps(const reader *file)
{
    const xt_file_reading *reading = file->trace.reading;
    if (file->failed_ops)
        xt_warn(reading,
                "left out %" PRIu64 " of its Node events, which have no output and so failed",
                file->failed_ops);
    if (file->lacks_sizes && !file->matcher)
        xt_warn(reading, "it has no sizes, as it is from an old release of ONNX Runtime, so all "
                         "nodes of an op share one entry; --model adds sizes");
    if (file->lacks_providers && !reading->options->backend)
        xt_warn(reading, "it names no provider, so its ops are taken to have run on " XT_ORT_HOST);
}

static exectime_status *finish(reader *file)
{
    XT_TRY(xt_ort_kernels_finish(&file->kernels));
    if (!file->trace.samples && file->failed_ops)
        return xt_error(EXECTIME_ERROR_FORMAT, "the profile has no ops but those that failed");
    /* A run stops at a node that fails. */
    if (file->matcher && file->trace.samples && file->trace.runs > file->failed_ops)
        XT_TRY(xt_ort_matcher_check_all_ran(file->matcher));
    XT_TRY(add_threads_to_host(file));
    warn_of_gaps(file);
    return xt_chrome_trace_finish(&file->trace);
}

static exectime_status *read_all(reader *file, xt_file_reading *reading)
{
    if (reading->options->model)
        XT_TRY(xt_ort_matcher_new(reading->options->model, &file->matcher));
    XT_TRY(xt_chrome_trace_read(&file->trace,
                                &(xt_chrome_visitor){.event = read_event, .user = file}));
    return xt_error_within(finish(file), "%s", reading->file.path);
}

static exectime_status *read_profile(xt_file_reading *reading)
{
    reader file = {.trace = xt_chrome_trace_start(reading, &onnxruntime)};
    file.kernels = (xt_ort_kernels){.trace = &file.trace, .pairing = xt_ort_pairing_start()};
    exectime_status *status = read_all(&file, reading);
    xt_ort_kernels_release(&file.kernels);
    xt_chrome_trace_release(&file.trace);
    xt_ort_matcher_free(file.matcher);
    xt_ort_node_release(&file.node);
    free(file.name);
    return status;
}

static bool is_telling(json_object *event)
{
    return xt_is_one_of(xt_chrome_text(event, "cat"), (const char *[]){"Session", "Node", NULL});
}

/* It also takes a trace that cannot be read, to say what is wrong with it. */
static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    xt_chrome_match match;
    XT_TRY(xt_chrome_probe(file, is_telling, NULL, &match));
    *recognised = match != XT_CHROME_OTHER;
    return NULL;
}

const xt_importer xt_onnxruntime_importer = {probe, read_profile};
