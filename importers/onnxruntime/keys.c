#include "importers/onnxruntime/keys.h"

#include "importers/chrome/events.h"
#include "importers/reader/words.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"

#include <inttypes.h>
#include <stdio.h>

/* Nodes with equal events differ only in a model, so only then does the name count. */
static exectime_status *sign(xt_chrome_catalog *catalog, const xt_ort_node *ran, bool with_name)
{
    const uint64_t numbers[] = {ran->activation_size, ran->parameter_size, ran->output_size,
                                ran->has_shapes + ran->input_count};
    XT_TRY(xt_chrome_catalog_sign_text(catalog, ran->op));
    XT_TRY(xt_chrome_catalog_sign_text(catalog, with_name ? ran->name : ""));
    XT_TRY(xt_chrome_catalog_sign(catalog, numbers, sizeof numbers));
    for (size_t i = 0; i < ran->input_count + ran->output_count; i++) {
        const exectime_tensor *tensor = &ran->tensors[i];
        XT_TRY(xt_chrome_catalog_sign_text(catalog, tensor->type));
        XT_TRY(xt_chrome_catalog_sign(catalog, &(uint8_t){(uint8_t)tensor->rank}, 1));
        XT_TRY(xt_chrome_catalog_sign(catalog, tensor->dims, tensor->rank * sizeof *tensor->dims));
    }
    return NULL;
}

/* For old releases, whose events have no types. */
static bool takes_quantized_input(const char *op)
{
    static const char *const ops[] = {"DequantizeLinear",
                                      "ConvInteger",
                                      "MatMulInteger",
                                      "MatMulIntegerToFloat",
                                      "DynamicQuantizeMatMul",
                                      "DynamicQuantizeLSTM",
                                      "QAttention",
                                      "QGemm",
                                      "NhwcMaxPool",
                                      NULL};
    return xt_is_one_of(op, ops) || xt_begins_with(op, "QLinear");
}

static void describe_alone(const xt_ort_node *ran, exectime_op *op, xt_onnx_variant *variant)
{
    *op = EXECTIME_STRUCT(exectime_op, .name = ran->op);
    op->size =
        xt_add_count(xt_add_count(ran->activation_size, ran->parameter_size), ran->output_size);
    if (!ran->has_shapes)
        return;
    op->inputs = ran->tensors;
    op->input_count = ran->input_count;
    op->outputs = ran->tensors + ran->input_count;
    op->output_count = ran->output_count;
    op->quantized = op->input_count && xt_type_is_quantized(op->inputs[0].type);
    /* ONNX Runtime counts a string as the size of its C++ object, which a model cannot know. */
    for (size_t i = 0; i < ran->input_count + ran->output_count; i++)
        op->size = strcmp(ran->tensors[i].type, "string") == 0 ? 0 : op->size;
    xt_onnx_describe(NULL, op, variant);
}

/* A layer's width tells models apart, and does not change with their inputs. */
static exectime_status *note_width(xt_chrome_catalog *catalog, const xt_ort_node *ran)
{
    const exectime_tensor *output = ran->output_count ? &ran->tensors[ran->input_count] : NULL;
    const bool has_weight =
        strcmp(ran->op, "MatMul") == 0 && (ran->input_count == 1 || ran->parameter_size);
    if (!output || output->rank < 2 ||
        !(has_weight ||
          xt_is_one_of(ran->op, (const char *[]){"Conv", "FusedConv", "Gemm", "FusedGemm", NULL})))
        return NULL;
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, output->dims[has_weight ? output->rank - 1 : 1]);
    return xt_chrome_catalog_note_part(catalog, text);
}

static exectime_status *add_op(xt_chrome_catalog *catalog, xt_ort_matcher *matcher,
                               const xt_ort_node *ran, xt_trace_span *span)
{
    exectime_op given;
    exectime_op op;
    xt_onnx_variant variant;
    if (matcher)
        XT_TRY(xt_ort_matcher_describe(matcher, ran, &given, &variant));
    else
        describe_alone(ran, &given, &variant);
    XT_TRY(xt_op_read(&given, &op));
    XT_TRY(note_width(catalog, ran));
    if (!xt_op_has_shape(&op))
        op.quantized = takes_quantized_input(ran->op);
    if (span->destination)
        op = (exectime_op){sizeof op, ran->op, .size = op.size, .quantized = op.quantized};
    return xt_chrome_catalog_add_op(catalog, &op, &span->op, &span->label);
}

static exectime_status *find_devices(xt_chrome_catalog *catalog, const xt_ort_node *ran,
                                     xt_trace_span *span)
{
    bool from_host = strcmp(ran->op, "MemcpyFromHost") == 0;
    XT_TRY(xt_chrome_catalog_device(catalog, from_host ? XT_ORT_HOST : ran->provider, 0,
                                    &span->device));
    if (!from_host && strcmp(ran->op, "MemcpyToHost") != 0)
        return NULL;
    return xt_chrome_catalog_device(catalog, from_host ? ran->provider : XT_ORT_HOST, 0,
                                    &span->destination);
}

exectime_status *xt_ort_describe_span(xt_chrome_catalog *catalog, xt_ort_matcher *matcher,
                                      const xt_ort_node *ran, xt_trace_span *span)
{
    static const char *const parents[] = {
        "Loop",       "If",           "Scan",     "SequenceMap",
        "BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch",
        NULL};
    span->encloses = xt_is_one_of(ran->op, parents);
    XT_TRY(find_devices(catalog, ran, span));
    matcher = span->destination ? NULL : matcher;
    XT_TRY(sign(catalog, ran, matcher != NULL));
    span->op = xt_chrome_catalog_recall(catalog, &span->label);
    if (!span->op)
        XT_TRY(add_op(catalog, matcher, ran, span));
    return span->label[0] ? NULL : xt_chrome_catalog_label(catalog, ran->name, &span->label);
}
