/* Shapes and op descriptions come from exectime's graph, so that they are the ones that a planner
 * asks about. Attributes and weights come from the file itself. */
#include "lowering.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct loader {
    struct model *model;
    const char *path;
    const Onnx__GraphProto *graph;
    int64_t opset;
    struct hsearch_data names; /* of the values */
    bool *ready;               /* for each value: whether the nodes so far may read it */
};

/* Puts the kind and name of the thing that failed in front of the cause. */
static exectime_status *within(const char *kind, const char *name, exectime_status *cause)
{
    if (!cause)
        return NULL;
    exectime_status *status = exectime_status_new(exectime_status_code(cause), "%s \"%.200s\": %s",
                                                  kind, name, exectime_status_message(cause));
    exectime_status_free(cause);
    return never_null(status);
}

static exectime_status *check_ops(const Onnx__GraphProto *graph)
{
    char lacking[1024] = "", name[160];
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        if (can_lower(node))
            continue;
        bool plain = is_onnx_domain(node->domain);
        snprintf(name, sizeof name, " %.64s%s%.64s,", plain ? "" : node->domain, plain ? "" : ".",
                 node->op_type ? node->op_type : "");
        size_t used = strlen(lacking);
        if (!strstr(lacking, name))
            snprintf(lacking + used, sizeof lacking - used, "%s", name);
    }
    REQUIRE(!*lacking, "these ops are not implemented:%.*s", (int)strlen(lacking) - 1, lacking);
    return NULL;
}

static size_t find_value(struct loader *loader, char *name)
{
    ENTRY *found;
    if (!name || !*name || !hsearch_r((ENTRY){name, NULL}, FIND, &found, &loader->names))
        return NO_VALUE;
    return (size_t)((struct value *)found->data - loader->model->values);
}

static exectime_status *describe_value(struct loader *loader, size_t number,
                                       const exectime_tensor *tensor)
{
    const exectime_value *described = exectime_graph_value(loader->model->graph, number);
    struct value *value = &loader->model->values[number];
    REQUIRE(tensor->type, "it is not a tensor");
    REQUIRE(described->size <= MAX_ELEMENTS * sizeof(float), "it has more than %d elements",
            MAX_ELEMENTS);
    REQUIRE(described->size > 0 || !is_float(tensor), "it is empty");
    value->tensor = tensor;
    value->size = described->size ? described->size : 1;
    return NULL;
}

static exectime_status *lower_node(struct loader *loader, size_t number, size_t *inputs)
{
    const Onnx__NodeProto *proto = loader->graph->node[number];
    struct node *node = &loader->model->nodes[number];
    REQUIRE(proto->n_input == node->op->input_count && proto->n_output == node->op->output_count,
            "the file changed while it was read");
    for (size_t i = 0; i < proto->n_input; i++) {
        if ((inputs[i] = find_value(loader, proto->input[i])) == NO_VALUE)
            continue;
        REQUIRE(loader->ready[inputs[i]], "it reads \"%.200s\", which no earlier node writes",
                proto->input[i]);
        TRY(within("input", proto->input[i],
                   describe_value(loader, inputs[i], &node->op->inputs[i])));
    }
    node->output = proto->n_output ? find_value(loader, proto->output[0]) : NO_VALUE;
    REQUIRE(node->output != NO_VALUE, "it has no output");
    for (size_t i = 1; i < proto->n_output; i++)
        REQUIRE(!*proto->output[i], "only its first output is computed");
    TRY(within("output", proto->output[0],
               describe_value(loader, node->output, &node->op->outputs[0])));
    loader->ready[node->output] = true;
    return lower(
        &(struct lowering){loader->model, node, proto, loader->graph, loader->opset, inputs, 0});
}

static exectime_status *lower_nodes(struct loader *loader)
{
    struct model *model = loader->model;
    for (size_t i = 0; i < loader->graph->n_input + loader->graph->n_initializer; i++) {
        size_t inputs = loader->graph->n_input;
        size_t value =
            find_value(loader, i < inputs ? loader->graph->input[i]->name
                                          : loader->graph->initializer[i - inputs]->name);
        if (value != NO_VALUE)
            loader->ready[value] = true;
    }
    for (size_t i = 0; i < model->node_count; i++) {
        const exectime_op *op = model->nodes[i].op = exectime_graph_node(model->graph, i)->op;
        size_t *inputs = calloc(loader->graph->node[i]->n_input + 1, sizeof *inputs);
        exectime_status *status = inputs ? lower_node(loader, i, inputs) : NO_MEMORY();
        free(inputs);
        TRY(within(op->name, op->label, status));
    }
    for (size_t i = 0; i < model->output_count; i++) {
        size_t value = model->outputs[i] = find_value(loader, loader->graph->output[i]->name);
        const exectime_tensor *tensor = value == NO_VALUE ? NULL : model->values[value].tensor;
        REQUIRE(tensor && is_float(tensor), "output %zu is not a float tensor that a node uses", i);
    }
    return NULL;
}

/* A value may be held three times: by the model, the host, and a device that shares its memory. */
static exectime_status *check_memory(const struct model *model)
{
    double needed = 0, present = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < model->value_count; i++)
        needed += 3.0 * (double)model->values[i].size;
    if (needed > present)
        return FAIL(LIMIT, "it needs %.1f GB of memory, and this machine has %.1f GB", needed / 1e9,
                    present / 1e9);
    return NULL;
}

/* With no `proto`, or no data in it, the value is random. Kernels read floats alone. */
static exectime_status *fill_value(struct model *model, size_t number,
                                   const Onnx__TensorProto *proto, const char *path)
{
    struct value *value = number == NO_VALUE ? NULL : &model->values[number];
    if (!value || !value->tensor)
        return NULL;
    REQUIRE(!value->data, "it is defined twice");
    if (!(value->data = calloc(1, value->size)))
        return NO_MEMORY();
    if (!is_float(value->tensor))
        return NULL;
    bool absent = true;
    if (proto)
        TRY(read_tensor(proto, path, value, &absent));
    REQUIRE(!absent || !proto || value->weight, "it holds no data");
    if (absent)
        randomize(value, number);
    model->random_weights += absent && value->weight;
    return NULL;
}

static exectime_status *fill_constant(struct loader *loader, size_t number)
{
    struct node *node = &loader->model->nodes[number];
    struct lowering constant = {.proto = loader->graph->node[number]};
    REQUIRE(constant.proto->n_attribute == 1, "it needs exactly one attribute");
    const Onnx__AttributeProto *tensor = ATTRIBUTE(&constant, "value", TENSOR);
    const Onnx__AttributeProto *one = ATTRIBUTE(&constant, "value_float", FLOAT);
    const Onnx__AttributeProto *many = ATTRIBUTE(&constant, "value_floats", FLOATS);
    REQUIRE((tensor && tensor->t) || one || many || !is_float(node->op->outputs),
            "its kind of value is not supported");
    Onnx__TensorProto listed = ONNX__TENSOR_PROTO__INIT;
    listed.data_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    listed.n_dims = node->op->outputs->rank;
    listed.dims = (int64_t *)node->op->outputs->dims;
    listed.n_float_data = many ? many->n_floats : 1;
    listed.float_data = many ? many->floats : &(float){one ? one->f : 0};
    return fill_value(loader->model, node->output, tensor ? tensor->t : &listed, loader->path);
}

static exectime_status *fill_input(struct model *model, size_t value, const char *folder,
                                   size_t position)
{
    if (!folder)
        return fill_value(model, value, NULL, NULL);
    char *path;
    if (asprintf(&path, "%s/input_%zu.pb", folder, position) < 0)
        return NO_MEMORY();
    ProtobufCMessage *message = NULL;
    exectime_status *status = read_message(path, &onnx__tensor_proto__descriptor, &message);
    if (!status) {
        status = within("input", path, fill_value(model, value, (void *)message, path));
        protobuf_c_message_free_unpacked(message, NULL);
    }
    free(path);
    return status;
}

static exectime_status *fill_values(struct loader *loader, const char *input_folder)
{
    struct model *model = loader->model;
    for (size_t i = 0; i < loader->graph->n_initializer; i++) {
        const Onnx__TensorProto *weight = loader->graph->initializer[i];
        TRY(within("weight", weight->name,
                   fill_value(model, find_value(loader, weight->name), weight, loader->path)));
    }
    for (size_t i = 0; i < model->node_count; i++)
        if (model->nodes[i].kernel_count == 0)
            TRY(within("Constant", model->nodes[i].op->label, fill_constant(loader, i)));
    for (size_t i = 0, position = 0; i < loader->graph->n_input; i++) {
        size_t value = find_value(loader, loader->graph->input[i]->name);
        if (value != NO_VALUE && !model->values[value].weight)
            TRY(fill_input(model, value, input_folder, position++));
    }
    return NULL;
}

static exectime_status *build(struct loader *loader, const Onnx__ModelProto *proto,
                              const char *input_folder)
{
    struct model *model = loader->model;
    loader->graph = proto->graph;
    REQUIRE(proto->graph && proto->graph->n_node == exectime_graph_node_count(model->graph),
            "the file changed while it was read");
    TRY(check_ops(proto->graph));
    for (size_t i = 0; i < proto->n_opset_import; i++)
        if (is_onnx_domain(proto->opset_import[i]->domain))
            loader->opset = proto->opset_import[i]->version;
    REQUIRE(loader->opset > 0, "it names no version of ONNX's operator set");
    REQUIRE(proto->graph->n_node > 0, "it has no nodes");
    REQUIRE(proto->graph->n_sparse_initializer == 0, "sparse weights are not supported");

    size_t count = exectime_graph_value_count(model->graph);
    model->nodes = calloc(proto->graph->n_node, sizeof *model->nodes);
    model->values = calloc(count + 1, sizeof *model->values);
    model->outputs = calloc(proto->graph->n_output + 1, sizeof *model->outputs);
    loader->ready = calloc(count + 1, sizeof *loader->ready);
    if (!model->nodes || !model->values || !model->outputs || !loader->ready ||
        !hcreate_r(2 * count, &loader->names))
        return NO_MEMORY();
    model->node_count = proto->graph->n_node;
    model->value_count = count + 1;
    model->output_count = proto->graph->n_output;
    for (size_t i = 0; i < count; i++) {
        const exectime_value *value = exectime_graph_value(model->graph, i);
        ENTRY *added, entry = {(char *)(value->name ? value->name : ""), &model->values[i]};
        hsearch_r(entry, ENTER, &added, &loader->names);
        model->values[i].weight = value->weight;
    }
    TRY(lower_nodes(loader));
    TRY(check_memory(model));
    return fill_values(loader, input_folder);
}

exectime_status *model_load(const char *path, const char *input_folder, struct model *model)
{
    /* This comes first because it refuses nesting so deep that protobuf-c would overflow. */
    TRY(exectime_graph_read_onnx(path, &model->graph));
    ProtobufCMessage *message = NULL;
    TRY(read_message(path, &onnx__model_proto__descriptor, &message));
    struct loader loader = {.model = model, .path = path};
    exectime_status *status = build(&loader, (Onnx__ModelProto *)message, input_folder);
    hdestroy_r(&loader.names);
    free(loader.ready);
    protobuf_c_message_free_unpacked(message, NULL);
    return within("model", path, status);
}

void model_free(struct model *model)
{
    for (size_t i = 0; i < model->node_count; i++)
        free(model->nodes[i].kernels);
    for (size_t i = 0; i < model->value_count; i++)
        free(model->values[i].data);
    free(model->nodes);
    free(model->values);
    free(model->outputs);
    exectime_graph_free(model->graph);
}
