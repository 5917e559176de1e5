#include "importers/onnxruntime/kernels.h"

#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

#include <inttypes.h>

/* The providers whose Node events time only the launch. */
static const char *const asynchronous[] = {"CUDA",     "Cuda", "ROCM",   "Tensorrt", "NvTensorRT",
                                           "MIGraphX", "Dml",  "WebGpu", "Js",       "CANN"};

static uint64_t hash_text(const char *text)
{
    return xt_chrome_hash(0, text, strlen(text));
}

/* A node with no name is "<op>_<index>" in its own event, and "" in WebGPU's. */
static uint64_t op_id_of(const char *name, size_t length, const char *op, size_t op_length)
{
    bool made_up = length > op_length + 1 && memcmp(name, op, op_length) == 0 &&
                   name[op_length] == '_' &&
                   strspn(name + op_length + 1, "0123456789") >= length - op_length - 1;
    return !length || made_up ? xt_chrome_hash(1, op, op_length) : xt_chrome_hash(0, name, length);
}

static bool may_launch_nothing(const xt_trace_span *span, const xt_ort_node *ran)
{
    static const char *const views[] = {"Reshape",  "Flatten",  "Squeeze", "Unsqueeze",
                                        "Identity", "Dropout",  "Shape",   "Size",
                                        "Constant", "Optional", NULL};
    return span->encloses || xt_is_one_of(ran->op, views) || xt_begins_with(ran->op, "Sequence") ||
           (ran->has_sizes && !ran->output_size);
}

/* ONNX Runtime writes a thread's events as they end, so a run comes after its nodes. */
static void note_order(xt_ort_kernels *kernels, const xt_trace_span *span)
{
    xt_ort_thread_end *before = &kernels->ends[span->thread % XT_LENGTH(kernels->ends)];
    kernels->times_go_back |= span->start_ns < kernels->last.span.start_ns;
    kernels->out_of_place |=
        span->thread == before->thread && span->end_ns + XT_MICROSECOND < before->ns;
    *before = (xt_ort_thread_end){span->thread, span->end_ns};
}

exectime_status *xt_ort_kernels_add_span(xt_ort_kernels *kernels, const xt_trace_span *span,
                                         const xt_ort_node *ran)
{
    note_order(kernels, span);
    kernels->last.span = *span;
    kernels->last.span.op = NULL;
    if (!ran)
        XT_TRY(xt_sorter_add(&kernels->pairing.launches, &(xt_ort_launch){.span = *span}));
    if (!ran || strcmp(ran->provider, XT_ORT_HOST) == 0)
        return xt_chrome_trace_add(kernels->trace, span);
    kernels->last = (xt_ort_launch){
        .span = *span,
        .id = hash_text(ran->name),
        .op_id = op_id_of(ran->name, strlen(ran->name), ran->op, strlen(ran->op)),
        .may_be_empty = may_launch_nothing(span, ran),
    };
    return xt_sorter_add(&kernels->pairing.launches, &kernels->last);
}

/* Its name is "node&op&program". Other providers use the category for calls of their driver. */
static bool read_webgpu(xt_ort_kernels *kernels, json_object *event, xt_ort_kernel *kernel)
{
    const char *name = xt_chrome_text(event, "name");
    const char *program = strrchr(name, '&');
    const char *op = program ? memrchr(name, '&', (size_t)(program - name)) : NULL;
    if (!op)
        return false;
    size_t length = (size_t)(op++ - name);
    kernel->op_id = op_id_of(name, length, op, (size_t)(program - op));
    kernel->id = length ? xt_chrome_hash(0, name, length) : kernel->op_id;
    /* With shapes, since a node may run one program twice; without, since unnamed nodes that follow
     * each other have nothing else to part them. */
    const char *shapes = length ? xt_chrome_text(xt_json_find(event, "args"), "shapes") : "";
    kernel->program = xt_chrome_hash(hash_text(program), shapes, strlen(shapes));
    kernel->own_clock = kernels->out_of_place = true;
    kernels->pairing.by_op |= !length;
    return true;
}

/* False if it names no node. Releases before parent_name give only the op. */
static bool read_cuda(xt_ort_kernels *kernels, json_object *event, xt_ort_kernel *kernel)
{
    json_object *args = xt_json_find(event, "args");
    const xt_ort_launch *last = &kernels->last;
    const char *name = xt_chrome_text(event, "name");
    const char *parent = xt_chrome_text(args, "parent_name");
    parent = parent[0] ? parent : xt_chrome_text(args, "ort_event_name");
    if (strcmp(parent, "model_run") == 0 || xt_begins_with(parent, "SequentialExecutor") ||
        (!parent[0] &&
         (!last->span.op || strcmp(xt_chrome_text(args, "op_name"), last->span.op->name) != 0))) {
        /* The session itself copies a model's weights, inputs and outputs. */
        kernels->pairing.stray_kernels += !xt_begins_with(name, "Mem");
        return false;
    }
    if (strcmp(parent, "session_initialization") == 0)
        return false;
    size_t length = xt_ort_node_name_length(parent);
    kernel->op_id = kernel->id =
        parent[0] ? xt_chrome_hash(0, parent, length == SIZE_MAX ? strlen(parent) : length)
                  : last->id;
    kernel->program = hash_text(name) + xt_chrome_id(args, "grid_x");
    kernel->correlation = xt_chrome_id(args, "ort_correlation_id");
    bool in_place = last->span.op && last->id == kernel->id && !kernel->correlation;
    kernel->follows = in_place ? last->span.order : 0;
    kernels->out_of_place |= !in_place;
    return true;
}

exectime_status *xt_ort_kernels_read(xt_ort_kernels *kernels, json_object *event, bool is_api)
{
    xt_ort_kernel kernel = {0};
    if (!(is_api ? read_webgpu(kernels, event, &kernel) : read_cuda(kernels, event, &kernel)))
        return NULL;
    xt_trace_span span;
    XT_TRY(xt_chrome_trace_read_span(kernels->trace, event, XT_SPAN_CALL, &span));
    kernel.start_ns = span.start_ns;
    kernel.ns = span.end_ns - span.start_ns;
    kernel.order = span.order;
    return xt_sorter_add(&kernels->pairing.kernels, &kernel);
}

static bool is_from_host(const xt_trace_span *span)
{
    return span->destination && strcmp(span->device->backend, XT_ORT_HOST) == 0;
}

static xt_trace_device *provider_of(const xt_trace_span *span)
{
    return is_from_host(span) ? span->destination : span->device;
}

static exectime_status *take_launch(void *user, const xt_ort_launch *launch)
{
    xt_ort_kernels *kernels = user;
    const xt_trace_span *span = &launch->span;
    if (span->device_ns < 0)
        return xt_sorter_add(&kernels->unpaired, launch);
    provider_of(span)->has_kernels = true;
    kernels->has_copies[!is_from_host(span)] |= span->destination != NULL;
    return xt_chrome_trace_add(kernels->trace, span);
}

/* `warned` has a bit for each of the asynchronous providers. */
static void warn_of_launch_times(const xt_ort_kernels *kernels, const char *provider,
                                 unsigned *warned)
{
    for (unsigned i = 0; i < XT_LENGTH(asynchronous); i++) {
        if (*warned & 1U << i || !xt_begins_with(provider, asynchronous[i]))
            continue;
        *warned |= 1U << i;
        xt_warn(kernels->trace->reading,
                "its nodes have no kernels, so the times of %s are launch times, not the device's",
                provider);
    }
}

/* A launch time never goes beside device times. A copy that the provider never times on the device
 * is one that the host waits for. */
static exectime_status *add_unpaired(xt_ort_kernels *kernels, const xt_ort_launch *launch,
                                     unsigned *warned)
{
    xt_trace_span span = launch->span;
    if (!provider_of(&span)->has_kernels) {
        warn_of_launch_times(kernels, provider_of(&span)->backend, warned);
    } else if (launch->may_be_empty) {
        span.device_ns = 0;
    } else if (!span.destination || kernels->has_copies[!is_from_host(&span)]) {
        span.kind = XT_SPAN_CALL;
        kernels->first_lost = kernels->lost_nodes++ ? kernels->first_lost : span.label;
    }
    return xt_chrome_trace_add(kernels->trace, &span);
}

static int by_start(const void *left, const void *right)
{
    return xt_trace_span_compare(&((const xt_ort_launch *)left)->span,
                                 &((const xt_ort_launch *)right)->span);
}

exectime_status *xt_ort_kernels_finish(xt_ort_kernels *kernels)
{
    const xt_file_reading *reading = kernels->trace->reading;
    kernels->pairing.by_place = kernels->times_go_back && !kernels->out_of_place;
    kernels->unpaired = (xt_sorter){.item_size = sizeof(xt_ort_launch), .compare = by_start};
    XT_TRY(xt_ort_pair(&kernels->pairing, take_launch, kernels));
    XT_TRY(xt_sorter_start(&kernels->unpaired));
    unsigned warned = 0;
    for (const void *launch;;) {
        XT_TRY(xt_sorter_next(&kernels->unpaired, &launch));
        if (!launch)
            break;
        XT_TRY(add_unpaired(kernels, launch, &warned));
    }
    if (kernels->lost_nodes)
        xt_warn(reading,
                "left out %" PRIu64 " of its Node events, whose kernels cannot be found (the first "
                "is \"%s\"), as when a CUDA graph is captured or two threads run at once",
                kernels->lost_nodes, kernels->first_lost);
    if (kernels->pairing.stray_kernels)
        xt_warn(reading, "left out %" PRIu64 " of its Kernel events, which belong to no node",
                kernels->pairing.stray_kernels);
    return NULL;
}

void xt_ort_kernels_release(xt_ort_kernels *kernels)
{
    xt_ort_pairing_release(&kernels->pairing);
    xt_sorter_release(&kernels->unpaired);
}
