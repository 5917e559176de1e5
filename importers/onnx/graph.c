#include <exectime/graph.h>

#include "importers/onnx/describe.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/op.h"

#include <stdlib.h>

#define PYTHON_LOAD                                                                                \
    "python3 -c \"import onnx, sys; m = onnx.load(sys.argv[1], load_external_data=False); "
#define PYTHON_FIX_INPUTS                                                                          \
    "[setattr(d, 'dim_value', max(d.dim_value, 1)) for i in m.graph.input "                        \
    "for d in i.type.tensor_type.shape.dim]; m.graph.ClearField('value_info'); "                   \
    "[o.type.tensor_type.ClearField('shape') for o in m.graph.output if "                          \
    "o.type.HasField('tensor_type')]; "
#define PYTHON_INFER                                                                               \
    "onnx.save(onnx.shape_inference.infer_shapes(m, data_prop=True), sys.argv[2])\" "              \
    "MODEL.onnx SHAPED.onnx"
#define BY_HAND "if its shape depends on the data, write it into the model's value_info; else, "

typedef struct converter {
    const xt_onnx_model *model;
    exectime_graph *graph;
    size_t *numbers;     /* in the graph, for each of the model's values */
    size_t *last_reader; /* for each of them too; counted from 1 */
    size_t *used;        /* the current node's reads, then its writes */
    size_t used_count;
    size_t used_capacity;
    exectime_tensor *tensors;
    size_t tensor_capacity;
} converter;

static bool lacks_shape(const xt_onnx_value *value)
{
    return !xt_onnx_is_left_out(value) && !value->known;
}

/* A result with no shape, of an op that ONNX's shape inference does not know. */
static exectime_status *check_foreign_results(const xt_onnx_node *node)
{
    if (!node->domain[0] || strncmp(node->domain, "ai.onnx", strlen("ai.onnx")) == 0)
        return NULL;
    for (size_t i = 0; i < node->output_count; i++)
        if (lacks_shape(node->outputs[i]))
            return xt_error(EXECTIME_ERROR_FORMAT,
                            "tensor \"%.200s\" has no shape, and shape inference cannot add one: "
                            "its op %.200s is of the non-standard domain %.200s. Write the shape "
                            "into the model's value_info, or use a model of standard ops (inline "
                            "its functions; have ONNX Runtime save it at ORT_ENABLE_BASIC)",
                            node->outputs[i]->name, node->op_type, node->domain);
    return NULL;
}

static exectime_status *missing_shape(const xt_onnx_model *model, const xt_onnx_value *value)
{
    for (size_t i = 0; i < model->main_node_count; i++)
        XT_TRY(check_foreign_results(model->nodes[i]));
    if (value->symbol)
        return xt_error(
            EXECTIME_ERROR_FORMAT,
            "tensor \"%.200s\" has the symbolic dimension \"%.200s\"; " BY_HAND "to set those of "
            "the inputs to 1 and add shapes, run: " PYTHON_LOAD PYTHON_FIX_INPUTS PYTHON_INFER,
            value->name, value->symbol);
    return xt_error(EXECTIME_ERROR_FORMAT,
                    "tensor \"%.200s\" has no shape; " BY_HAND
                    "to add shapes, run: " PYTHON_LOAD PYTHON_INFER,
                    value->name);
}

static exectime_status *add_value(converter *convert, const xt_onnx_value *given)
{
    if (lacks_shape(given))
        return missing_shape(convert->model, given);
    exectime_value value = {
        .struct_size = sizeof value,
        .name = given->name,
        .quantized = xt_type_is_quantized(given->tensor.type),
        .weight = given->weight,
        .output = given->output,
        .size = xt_tensor_bytes(&given->tensor),
    };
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

static exectime_status *add_node(converter *convert, size_t place)
{
    const xt_onnx_node *given = convert->model->nodes[place];
    size_t tensor_count = given->input_count + given->output_count;
    XT_TRY(XT_RESERVE(convert->tensors, convert->tensor_capacity, tensor_count + 1));
    XT_TRY(
        XT_RESERVE(convert->used, convert->used_capacity, tensor_count + given->capture_count + 1));
    exectime_op op = {
        .struct_size = sizeof op,
        .inputs = copy_tensors(convert->tensors, given->inputs, given->input_count),
        .input_count = given->input_count,
        .outputs = copy_tensors(convert->tensors + given->input_count, given->outputs,
                                given->output_count),
        .output_count = given->output_count,
    };
    xt_onnx_variant variant;
    xt_onnx_describe(given, &op, &variant);

    exectime_node node = {.struct_size = sizeof node, .op = &op, .reads = convert->used};
    convert->used_count = 0;
    use_values(convert, given->inputs, given->input_count, place + 1);
    use_values(convert, given->captures, given->capture_count, place + 1);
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
    if (!convert->numbers || !convert->last_reader)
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
    if (graph)
        *graph = NULL;
    if (!path || !graph)
        return xt_null_argument(__func__);
    xt_onnx_model *model;
    XT_TRY(xt_onnx_open(path, &model));
    converter convert = {.model = model};
    exectime_status *status = convert_model(&convert);
    if (status)
        exectime_graph_free(convert.graph);
    else
        *graph = convert.graph;
    free(convert.numbers);
    free(convert.last_reader);
    free(convert.used);
    free(convert.tensors);
    xt_onnx_free(model);
    return xt_error_within(status, "%s", path);
}
