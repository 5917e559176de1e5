#include "analysis/explain/rules.h"

#include "analysis/explain/blame.h"
#include "analysis/shared/layer_rows.h"
#include "analysis/shared/output.h"
#include "analysis/shared/typical.h"
#include "libprofiler/base/error.h"
#include "store/conditions.h"

#include <math.h>

/* No finding promises less than this share of a run. */
#define LEAST_GAIN 0.1
/* A device that works for less of a run than this waits for the host. A profiler's own cost can
 * double the host's time, so a latency that includes it must leave more room. */
#define STARVED_SHARE 0.6
#define STARVED_SHARE_IF_SLOWED 0.35
#define CONVERSIONS_SHARE 0.3
#define CONVERTING_KERNELS_SHARE 0.2
#define SLOWER_THAN_FLOAT 1.25
#define FAR_BELOW_FACTOR 4
/* A much smaller call has its data in a cache, so its rate promises nothing. */
#define MOST_GROWTH 8

#define TIME(ns) xt_duration_text(xt_ns_from_double(ns)).text

static bool is_pytorch(const xt_evidence *evidence)
{
    for (size_t i = 0; i < evidence->count; i++)
        if (strncmp(evidence->layers[i].layer->key.op, "aten::", 6) == 0)
            return true;
    return false;
}

static double device_time(const xt_suspect *one)
{
    return one->on_accelerator && !one->is_copy ? one->ns : 0;
}

static double copy_time(const xt_suspect *one)
{
    return one->is_copy ? one->ns : 0;
}

static double copy_to_host_time(const xt_suspect *one)
{
    return one->on_accelerator ? copy_time(one) : 0;
}

/* PyTorch's ops on the host are mostly views and allocations for the device's tensors. */
static double host_time(const xt_suspect *one)
{
    const xt_layer *layer = one->layer;
    if (one->on_accelerator || one->is_copy)
        return 0;
    bool is_node = strstr(layer->key.backend, "ExecutionProvider");
    bool computes = layer->stats.work && one->kind != XT_MOVEMENT && one->kind != XT_CONVERSION;
    return is_node || computes ? one->ns : 0;
}

static double undelegated_time(const xt_suspect *one)
{
    return one->own && strstr(one->own->entry->shape, "not-delegated") ? one->ns : 0;
}

/* Where much of the idle time arises, if it is not just where most ops are launched. */
static exectime_status *find_idle_layer(const xt_evidence *evidence, double gap_ns,
                                        xt_finding *found, const char **words)
{
    xt_layer_rows rows;
    const xt_layer_choice choice = {.fold = true, .waits = true};
    exectime_status *status = xt_layer_rows_of(evidence->workload, &choice, &rows);
    const xt_layer_row *worst = NULL;
    for (size_t i = 0; !status && i < rows.count; i++)
        worst = !worst || rows.items[i].odd_idle_ns > worst->odd_idle_ns ? &rows.items[i] : worst;
    if (worst && worst->odd_idle_ns >= gap_ns / 3) {
        status = xt_print_into(evidence->arena, &found->where, "%s", worst->layer.label);
        if (!status)
            status = xt_print_into(evidence->arena, words, " It stands idle for %s in %s.",
                                   TIME(fmin(worst->idle_ns, gap_ns)), found->where);
        found->advice = worst->sync_ns >= worst->idle_ns / 4
                            ? "Try to keep values on the device there: .item(), .cpu() and "
                              "printing a tensor make the host wait, and then the device."
                            : "Try to move that module's Python work out of the forward pass, or "
                              "capture it in a CUDA graph.";
        if (strcmp(found->where, "(outside the model)") == 0)
            found->advice = "Try to do less between calls of the model, such as sampling and "
                            "checks for the end, or share that work among a larger batch.";
    }
    xt_layer_rows_release(&rows);
    return status;
}

static exectime_status *host_bound(const xt_evidence *evidence, xt_finding found[XT_MOST_OF_A_RULE])
{
    xt_blame device;
    XT_TRY(xt_find_blame(evidence, device_time, &device));
    double busy_ns =
        device.ns + xt_blame_ns(evidence, copy_time) + xt_blame_ns(evidence, host_time);
    xt_conditions conditions = xt_workload_conditions(evidence->workload);
    double starved =
        conditions.gauged && !conditions.slowed ? STARVED_SHARE : STARVED_SHARE_IF_SLOWED;
    if (!device.count || !evidence->workload->timed_runs ||
        busy_ns >= starved * evidence->latency_ns)
        return NULL;
    double calls = 0;
    for (size_t i = 0; i < evidence->count; i++)
        calls += device_time(&evidence->layers[i]) > 0 ? evidence->layers[i].calls : 0;
    found->ns = evidence->latency_ns - busy_ns;
    found->where = device.worst->layer->key.backend;
    found->advice =
        is_pytorch(evidence)
            ? "Try a CUDA graph, which launches a whole run at once: torch.compile(model, "
              "mode=\"reduce-overhead\"), and for generate() cache_implementation=\"static\"."
            : "Try a larger batch, or a graph that launches a whole run at once, such "
              "as ONNX Runtime's enable_cuda_graph.";
    const char *idle = "";
    XT_TRY(find_idle_layer(evidence, found->ns, found, &idle));
    return xt_print_into(
        evidence->arena, &found->evidence,
        "The run is bound by the host: the device works for %s of its %s (%s), in %.0f ops of %s "
        "each on "
        "average.%s%s",
        TIME(device.ns), TIME(evidence->latency_ns),
        xt_share_text(device.ns, evidence->latency_ns).text, calls, TIME(device.ns / calls), idle,
        conditions.slowed ? " Some of the host's time is the profiler's own." : "");
}

static exectime_status *fallback(const xt_evidence *evidence, xt_finding found[XT_MOST_OF_A_RULE])
{
    /* Work on the host for which nothing comes back from the device only prepares the inputs. */
    bool beside_device = xt_blame_ns(evidence, device_time) > 0 &&
                         (!is_pytorch(evidence) || xt_blame_ns(evidence, copy_to_host_time) > 0);
    xt_blame nodes;
    XT_TRY(xt_find_blame(evidence, beside_device ? host_time : undelegated_time, &nodes));
    double copies_ns = beside_device ? xt_blame_ns(evidence, copy_time) : 0;
    if (!nodes.count ||
        nodes.ns + copies_ns < LEAST_GAIN * fmax(evidence->ops_ns, evidence->latency_ns))
        return NULL;
    found->ns = nodes.ns + copies_ns;
    found->where = nodes.where;
    found->advice = "Try to export the model without that op, or with a data type or an opset for "
                    "which the backend has it.";
    const char *copies = "";
    if (copies_ns > 0)
        XT_TRY(xt_print_into(evidence->arena, &copies,
                             " Copies to and from the device take %s more.", TIME(copies_ns)));
    return xt_print_into(evidence->arena, &found->evidence,
                         "%zu node%s ran %s, for %s of a run; the heaviest is %s in %s.%s",
                         nodes.count, xt_plural(nodes.count),
                         beside_device ? "on the CPU" : "in plain kernels outside the delegate",
                         TIME(nodes.ns), nodes.worst->layer->key.op, nodes.where, copies);
}

/* It must be slower than any float call with its work, and loses against their mean. */
static double time_over_float(const xt_suspect *one)
{
    const xt_known_call *plain = one->in_float;
    bool is_slower = plain && one->ns > SLOWER_THAN_FLOAT * plain->ns * one->calls;
    return is_slower ? one->ns - plain->mean_ns * one->calls : 0;
}

/* Suspect even without a float profile. With uint8 weights it keeps up with the float Conv. */
static double conv_integer_time(const xt_suspect *one)
{
    const char *weights = one->own ? strstr(one->own->entry->shape, "],") : NULL;
    bool keeps_up = weights && strncmp(weights, "],uint8[", 8) == 0;
    return !one->in_float && !keeps_up && strcmp(one->layer->key.op, "ConvInteger") == 0 ? one->ns
                                                                                         : 0;
}

static exectime_status *quantization(const xt_evidence *evidence,
                                     xt_finding found[XT_MOST_OF_A_RULE])
{
    static const char conv_advice[] =
        "Try quantize_static, whose QLinearConv is fast, or keep convolutions in float with "
        "op_types_to_quantize=[\"MatMul\"]. `exectime tune` chooses for each layer.";
    xt_blame known, unknown;
    XT_TRY(xt_find_blame(evidence, time_over_float, &known));
    XT_TRY(xt_find_blame(evidence, conv_integer_time, &unknown));
    if (known.count && known.ns >= LEAST_GAIN * evidence->ops_ns) {
        double own_ns = 0;
        for (size_t i = 0; i < evidence->count; i++)
            own_ns += time_over_float(&evidence->layers[i]) > 0 ? evidence->layers[i].ns : 0;
        const char *op = known.worst->layer->key.op;
        *found = (xt_finding){known.ns, known.count > known.twin_count ? op : known.where,
                              .advice = strcmp(op, "ConvInteger") == 0
                                            ? conv_advice
                                            : "Try to keep these layers in float. `exectime tune` "
                                              "chooses for each layer of an ONNX model."};
        XT_TRY(xt_print_into(
            evidence->arena, &found++->evidence,
            "%zu quantized layer%s, such as %s in %s, take%s %s a run. In float, this "
            "device does the same work in %s.",
            known.count, xt_plural(known.count), op, known.where, known.count == 1 ? "s" : "",
            TIME(own_ns), TIME(own_ns - known.ns)));
    }
    if (!unknown.count || unknown.ns < LEAST_GAIN * evidence->ops_ns)
        return NULL;
    *found = (xt_finding){unknown.ns, "ConvInteger", .advice = conv_advice,
                          .title = "ConvInteger may be slower than float"};
    return xt_print_into(
        evidence->arena, &found->evidence,
        "ConvInteger, which quantize_dynamic makes of a Conv, takes %s of the time "
        "in ops, in %zu layer%s. With int8 weights, ONNX Runtime's kernel for it is often several "
        "times slower than the float Conv. This store has no float profile to tell by: race the "
        "two models with `exectime compare`.",
        xt_share_text(unknown.ns, evidence->ops_ns).text, unknown.count, xt_plural(unknown.count));
}

/* PyTorch's ops of these names on the host are views, or wrap a copy_, as does each addmm. */
static double conversion_time(const xt_suspect *one)
{
    const xt_layer *layer = one->layer;
    if (strcmp(layer->key.op, "aten::copy_") == 0)
        return one->on_accelerator ? one->ns : 0;
    bool is_view = strncmp(layer->key.op, "aten::", 6) == 0 && !one->on_accelerator;
    return one->kind == XT_CONVERSION && !is_view ? one->ns : 0;
}

static const char *conversion_advice(const char *op)
{
    if (strcasestr(op, "quantize"))
        return "Try to quantize the ops between these too, or to leave their neighbours in float, "
               "so that tensors change their type less often.";
    if (strcasestr(op, "cast") || strcasestr(op, "convert"))
        return "Try one data type for the whole model, from its inputs on.";
    if (strstr(op, "aten::"))
        return "Try to convert the model and its inputs once, to one dtype and to channels_last, "
               "in place of autocast or contiguous() in each run.";
    return "Try to keep one layout through the model: look for the ops beside these, which need "
           "another one.";
}

/* A library such as cuDNN converts layouts inside a convolution. Only its kernels show that. */
static double converting_kernels_time(const xt_evidence *evidence, const xt_metric **heaviest)
{
    double ns = 0;
    for (const xt_metric *metric = evidence->workload->metrics; metric; metric = metric->hh.next) {
        if (strcmp(metric->key.name, "kernel") != 0 ||
            !xt_is_product(xt_op_kind_of(metric->key.op)) ||
            xt_op_kind_of(metric->key.detail) != XT_CONVERSION)
            continue;
        ns += xt_typical_ns(&metric->values, evidence->workload->timed_runs, XT_QUIET_RUN);
        if (!*heaviest || metric->values.total_ns > (*heaviest)->values.total_ns)
            *heaviest = metric;
    }
    return ns;
}

/* A C++ kernel's name without its type, namespaces and arguments. */
static exectime_status *short_name(xt_arena *arena, const char **name)
{
    size_t end = strcspn(*name, "<("), start = end;
    while (start && !strchr(": ", (*name)[start - 1]))
        start--;
    return (*name)[end] && start < end
               ? xt_print_into(arena, name, "%.*s", (int)(end - start), *name + start)
               : NULL;
}

static exectime_status *conversions(const xt_evidence *evidence,
                                    xt_finding found[XT_MOST_OF_A_RULE])
{
    xt_blame ops;
    XT_TRY(xt_find_blame(evidence, conversion_time, &ops));
    const xt_metric *kernel = NULL;
    double in_kernels_ns = converting_kernels_time(evidence, &kernel);
    double device_ns = xt_blame_ns(evidence, device_time);
    double whole_ns =
        device_ns > 0 ? device_ns + xt_blame_ns(evidence, host_time) : evidence->ops_ns;
    if (ops.ns + in_kernels_ns < CONVERSIONS_SHARE * whole_ns &&
        in_kernels_ns < CONVERTING_KERNELS_SHARE * whole_ns)
        return NULL;
    bool in_kernels = kernel && in_kernels_ns > ops.ns;
    if (!in_kernels && !ops.count)
        return NULL;
    const char *op = in_kernels ? kernel->key.detail : ops.worst->layer->key.op;
    found->ns = ops.ns + in_kernels_ns;
    found->where = in_kernels ? kernel->key.op : ops.where;
    found->advice = in_kernels
                        ? "Try model.to(memory_format=torch.channels_last), and the same for "
                          "its inputs."
                        : conversion_advice(op);
    bool unnamed = strcmp(op, found->where) == 0;
    XT_TRY(short_name(evidence->arena, &op));
    return xt_print_into(
        evidence->arena, &found->evidence,
        "Changes of data type or layout take %s of a run, which is %s of the time in "
        "ops; the heaviest is %s%s%s.",
        TIME(found->ns), xt_share_text(found->ns, whole_ns).text, op, unnamed ? "" : " in ",
        unnamed ? "" : found->where);
}

/* A network's first convolution has too few channels to fill a vector unit. */
static bool has_few_channels(const xt_known_call *call)
{
    return strstr(call->entry->shape, "few-channels");
}

static bool is_like(const xt_known_call *call, const xt_known_call *other)
{
    const char *shape = call->entry->shape;
    return strcmp(call->series->name, other->series->name) == 0 &&
           call->quantized == other->quantized &&
           has_few_channels(call) == has_few_channels(other) &&
           strncmp(shape, other->entry->shape, strcspn(shape, "[")) == 0 &&
           strcmp(call->series->backend, other->series->backend) == 0 &&
           strcmp(call->series->device, other->series->device) == 0;
}

/* What a call would take at the pace of the best call like it. That one's time only ever grows, by
 * as much as its work or its bytes must, so it bounds a call that waits for either. */
static double best_time(const xt_known_calls *known, const xt_known_call *call,
                        const xt_known_call **witness)
{
    double best_ns = INFINITY;
    for (const xt_known_call *other = known->by_op; other; other = other->hh.next) {
        if (other->ns <= 0 || !other->entry->work || !xt_entry_bytes(other->entry) ||
            !is_like(call, other))
            continue;
        double bytes = (double)xt_entry_bytes(call->entry) / (double)xt_entry_bytes(other->entry);
        double ns = other->ns *
                    fmax(1, fmax(bytes, (double)call->entry->work / (double)other->entry->work));
        if (bytes <= MOST_GROWTH && ns < best_ns) {
            best_ns = ns;
            *witness = other;
        }
    }
    return best_ns;
}

static const char *inefficient_advice(const xt_suspect *one)
{
    return one->kind == XT_CONVOLUTION
               ? "Try channel counts that are multiples of 16, with no groups or dilation, or "
                 "another runtime: `exectime compare --runtime` times them."
               : "Try dimensions that are multiples of 16 and weights that are constant and "
                 "contiguous, and look for denormal values in its inputs.";
}

/* Each search goes through all entries, so only calls that could gain enough get one: few. */
static exectime_status *find_gains(const xt_evidence *evidence, double *gains)
{
    typedef struct use {
        double ns;
        double best_ns; /* 0 until it is searched for */
    } use;
    use *uses;
    if (!XT_ARENA_NEW(evidence->arena, uses, HASH_COUNT(evidence->known->by_op)))
        return xt_no_memory();
    const xt_suspect *end = evidence->layers + evidence->count;
    for (const xt_suspect *one = evidence->layers; one < end; one++)
        if (one->own && xt_is_product(one->kind) && one->own->entry->work &&
            xt_entry_bytes(one->own->entry) && time_over_float(one) + conv_integer_time(one) <= 0)
            uses[one->own->index].ns += one->ns;
    for (const xt_suspect *one = evidence->layers; one < end; one++) {
        use *own = one->own ? &uses[one->own->index] : NULL;
        if (!own || own->ns < LEAST_GAIN * evidence->ops_ns)
            continue;
        const xt_known_call *witness;
        if (own->best_ns <= 0)
            own->best_ns = best_time(evidence->known, one->own, &witness);
        double best_ns = own->best_ns * one->calls;
        gains[one - evidence->layers] =
            one->ns > FAR_BELOW_FACTOR * best_ns ? one->ns - best_ns : 0;
    }
    return NULL;
}

static exectime_status *inefficient(const xt_evidence *evidence,
                                    xt_finding found[XT_MOST_OF_A_RULE])
{
    double *gains;
    if (!XT_ARENA_NEW(evidence->arena, gains, evidence->count))
        return xt_no_memory();
    XT_TRY(find_gains(evidence, gains));
    for (xt_finding *one = found; one < found + XT_MOST_OF_A_RULE; one++) {
        xt_blame slow;
        XT_TRY(xt_sum_blame(evidence, gains, &slow));
        if (!slow.count || slow.twins_ns < LEAST_GAIN * evidence->ops_ns)
            break;
        const xt_known_call *own = slow.worst->own, *witness = own;
        double best_ns = best_time(evidence->known, own, &witness);
        double own_ns = slow.worst->ns / slow.worst->calls;
        *one = (xt_finding){slow.twins_ns, slow.where, .advice = inefficient_advice(slow.worst)};
        XT_TRY(xt_print_into(
            evidence->arena, &one->evidence,
            "%s in %s takes %s a call, at %s GFLOP/s. At the pace that this device "
            "reached on like work (%s GFLOP/s) it would take %s.",
            own->series->name, slow.where, TIME(own_ns),
            xt_number_text(2 * (double)own->entry->work / own_ns).text,
            xt_number_text(2 * (double)witness->entry->work / witness->ns).text, TIME(best_ns)));
    }
    return NULL;
}

const xt_rule xt_rules[] = {
    {"host_bound", "The device waits for the host", host_bound},
    {"fallback", "Nodes fell back to the CPU", fallback},
    {"quantization", "Quantized ops are slower than float", quantization},
    {"conversions", "Conversions take a large share", conversions},
    {"inefficient", "A heavy layer runs far below this device's rate", inefficient},
    {0},
};
