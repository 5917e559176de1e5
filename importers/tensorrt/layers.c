#include "importers/tensorrt/tensorrt.h"

#include "importers/chrome/events.h"
#include "importers/means/tensors.h"
#include "importers/reader/text.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

/* A format is a word, or a sentence such as "Row major linear FP32". The first match counts. */
static const char *const types[][2] = {
    {"BF16", "bfloat16"}, {"BFloat16", "bfloat16"}, {"FP16", "float16"}, {"Half", "float16"},
    {"FP32", "float"},    {"Float", "float"},       {"UInt8", "uint8"},  {"Int8", "int8"},
    {"Int32", "int32"},   {"Int64", "int64"},       {"Int4", "int4"},    {"FP8", "float8e4m3fn"},
    {"Bool", "bool"},
};

static const char *type_of(const char *format)
{
    for (size_t i = 0; i < XT_LENGTH(types); i++)
        if (strcasestr(format, types[i][0]))
            return types[i][1];
    return NULL;
}

static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static int64_t extent_of(json_object *value)
{
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : -1;
}

static void add_tensors(xt_layer_tensors *tensors, json_object *list, bool are_inputs)
{
    for (size_t i = 0; i < length_of(list); i++) {
        json_object *tensor = json_object_array_get_idx(list, i);
        json_object *dims = xt_json_find(tensor, "Dimensions");
        const char *type = type_of(xt_chrome_text(tensor, "Format/Datatype"));
        xt_layer_tensors_add(tensors, type ? type : type_of(xt_chrome_text(tensor, "Datatype")),
                             are_inputs);
        for (size_t axis = 0; axis < length_of(dims); axis++)
            xt_layer_tensors_add_extent(tensors, extent_of(json_object_array_get_idx(dims, axis)));
    }
}

/* A fused or generated kernel, such as Myelin's, does not say what it computes. */
static uint64_t work_of(const exectime_op *op, int64_t weights, int64_t filters)
{
    static const char *const elementwise[] = {"Reformat",   "Scale",   "PointWise", "ElementWise",
                                              "Activation", "SoftMax", NULL};
    if (!op->output_count)
        return 0;
    const uint64_t elements = xt_tensor_elements(op->outputs);
    if (strcmp(op->name, "Convolution") == 0 && weights > 0 && filters > 0)
        return xt_multiply_count(elements / (uint64_t)filters, (uint64_t)weights);
    return xt_is_one_of(op->name, elementwise) ? elements : 0;
}

static exectime_status *read_layer(xt_means *means, json_object *layer)
{
    const char *kernel = xt_chrome_text(layer, "LayerType");
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = xt_chrome_text(layer, "ParameterType"));
    XT_TRY(xt_json_get_text(layer, "Name", &op.label));
    op.name = op.name[0] ? op.name : kernel;
    op.variant = strcmp(op.name, kernel) != 0 ? kernel : NULL;

    xt_layer_tensors tensors = {0};
    json_object *weights = xt_json_find(layer, "Weights");
    const int64_t weight_count = extent_of(xt_json_find(weights, "Count"));
    add_tensors(&tensors, xt_json_find(layer, "Inputs"), true);
    if (weight_count > 0) {
        xt_layer_tensors_add(&tensors, type_of(xt_chrome_text(weights, "Type")), true);
        xt_layer_tensors_add_extent(&tensors, weight_count);
    }
    add_tensors(&tensors, xt_json_find(layer, "Outputs"), false);
    xt_layer_tensors_give(&tensors, &op);
    op.work = work_of(&op, weight_count, extent_of(xt_json_find(layer, "OutMaps")));
    op.bytes = op.work ? 0 : EXECTIME_UNKNOWN_BYTES;
    return xt_means_add_layer(means, &op, 0, 0);
}

static exectime_status *read_list(xt_file_reading *reading)
{
    xt_json_stream *stream = &reading->file.stream;
    XT_TRY(xt_json_enter_array(stream));
    for (bool more;;) {
        json_object *layer;
        XT_TRY(xt_json_next_element(stream, &more));
        if (!more)
            break;
        XT_TRY(xt_json_read(stream, &layer));
        if (!json_object_is_type(layer, json_type_string))
            XT_TRY(read_layer(&reading->means, layer));
    }
    if (!reading->means.layer_count)
        xt_warn(reading, "it has only the layers' names: for their types and shapes, build the "
                         "engine with --profilingVerbosity=detailed");
    return NULL;
}

static exectime_status *read_members(xt_file_reading *reading)
{
    xt_json_stream *stream = &reading->file.stream;
    XT_TRY(xt_json_enter_object(stream));
    for (const char *name;;) {
        XT_TRY(xt_json_next_member(stream, &name));
        if (!name)
            return xt_json_finish(stream);
        XT_TRY(strcmp(name, "Layers") == 0 ? read_list(reading) : xt_json_skip(stream));
    }
}

static exectime_status *read_layers(xt_file_reading *reading)
{
    reading->means.backend = "tensorrt";
    reading->means.needs = XT_TENSORRT_PROFILE;
    return xt_json_locate(&reading->file.stream, read_members(reading));
}

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    if (file->kind != XT_FILE_OTHER)
        return NULL;
    return xt_text_opens_with(file->stream.input, "\"Layers\"", recognised);
}

const xt_importer xt_tensorrt_layers_importer = {probe, read_layers};
