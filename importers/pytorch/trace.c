#include "importers/pytorch/pytorch.h"

#include "importers/pytorch/describe/call.h"
#include "importers/pytorch/devices.h"
#include "importers/pytorch/kernels.h"
#include "importers/pytorch/ops.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

#include <inttypes.h>

#define STEP_PREFIX "ProfilerStep#"
#define MODULE_PREFIX "nn.Module: "

/* A profiler's schedule has a warm-up of its own, and its last step is often an empty one. */
static const xt_runtime pytorch = {
    .host_backend = XT_PYTORCH_HOST,
    .has_fractions = true,
    .parents_join_device = true,
    .may_mark_no_runs = true,
    .runs = {.event = "ProfilerStep"},
};

typedef struct category {
    const char *name;
    xt_trace_span_kind kind;
    const char *backend; /* if it shows that the device is neither CUDA's nor ROCm's */
} category;

/* Those with a capital are of PyTorch 1. */
static const category categories[] = {
    {"cpu_op", XT_SPAN_OP, NULL},
    {"python_function", XT_SPAN_MODULE, NULL},
    {"user_annotation", XT_SPAN_ANNOTATION, NULL},
    {"cuda_runtime", XT_SPAN_CALL, NULL},
    {"cuda_driver", XT_SPAN_CALL, NULL},
    {"kernel", XT_SPAN_COMMAND, NULL},
    {"gpu_memcpy", XT_SPAN_COMMAND, NULL},
    {"gpu_memset", XT_SPAN_COMMAND, NULL},
    {"xpu_runtime", XT_SPAN_CALL, "xpu"},
    {"xpu_driver", XT_SPAN_CALL, "xpu"},
    {"mtia_runtime", XT_SPAN_CALL, "mtia"},
    {"mtia_ccp_events", XT_SPAN_COMMAND, "mtia"},
    {"privateuse1_runtime", XT_SPAN_CALL, "privateuse1"},
    {"privateuse1_driver", XT_SPAN_CALL, "privateuse1"},
    {"Operator", XT_SPAN_OP, NULL},
    {"Runtime", XT_SPAN_CALL, NULL},
    {"Kernel", XT_SPAN_COMMAND, NULL},
    {"Memcpy", XT_SPAN_COMMAND, NULL},
    {"Memset", XT_SPAN_COMMAND, NULL},
};

typedef struct reader {
    xt_chrome_trace trace;
    xt_chrome_catalog *catalog;
    xt_pytorch_devices devices;
    xt_pytorch_kernels kernels;
    xt_pytorch_inputs inputs;
    bool has_ops;
    bool has_shapes;
    bool has_launches;
} reader;

/* False for an event that is not needed. */
static bool find_kind(reader *file, json_object *event, xt_trace_span_kind *kind)
{
    if (strcmp(xt_chrome_text(event, "ph"), "X") != 0)
        return false;
    const char *given = xt_chrome_text(event, "cat");
    const char *name = xt_chrome_text(event, "name");
    const category *found = categories;
    while (found < categories + XT_LENGTH(categories) && strcmp(given, found->name) != 0)
        found++;
    if (found == categories + XT_LENGTH(categories)) {
        /* An accelerator that is not known here. */
        file->has_launches |= strstr(given, "_runtime") != NULL;
        return false;
    }
    if (found->backend) {
        file->devices.backend = found->backend;
        file->has_launches = true;
    }
    *kind = found->kind;
    if ((*kind == XT_SPAN_OP || *kind == XT_SPAN_ANNOTATION) && xt_begins_with(name, STEP_PREFIX))
        *kind = XT_SPAN_RUN;
    /* MTIA lists a stream's waits among its kernels. */
    if (*kind == XT_SPAN_COMMAND && found->backend)
        return !xt_begins_with(name, "event_");
    return *kind != XT_SPAN_MODULE || xt_begins_with(name, MODULE_PREFIX);
}

static exectime_status *read_span(reader *file, json_object *event, xt_trace_span_kind kind)
{
    const char *name = xt_chrome_text(event, "name");
    xt_trace_span span;
    XT_TRY(xt_chrome_trace_read_span(&file->trace, event, kind, &span));
    switch (kind) {
    case XT_SPAN_OP:
        span.device = file->devices.host;
        XT_TRY(xt_pytorch_read_op(file->catalog, &file->inputs, event, &span.op));
        span.is_bookkeeping = xt_torch_is_bookkeeping(name);
        span.has_vague_name = strcmp(span.op->name, XT_TORCH_ANY_COLLECTIVE) == 0;
        file->has_ops |= xt_begins_with(name, "aten::");
        file->has_shapes |= file->inputs.count != 0;
        break;
    case XT_SPAN_COMMAND:
        XT_TRY(xt_pytorch_read_command(&file->devices, event, &span));
        break;
    case XT_SPAN_CALL:
        span.encloses = false;
        file->has_launches |= strstr(name, "Launch") != NULL;
        file->devices.is_rocm |= xt_begins_with(name, "hip");
        break;
    case XT_SPAN_MODULE:
        XT_TRY(xt_chrome_catalog_label(file->catalog, name + strlen(MODULE_PREFIX), &span.label));
        XT_TRY(xt_chrome_catalog_note_part(file->catalog, span.label));
        break;
    case XT_SPAN_ANNOTATION:
        XT_TRY(xt_chrome_catalog_label(file->catalog, name, &span.label));
        break;
    case XT_SPAN_RUN:
        break;
    }
    return xt_pytorch_kernels_add(&file->kernels, event, &span);
}

static bool is_legacy(json_object *event)
{
    return strcmp(xt_chrome_text(event, "pid"), "CPU functions") == 0;
}

static exectime_status *read_event(void *user, json_object *event)
{
    XT_TRY(xt_json_check_type(event, "an event", json_type_object));
    if (is_legacy(event))
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "this is the old format of PyTorch's legacy profiler, "
                        "torch.autograd.profiler: use torch.profiler.profile");
    xt_trace_span_kind kind;
    if (!find_kind(user, event, &kind))
        return NULL;
    return xt_error_within(read_span(user, event, kind), "\"%.200s\"",
                           xt_chrome_text(event, "name"));
}

static exectime_status *read_member(void *user, const char *name, xt_json_stream *stream)
{
    reader *file = user;
    if (strcmp(name, "deviceProperties") != 0)
        return xt_json_skip(stream);
    return xt_pytorch_read_devices(&file->devices, stream);
}

static void warn_of_kernels(const reader *file, const xt_file_reading *reading)
{
    const xt_pytorch_kernels *kernels = &file->kernels;
    if (file->has_launches && !kernels->commands)
        xt_warn(reading, "it has no kernels, so its times are launch times, not the device's");
    else if (file->has_launches && reading->ends_early)
        xt_warn(reading, "ops whose kernels were cut off have only their times on the host");
    if (kernels->impossible)
        xt_warn(reading,
                "left out %" PRIu64 " of its kernels, whose durations are impossible: negative, "
                "or lasting past the next kernel on their stream",
                kernels->impossible);
    if (kernels->queued)
        xt_warn(reading,
                "%" PRIu64 " of its kernels were queued before it began, and are in no run",
                kernels->queued);
    if (kernels->empty_graphs)
        xt_warn(reading,
                "%" PRIu64 " graph launches have no kernels in it, so their time is in no op",
                kernels->empty_graphs);
}

static exectime_status *finish(reader *file, xt_file_reading *reading)
{
    XT_TRY(xt_pytorch_name_devices(&file->devices, reading));
    XT_TRY(xt_pytorch_kernels_finish(&file->kernels));
    warn_of_kernels(file, reading);
    if (!file->trace.samples && !reading->ends_early)
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "the trace has no ops: if the profiler had a schedule, give it repeat=1, "
                        "or export in on_trace_ready");
    if (reading->options->model)
        xt_warn(reading, "a model applies to ONNX Runtime's profiles, and this is PyTorch's trace");
    if (file->has_ops && !file->has_shapes)
        xt_warn(reading, "it has no shapes, so all calls of an op share one entry: profile with "
                         "record_shapes=True");
    return xt_chrome_trace_finish(&file->trace);
}

static exectime_status *read_all(reader *file, xt_file_reading *reading)
{
    XT_TRY(xt_chrome_catalog_device(file->catalog, XT_PYTORCH_HOST, 0, &file->devices.host));
    XT_TRY(xt_chrome_trace_read(&file->trace, &(xt_chrome_visitor){read_event, read_member, file}));
    return xt_error_within(finish(file, reading), "%s", reading->file.path);
}

static exectime_status *read_trace(xt_file_reading *reading)
{
    reader file = {.trace = xt_chrome_trace_start(reading, &pytorch)};
    file.catalog = file.devices.catalog = &file.trace.timeline.catalog;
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
                                      "cuda_runtime", "kernel",          "mtia_ccp_events",
                                      "Operator",     "Runtime",         NULL};
    return (xt_is_one_of(xt_chrome_text(event, "cat"), own) || is_legacy(event)) &&
           xt_json_find(event, "ts");
}

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    xt_chrome_match match;
    XT_TRY(xt_chrome_probe(file, is_telling, "deviceProperties", &match));
    *recognised = match == XT_CHROME_MATCHES;
    return NULL;
}

const xt_importer xt_pytorch_importer = {probe, read_trace};
