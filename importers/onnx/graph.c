#include <exectime/graph.h>

#include "importers/onnx/describe.h"
#include "importers/onnx/model.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/op.h"

#include <stdlib.h>

typedef struct converter {
    const xt_onnx_model *model;
    bool partial;
    exectime_graph *graph;
    const char **unshaped; /* for each of the model's values: where the lack of a shape began */
    size_t *numbers;       /* in the graph, for each of the model's values */
    size_t *last_reader;   /* for each of them too; counted from 1 */
    size_t *used;          /* the current node's reads, then its writes */
    size_t used_count;
    size_t used_capacity;
    exectime_tensor *tensors;
    size_t tensor_capacity;
} converter;

static bool lacks_shape(const xt_onnx_value *value)
{
    return !xt_onnx_is_left_out(value) && !value->known;
}

static exectime_status *add_value(converter *convert, const xt_onnx_value *given)
{
    if (lacks_shape(given) && !convert->partial)
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "tensor \"%.200s\" has no shape: onnx.shape_inference.infer_shapes may add "
                        "it, and exectime predict and plan find it themselves",
                        given->name);
    exectime_value value = EXECTIME_STRUCT(
        exectime_value, .name = given->name, .quantized = xt_type_is_quantized(given->tensor.type),
        .weight = given->weight, .output = given->output, .size = xt_tensor_bytes(&given->tensor));
    return exectime_graph_add_value(convert->graph, &value, &convert->numbers[given->number]);
}

static void use_values(converter *convert, const xt_onnx_value *const *values, size_t count,
                       size_t reader)
{
    for (size_t i = 0; i < count; i++) {
        if (!values[i] || (reader && convert->last_reader[values[i]->number] == reader))
            continue;
        convert->last_reader[values[i]->number] = reader;
        convert->used[convert->used_count++] = convert->numbers[values[i]->number];
    }
}

static const exectime_tensor *copy_tensors(exectime_tensor *tensors,
                                           const xt_onnx_value *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tensors[i] = values[i] ? values[i]->tensor : (exectime_tensor){0};
    return tensors;
}

/* NULL if the node has all its shapes. The cause also passes through values that have a shape, as
 * the result of a Shape does, since other shapes are computed from those. */
static const char *trace_unshaped(converter *convert, const xt_onnx_node *node)
{
    const char *cause = NULL;
    bool unshaped = false;
    for (size_t i = 0; i < node->input_count + node->output_count; i++) {
        bool is_input = i < node->input_count;
        const xt_onnx_value *value =
            is_input ? node->inputs[i] : node->outputs[i - node->input_count];
        if (value && !cause)
            cause = convert->unshaped[value->number];
        if (lacks_shape(value) && !cause)
            cause = value->name;
        unshaped |= lacks_shape(value);
        if (value && !is_input)
            convert->unshaped[value->number] = cause;
    }
    return unshaped ? cause : NULL;
}

/* One value stands for all the weights inside the node's subgraphs. */
static exectime_status *use_nested_weights(converter *convert, const xt_onnx_node *given)
{
    exectime_value weights = EXECTIME_STRUCT(exectime_value, .name = given->label, .weight = true,
                                             .size = given->nested_weight_bytes);
    return exectime_graph_add_value(convert->graph, &weights,
                                    &convert->used[convert->used_count++]);
}

static exectime_status *add_node(converter *convert, size_t place)
{
    const xt_onnx_node *given = convert->model->nodes[place];
    size_t tensor_count = given->input_count + given->output_count;
    XT_TRY(XT_RESERVE(convert->tensors, convert->tensor_capacity, tensor_count + 1));
    XT_TRY(
        XT_RESERVE(convert->used, convert->used_capacity, tensor_count + given->capture_count + 1));
    exectime_op op = EXECTIME_STRUCT(
        exectime_op, .inputs = copy_tensors(convert->tensors, given->inputs, given->input_count),
        .input_count = given->input_count,
        .outputs = copy_tensors(convert->tensors + given->input_count, given->outputs,
                                given->output_count),
        .output_count = given->output_count);
    xt_onnx_variant variant;
    xt_onnx_describe(given, &op, &variant);

    exectime_node node = EXECTIME_STRUCT(exectime_node, .op = &op, .reads = convert->used);
    node.unshaped = trace_unshaped(convert, given);
    if (node.unshaped)
        op = EXECTIME_STRUCT(exectime_op, .name = op.name, .label = op.label);
    convert->used_count = 0;
    use_values(convert, given->inputs, given->input_count, place + 1);
    use_values(convert, given->captures, given->capture_count, place + 1);
    if (given->nested_weight_bytes)
        XT_TRY(use_nested_weights(convert, given));
    node.read_count = convert->used_count;
    use_values(convert, given->outputs, given->output_count, 0);
    node.writes = convert->used + node.read_count;
    node.write_count = convert->used_count - node.read_count;
    return exectime_graph_add_node(convert->graph, &node, NULL);
}

static exectime_status *convert_model(converter *convert)
{
    const xt_onnx_model *model = convert->model;
    convert->numbers = calloc(model->value_count + 1, sizeof *convert->numbers);
    convert->last_reader = calloc(model->value_count + 1, sizeof *convert->last_reader);
    convert->unshaped = calloc(model->value_count + 1, sizeof *convert->unshaped);
    if (!convert->numbers || !convert->last_reader || !convert->unshaped)
        return xt_no_memory();
    XT_TRY(exectime_graph_new(&convert->graph));
    for (size_t i = 0; i < model->value_count; i++)
        if (!model->values[i]->nested)
            XT_TRY(add_value(convert, model->values[i]));
    for (size_t i = 0; i < model->main_node_count; i++)
        XT_TRY(add_node(convert, i));
    return NULL;
}

exectime_status *exectime_graph_read_onnx(const char *path, exectime_graph **graph)
{
    return exectime_graph_read_onnx_with(path, NULL, graph);
}

exectime_status *exectime_graph_read_onnx_with(const char *path,
                                               const exectime_onnx_options *options,
                                               exectime_graph **graph)
{
    if (graph)
        *graph = NULL;
    if (!path || !graph)
        return xt_null_argument(__func__);
    exectime_onnx_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_onnx_options"));
    xt_onnx_model *model;
    XT_TRY(xt_onnx_open_with(path, &own, &model));
    converter convert = {.model = model, .partial = own.partial};
    exectime_status *status = convert_model(&convert);
    if (status)
        exectime_graph_free(convert.graph);
    else
        *graph = convert.graph;
    free(convert.unshaped);
    free(convert.numbers);
    free(convert.last_reader);
    free(convert.used);
    free(convert.tensors);
    xt_onnx_free(model);
    return xt_error_within(status, "%s", path);
}
