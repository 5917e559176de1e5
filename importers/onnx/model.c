#include "importers/onnx/model.h"

#include "importers/onnx/load.h"
#include "importers/onnx/tensor.h"
#include "libprofiler/base/arena.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct named_value {
    xt_onnx_value value;
    bool defined; /* by an initializer, an input of its graph or a node */
    UT_hash_handle hh;
} named_value;

/* The names of one graph. A subgraph also sees those of the graphs around it. */
typedef struct scope {
    named_value *values;
    struct scope *outer;
    struct linked_node *owner;
    struct scope *next;
} scope;

typedef struct linked_node {
    xt_onnx_node node;
    const Onnx__NodeProto *proto;
    scope *names;
    size_t capture_capacity;
} linked_node;

typedef struct builder {
    xt_onnx_model model;
    Onnx__ModelProto *proto;
    size_t node_capacity;
    size_t value_capacity;
    scope *scopes;
    xt_onnx_dims dims;
    int64_t opset;
    xt_arena arena;
} builder;

#define ALLOCATE(build, pointer, count)                                                            \
    (XT_ARENA_NEW(&(build)->arena, pointer, count) ? NULL : xt_no_memory())

#define LAYER_NOTE "exectime.layer="

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const char *own_domain(const char *domain)
{
    return strcmp(or_empty(domain), "ai.onnx") == 0 ? "" : or_empty(domain);
}

static named_value *find_here(const scope *names, const char *name)
{
    named_value *found;
    HASH_FIND_STR(names->values, name, found);
    return found;
}

static exectime_status *intern(builder *build, scope *names, const char *name, named_value **value)
{
    name = or_empty(name);
    *value = find_here(names, name);
    if (*value)
        return NULL;
    xt_onnx_model *model = &build->model;
    XT_TRY(XT_RESERVE(model->values, build->value_capacity, model->value_count + 1));
    XT_TRY(ALLOCATE(build, *value, 1));
    (*value)->value =
        (xt_onnx_value){.name = name, .number = model->value_count, .nested = names->outer != NULL};
    model->values[model->value_count++] = &(*value)->value;
    HASH_ADD_KEYPTR(hh, names->values, name, (unsigned)strlen(name), *value);
    return XT_HASH_ADDED(*value) ? NULL : xt_no_memory();
}

/* For a subgraph at any depth: the one around it that a node of the main graph owns. */
static scope *outermost(scope *names)
{
    while (names->outer->outer)
        names = names->outer;
    return names;
}

static void count_nested_weights(scope *names)
{
    uint64_t *bytes = &outermost(names)->owner->node.nested_weight_bytes;
    for (const named_value *value = names->values; value; value = value->hh.next)
        if (value->value.weight)
            *bytes = xt_add_count(*bytes, xt_tensor_bytes(&value->value.tensor));
}

static exectime_status *capture(scope *names, xt_onnx_value *value)
{
    names = outermost(names);
    xt_onnx_node *node = &names->owner->node;
    XT_TRY(XT_RESERVE(node->captures, names->owner->capture_capacity, node->capture_count + 1));
    node->captures[node->capture_count++] = value;
    value->read = true;
    return NULL;
}

/* The value that `name` means in this graph, which may be one of a graph around it. */
static exectime_status *resolve(builder *build, scope *names, const char *name, named_value **value)
{
    for (const scope *around = names; around; around = around->outer) {
        *value = find_here(around, or_empty(name));
        if (*value)
            return names->outer && !around->outer ? capture(names, &(*value)->value) : NULL;
    }
    return intern(build, names, name, value);
}

static exectime_status *apply_type(builder *build, named_value *value, const Onnx__TypeProto *type)
{
    int64_t *dims;
    XT_TRY(ALLOCATE(build, dims, xt_onnx_type_rank(type)));
    return xt_onnx_shape_from_type(&value->value, type, &build->dims, dims);
}

static exectime_status *add_sources(builder *build, scope *names, const Onnx__GraphProto *graph)
{
    named_value *value;
    for (size_t i = 0; i < graph->n_initializer; i++) {
        XT_TRY(intern(build, names, graph->initializer[i]->name, &value));
        value->defined = value->value.weight = true;
        XT_TRY(xt_onnx_shape_from_tensor(&value->value, graph->initializer[i]));
    }
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = graph->sparse_initializer[i];
        XT_TRY(intern(build, names, sparse->values ? sparse->values->name : NULL, &value));
        value->defined = value->value.weight = true;
        XT_TRY(xt_onnx_shape_from_sparse(&value->value, sparse));
    }
    for (size_t i = 0; i < graph->n_input; i++) {
        XT_TRY(intern(build, names, graph->input[i]->name, &value));
        value->defined = value->value.input = true;
        XT_TRY(apply_type(build, value, graph->input[i]->type));
    }
    return NULL;
}

static exectime_status *join_texts(builder *build, const ProtobufCBinaryData *texts, size_t count,
                                   const char **joined)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        size += texts[i].len + 1;
    char *end;
    XT_TRY(ALLOCATE(build, end, size));
    *joined = end;
    for (size_t i = 0; i < count; i++) {
        if (i)
            *end++ = ',';
        if (texts[i].len)
            end = mempcpy(end, texts[i].data, texts[i].len);
    }
    return NULL;
}

static int compare_attributes(const void *left, const void *right)
{
    return strcmp(((const xt_onnx_attribute *)left)->name,
                  ((const xt_onnx_attribute *)right)->name);
}

static exectime_status *add_attributes(builder *build, linked_node *linked)
{
    xt_onnx_attribute *attributes;
    size_t count = 0;
    XT_TRY(ALLOCATE(build, attributes, linked->proto->n_attribute));
    for (size_t i = 0; i < linked->proto->n_attribute; i++) {
        const Onnx__AttributeProto *given = linked->proto->attribute[i];
        xt_onnx_attribute own = {or_empty(given->name), given->ints, given->n_ints, NULL};
        if (given->has_i || given->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT)
            own = (xt_onnx_attribute){own.name, &given->i, 1, NULL};
        else if (given->has_s)
            XT_TRY(join_texts(build, &given->s, 1, &own.text));
        else if (given->n_strings)
            XT_TRY(join_texts(build, given->strings, given->n_strings, &own.text));
        if (own.int_count || own.text)
            attributes[count++] = own;
    }
    qsort(attributes, count, sizeof *attributes, compare_attributes);
    linked->node.attributes = attributes;
    linked->node.attribute_count = count;
    return NULL;
}

static exectime_status *add_outputs(builder *build, linked_node *linked)
{
    const Onnx__NodeProto *proto = linked->proto;
    xt_onnx_node *node = &linked->node;
    bool constant = !node->domain[0] && strcmp(node->op_type, "Constant") == 0;
    XT_TRY(ALLOCATE(build, node->outputs, proto->n_output));
    node->output_count = proto->n_output;
    for (size_t i = 0; i < proto->n_output; i++) {
        if (!proto->output[i][0])
            continue;
        named_value *value;
        XT_TRY(intern(build, linked->names, proto->output[i], &value));
        if (value->defined)
            return xt_error(EXECTIME_ERROR_FORMAT, "tensor \"%.200s\" is defined twice",
                            proto->output[i]);
        value->defined = true;
        value->value.weight = constant;
        node->outputs[i] = &value->value;
        if (constant && proto->n_attribute) {
            int64_t *dims;
            XT_TRY(ALLOCATE(build, dims, 1));
            XT_TRY(xt_onnx_shape_from_constant(&value->value, proto->attribute[0], dims));
        }
    }
    return NULL;
}

static exectime_status *add_node(builder *build, scope *names, const Onnx__NodeProto *proto,
                                 size_t place)
{
    if (!proto->op_type || !proto->op_type[0])
        return xt_error(EXECTIME_ERROR_FORMAT, "it has no op type");
    xt_onnx_model *model = &build->model;
    linked_node *linked;
    XT_TRY(XT_RESERVE(model->nodes, build->node_capacity, model->node_count + 1));
    XT_TRY(ALLOCATE(build, linked, 1));
    linked->proto = proto;
    linked->names = names;
    xt_onnx_node *node = model->nodes[model->node_count++] = &linked->node;
    node->name = node->label = or_empty(proto->name);
    node->op_type = proto->op_type;
    node->domain = own_domain(proto->domain);
    node->parent = names->owner ? &names->owner->node : NULL;
    if (!node->name[0]) {
        size_t size = strlen(node->op_type) + sizeof "_18446744073709551615";
        char *label;
        XT_TRY(ALLOCATE(build, label, size));
        snprintf(label, size, "%s_%zu", node->op_type, place);
        node->label = label;
    }
    bool noted = strncmp(or_empty(proto->doc_string), LAYER_NOTE, strlen(LAYER_NOTE)) == 0;
    node->layer = noted ? proto->doc_string + strlen(LAYER_NOTE) : node->label;
    node->opset = build->opset;
    XT_TRY(add_attributes(build, linked));
    return add_outputs(build, linked);
}

static exectime_status *add_inputs(builder *build, linked_node *linked)
{
    const Onnx__NodeProto *proto = linked->proto;
    XT_TRY(ALLOCATE(build, linked->node.inputs, proto->n_input));
    linked->node.input_count = proto->n_input;
    for (size_t i = 0; i < proto->n_input; i++) {
        if (!proto->input[i][0])
            continue;
        named_value *value;
        XT_TRY(resolve(build, linked->names, proto->input[i], &value));
        value->value.read = true;
        linked->node.inputs[i] = &value->value;
    }
    return NULL;
}

static exectime_status *add_graph(builder *build, const Onnx__GraphProto *graph, linked_node *owner)
{
    scope *names;
    XT_TRY(ALLOCATE(build, names, 1));
    *names = (scope){.outer = owner ? owner->names : NULL, .owner = owner, .next = build->scopes};
    build->scopes = names;
    XT_TRY(add_sources(build, names, graph));
    size_t first = build->model.node_count;
    for (size_t i = 0; i < graph->n_node; i++)
        XT_TRY(xt_error_within(add_node(build, names, graph->node[i], i), "node %zu", i));
    for (size_t i = first; i < build->model.node_count; i++)
        XT_TRY(add_inputs(build, (linked_node *)build->model.nodes[i]));
    named_value *value;
    for (size_t i = 0; i < graph->n_output; i++) {
        XT_TRY(resolve(build, names, graph->output[i]->name, &value));
        value->value.output |= value == find_here(names, value->value.name);
        XT_TRY(apply_type(build, value, graph->output[i]->type));
    }
    for (size_t i = 0; i < graph->n_value_info; i++) {
        value = find_here(names, or_empty(graph->value_info[i]->name));
        if (value)
            XT_TRY(apply_type(build, value, graph->value_info[i]->type));
    }
    if (owner)
        count_nested_weights(names);
    return NULL;
}

static exectime_status *add_subgraphs(builder *build, linked_node *owner)
{
    for (size_t i = 0; i < owner->proto->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = owner->proto->attribute[i];
        if (attribute->g)
            XT_TRY(add_graph(build, attribute->g, owner));
        for (size_t k = 0; k < attribute->n_graphs; k++)
            XT_TRY(add_graph(build, attribute->graphs[k], owner));
    }
    return NULL;
}

static exectime_status *build_model(builder *build, const char *path,
                                    const exectime_onnx_options *options)
{
    xt_onnx_model *model = &build->model;
    XT_TRY(xt_onnx_load(path, &build->proto));
    for (size_t i = 0; i < build->proto->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *ops = build->proto->opset_import[i];
        if (!own_domain(ops->domain)[0])
            build->opset = ops->version;
    }
    if (options)
        XT_TRY(xt_onnx_dims_read(&build->dims, options, build->proto->graph, &build->arena));
    XT_TRY(add_graph(build, build->proto->graph, NULL));
    model->main_node_count = model->node_count;
    /* The list grows as subgraphs are met, so this reaches every depth. */
    for (size_t i = 0; i < model->node_count; i++)
        XT_TRY(xt_error_within(add_subgraphs(build, (linked_node *)model->nodes[i]),
                               "inside node \"%.200s\"", model->nodes[i]->label));
    return NULL;
}

exectime_status *xt_onnx_open_with(const char *path, const exectime_onnx_options *options,
                                   xt_onnx_model **model)
{
    *model = NULL;
    builder *build = calloc(1, sizeof *build);
    if (!build)
        return xt_no_memory();
    exectime_status *status = build_model(build, path, options);
    if (status)
        xt_onnx_free(&build->model);
    else
        *model = &build->model;
    return xt_error_within(status, "%s", path);
}

void xt_onnx_free(xt_onnx_model *model)
{
    if (!model)
        return;
    builder *build = (builder *)model;
    for (scope *names = build->scopes; names; names = names->next)
        HASH_CLEAR(hh, names->values);
    for (size_t i = 0; i < model->node_count; i++)
        free(model->nodes[i]->captures);
    if (build->proto)
        onnx__model_proto__free_unpacked(build->proto, NULL);
    xt_arena_release(&build->arena);
    free(model->nodes);
    free(model->values);
    free(build);
}
