/* The graph is XML of this form, and only its tags and the text of <dim> are read:
 *
 *     <layer name= type=> <data execTimeMcs= originalLayersNames= />
 *         <input> <port precision=> <dim>8</dim> </port> </input> <output>...</output> </layer> */
#include "importers/openvino/openvino.h"

#include "importers/means/tensors.h"
#include "importers/onnx/counterparts.h"
#include "importers/reader/text.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "store/model_hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t\r\n"

typedef char name_text[XT_MAX_NAME_BYTES + 1];

typedef struct reader {
    xt_means *means;
    bool has_times; /* even if no layer ran */
    bool is_whole;
    name_text type, label;
    double mean_us; /* negative for a layer that did not run */
    bool is_in_inputs;
    xt_layer_tensors tensors;
} reader;

static const char *const types[][2] = {
    {"FP32", "float"}, {"FP16", "float16"}, {"BF16", "bfloat16"}, {"FP64", "double"},
    {"I8", "int8"},    {"U8", "uint8"},     {"I16", "int16"},     {"U16", "uint16"},
    {"I32", "int32"},  {"U32", "uint32"},   {"I64", "int64"},     {"U64", "uint64"},
    {"I4", "int4"},    {"U4", "uint4"},     {"BOOL", "bool"},
};

static const char *type_of(const char *precision)
{
    for (size_t i = 0; i < XT_LENGTH(types); i++)
        if (strcmp(precision, types[i][0]) == 0)
            return types[i][1];
    return NULL;
}

static void unescape(const char *at, const char *end, name_text value)
{
    static const char *const entities[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;"};
    size_t length = 0;
    while (at < end && length < XT_MAX_NAME_BYTES) {
        size_t i = *at == '&' ? 0 : XT_LENGTH(entities);
        while (i < XT_LENGTH(entities) && !xt_begins_with(at, entities[i] + 1))
            i++;
        value[length++] = *(i < XT_LENGTH(entities) ? entities[i] : at);
        at += i < XT_LENGTH(entities) ? strlen(entities[i] + 1) : 1;
    }
    value[length] = '\0';
}

/* An attribute that is absent is "". */
static bool read_attribute(const char *tag, const char *name, name_text value)
{
    value[0] = '\0';
    for (const char *at = tag + strcspn(tag, BLANKS);;) {
        at += strspn(at, BLANKS);
        const char *open = at + strcspn(at, "\"'");
        const char *close = *open ? strchr(open + 1, *open) : NULL;
        if (!close)
            return false;
        if (strcspn(at, BLANKS "=") == strlen(name) && xt_begins_with(at, name)) {
            unescape(open + 1, close, value);
            return true;
        }
        at = close + 1;
    }
}

static bool is_tag(const char *tag, const char *name)
{
    return xt_begins_with(tag, name) && strchr(BLANKS ">/", tag[strlen(name)]);
}

static exectime_status *read_data(reader *file, const char *tag)
{
    name_text value;
    if (!read_attribute(tag, "execTimeMcs", value))
        return NULL;
    file->has_times = true;
    if (strcmp(value, "not_executed") == 0)
        return NULL;
    const char *end = xt_text_number(value, &file->mean_us);
    if (!end || *end)
        return xt_error(EXECTIME_ERROR_FORMAT, "execTimeMcs should be a number of microseconds");
    read_attribute(tag, "originalLayersNames", value);
    value[strcspn(value, ",")] = '\0';
    char *added = strstr(value, "/WithoutBiases");
    if (added)
        *added = '\0';
    /* A model from PyTorch has names such as "__module.layer1.conv1/aten::conv2d/Convolution". */
    const size_t prefix = xt_begins_with(value, "__module.") ? strlen("__module.") : 0;
    if (prefix)
        value[strcspn(value, "/")] = '\0';
    if (value[0])
        stpcpy(file->label, value + prefix);
    return NULL;
}

static exectime_status *close_layer(reader *file)
{
    if (file->mean_us < 0)
        return NULL;
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = file->type, .label = file->label);
    xt_layer_tensors_give(&file->tensors, &op);
    xt_op_find_work(&op);
    op.bytes = op.work ? op.bytes : EXECTIME_UNKNOWN_BYTES;
    if (xt_weighted_work(&op)) {
        char weights[24];
        snprintf(weights, sizeof weights, "%" PRIu64, xt_tensor_elements(&op.inputs[1]));
        file->means->model_hash += xt_hash_part(weights);
    }
    const double ns = file->mean_us * XT_MICROSECOND;
    file->mean_us = -1;
    return xt_means_add_layer(file->means, &op, 1, ns);
}

static exectime_status *read_tag(reader *file, const char *tag)
{
    xt_layer_tensors *tensors = &file->tensors;
    if (is_tag(tag, "layer")) {
        read_attribute(tag, "type", file->type);
        read_attribute(tag, "name", file->label);
        file->mean_us = -1;
        tensors->count = tensors->input_count = 0;
        tensors->is_incomplete = false;
    } else if (is_tag(tag, "input") || is_tag(tag, "output")) {
        file->is_in_inputs = *tag == 'i';
    } else if (is_tag(tag, "port")) {
        name_text precision;
        read_attribute(tag, "precision", precision);
        xt_layer_tensors_add(tensors, type_of(precision), file->is_in_inputs);
    } else if (xt_begins_with(tag, "dim>")) {
        double extent;
        tag += strlen("dim>");
        const char *end = xt_text_number(tag + strspn(tag, BLANKS), &extent);
        xt_layer_tensors_add_extent(tensors, end && !*end ? (int64_t)extent : -1);
    } else if (is_tag(tag, "data")) {
        return read_data(file, tag);
    }
    file->is_whole |= is_tag(tag, "/layers");
    return is_tag(tag, "/layer") ? close_layer(file) : NULL;
}

static exectime_status *check(const reader *file)
{
    if (!file->is_whole)
        return xt_error(EXECTIME_ERROR_FORMAT, "the file ends early, before its last layer");
    if (!file->has_times)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "this is a model of OpenVINO, and has no times: profile it with `exectime "
                        "profile`, or import what benchmark_app writes to -exec_graph_path");
    if (!file->means->layer_count)
        return xt_error(EXECTIME_ERROR_FORMAT, "no layer has a time: run benchmark_app with -pc");
    return NULL;
}

static exectime_status *read_tags(reader *file, xt_text_reader *text, const char *path)
{
    /* '<' is the one character that no name can hold unescaped. */
    for (char *tag;;) {
        XT_TRY(xt_error_within(xt_text_read_piece(text, '<', &tag), "%s", path));
        if (!tag)
            return xt_error_within(check(file), "%s", path);
        XT_TRY(xt_error_within(read_tag(file, tag), "%s:%" PRIu64, path, text->line));
    }
}

static exectime_status *read_graph(xt_file_reading *reading)
{
    reader file = {.means = &reading->means, .mean_us = -1};
    xt_text_reader text = {.input = reading->file.stream.input};
    xt_input_end_rewinding(text.input);
    file.means->backend = "openvino";
    exectime_status *status = read_tags(&file, &text, reading->file.path);
    free(text.text);
    return status;
}

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    int byte = 0;
    if (file->kind == XT_FILE_OTHER)
        XT_TRY(xt_json_peek(&file->stream, &byte));
    if (byte == '<')
        XT_TRY(xt_text_opens_with(file->stream.input, "<layers", recognised));
    return byte ? xt_json_rewind(&file->stream) : NULL;
}

const xt_importer xt_openvino_graph_importer = {probe, read_graph};
