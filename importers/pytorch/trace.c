#include "importers/pytorch/pytorch.h"

#include "importers/pytorch/kernels.h"
#include "importers/pytorch/ops.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

#define HOST "cpu"
#define GPU "cuda"
#define STEP_PREFIX "ProfilerStep#"
#define MODULE_PREFIX "nn.Module: "

/* A profiler's schedule has a warm-up of its own, and its last step is often an empty one. */
static const xt_runtime pytorch = {
    .host_backend = HOST,
    .has_fractions = true,
    .parents_join_device = true,
    .runs = {.event = "ProfilerStep"},
};

/* Those with a capital are of PyTorch 1. */
static const struct {
    const char *name;
    xt_trace_span_kind kind;
} categories[] = {
    {"cpu_op", XT_SPAN_OP},          {"cuda_runtime", XT_SPAN_CALL},
    {"kernel", XT_SPAN_COMMAND},     {"python_function", XT_SPAN_MODULE},
    {"cuda_driver", XT_SPAN_CALL},   {"user_annotation", XT_SPAN_ANNOTATION},
    {"gpu_memcpy", XT_SPAN_COMMAND}, {"gpu_memset", XT_SPAN_COMMAND},
    {"Operator", XT_SPAN_OP},        {"Runtime", XT_SPAN_CALL},
    {"Kernel", XT_SPAN_COMMAND},     {"Memcpy", XT_SPAN_COMMAND},
    {"Memset", XT_SPAN_COMMAND},
};

typedef struct reader {
    xt_chrome_trace trace;
    xt_chrome_catalog *catalog;
    xt_pytorch_kernels kernels;
    xt_pytorch_inputs inputs;
    xt_trace_device *host;
    bool has_ops;
    bool has_shapes;
    bool has_launches;
} reader;

/* False for an event that is not needed. */
static bool find_kind(json_object *event, xt_trace_span_kind *kind)
{
    if (strcmp(xt_chrome_text(event, "ph"), "X") != 0)
        return false;
    const char *category = xt_chrome_text(event, "cat");
    const char *name = xt_chrome_text(event, "name");
    for (size_t i = 0; i < XT_LENGTH(categories); i++) {
        if (strcmp(category, categories[i].name) != 0)
            continue;
        *kind = categories[i].kind;
        if ((*kind == XT_SPAN_OP || *kind == XT_SPAN_ANNOTATION) &&
            xt_begins_with(name, STEP_PREFIX))
            *kind = XT_SPAN_RUN;
        return *kind != XT_SPAN_MODULE || xt_begins_with(name, MODULE_PREFIX);
    }
    return false;
}

static exectime_status *find_gpu(reader *file, json_object *args, const char *key,
                                 xt_trace_device **gpu)
{
    XT_TRY(xt_chrome_catalog_device(file->catalog, GPU, (int64_t)xt_chrome_id(args, key), gpu));
    (*gpu)->has_kernels = true;
    return NULL;
}

static exectime_status *read_command(reader *file, json_object *event, xt_trace_span *span)
{
    json_object *args = xt_json_find(event, "args");
    const char *name = xt_chrome_text(event, "name");
    span->device_ns = span->end_ns - span->start_ns;
    XT_TRY(find_gpu(file, args, xt_json_find(args, "fromDevice") ? "fromDevice" : "device",
                    &span->device));
    if (xt_begins_with(name, "Memcpy HtoD")) {
        span->destination = span->device;
        span->device = file->host;
    } else if (xt_begins_with(name, "Memcpy DtoH")) {
        span->destination = file->host;
    } else if (xt_begins_with(name, "Memcpy PtoP")) {
        XT_TRY(find_gpu(file, args, "toDevice", &span->destination));
    }
    int64_t bytes = 0;
    if (xt_json_find(args, "bytes"))
        XT_TRY(xt_json_get_integer(args, "bytes", INT64_MAX / 2, &bytes));
    /* A size is of inputs and outputs together. */
    bytes *= xt_begins_with(name, "Memcpy") ? 2 : 1;
    return xt_pytorch_plain_op(file->catalog, name, (uint64_t)bytes, &span->op);
}

static exectime_status *read_span(reader *file, json_object *event, xt_trace_span_kind kind)
{
    json_object *args = xt_json_find(event, "args");
    const char *name = xt_chrome_text(event, "name");
    xt_pytorch_span read = {.id = xt_chrome_id(args, "External id"),
                            .launch_id = xt_chrome_id(args, "correlation")};
    read.id = read.id ? read.id : xt_chrome_id(args, "external id");
    XT_TRY(xt_chrome_trace_read_span(&file->trace, event, kind, &read.span));
    switch (kind) {
    case XT_SPAN_OP:
        read.span.device = file->host;
        XT_TRY(xt_pytorch_read_op(file->catalog, &file->inputs, event, &read.span.op));
        file->has_ops |= xt_begins_with(name, "aten::");
        file->has_shapes |= file->inputs.count != 0;
        break;
    case XT_SPAN_COMMAND:
        XT_TRY(read_command(file, event, &read.span));
        break;
    case XT_SPAN_CALL:
        read.id = read.launch_id;
        file->has_launches |= strstr(name, "Launch") != NULL;
        break;
    case XT_SPAN_MODULE:
        read.id = 0;
        XT_TRY(
            xt_chrome_catalog_label(file->catalog, name + strlen(MODULE_PREFIX), &read.span.label));
        break;
    case XT_SPAN_ANNOTATION:
        XT_TRY(xt_chrome_catalog_label(file->catalog, name, &read.span.label));
        break;
    case XT_SPAN_RUN:
        break;
    }
    return xt_pytorch_kernels_add(&file->kernels, &read);
}

static exectime_status *read_event(void *user, json_object *event)
{
    XT_TRY(xt_json_check_type(event, "an event", json_type_object));
    xt_trace_span_kind kind;
    if (!find_kind(event, &kind))
        return NULL;
    return xt_error_within(read_span(user, event, kind), "\"%.200s\"",
                           xt_chrome_text(event, "name"));
}

static exectime_status *read_member(void *user, const char *name, xt_json_stream *stream)
{
    reader *file = user;
    if (strcmp(name, "deviceProperties") != 0)
        return xt_json_skip(stream);
    json_object *gpus;
    XT_TRY(xt_json_read(stream, &gpus));
    XT_TRY(xt_json_check_type(gpus, "deviceProperties", json_type_array));
    for (size_t i = 0; i < json_object_array_length(gpus); i++) {
        json_object *properties = json_object_array_get_idx(gpus, i);
        xt_trace_device *gpu;
        XT_TRY(find_gpu(file, properties, "id", &gpu));
        XT_TRY(
            xt_chrome_catalog_name_device(file->catalog, gpu, xt_chrome_text(properties, "name")));
    }
    return NULL;
}

static exectime_status *finish(reader *file, xt_file_reading *reading)
{
    XT_TRY(xt_pytorch_kernels_finish(&file->kernels));
    if (!file->trace.samples && !reading->ends_early)
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "the trace has no ops: if the profiler had a schedule, give it repeat=1, "
                        "or export in on_trace_ready");
    if (reading->options->model)
        xt_warn(reading, "a model applies to ONNX Runtime's profiles, and this is PyTorch's trace");
    if (file->has_ops && !file->has_shapes)
        xt_warn(reading, "it has no shapes, so all calls of an op share one entry: profile with "
                         "record_shapes=True");
    if (file->has_launches && !file->kernels.has_commands)
        xt_warn(reading, "it has no kernels, so its times are launch times, not the device's");
    else if (file->has_launches && reading->ends_early)
        xt_warn(reading, "ops whose kernels were cut off have only their times on the host");
    return xt_chrome_trace_finish(&file->trace);
}

static exectime_status *read_all(reader *file, xt_file_reading *reading)
{
    XT_TRY(xt_chrome_catalog_device(file->catalog, HOST, 0, &file->host));
    XT_TRY(xt_chrome_trace_read(&file->trace, &(xt_chrome_visitor){read_event, read_member, file}));
    return xt_error_within(finish(file, reading), "%s", reading->file.path);
}

static exectime_status *read_trace(xt_file_reading *reading)
{
    reader file = {.trace = xt_chrome_trace_start(reading, &pytorch)};
    file.catalog = &file.trace.timeline.catalog;
    file.kernels = xt_pytorch_kernels_start(&file.trace);
    exectime_status *status = read_all(&file, reading);
    xt_pytorch_kernels_release(&file.kernels);
    xt_pytorch_inputs_release(&file.inputs);
    xt_chrome_trace_release(&file.trace);
    return status;
}

/* ONNX Runtime has a category Kernel too. */
static bool is_telling(json_object *event)
{
    static const char *const own[] = {"cpu_op",       "user_annotation", "python_function",
                                      "cuda_runtime", "Operator",        NULL};
    return xt_is_one_of(xt_chrome_text(event, "cat"), own) && xt_json_find(event, "ts");
}

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    xt_chrome_match match;
    XT_TRY(xt_chrome_probe(file, is_telling, "deviceProperties", &match));
    *recognised = match == XT_CHROME_MATCHES;
    return NULL;
}

const xt_importer xt_pytorch_importer = {probe, read_trace};
