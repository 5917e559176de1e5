#include "integrations/ggml/llama/layout.h"

#include "libprofiler/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TENSORS 96 /* in a block's key; any more count only in its size */
#define KEY_RANK 3
#define NEXT_TOKENS 128    /* that must fit behind the depth, to measure and for llama-bench */
#define LEAST_CONTEXT 4096 /* the least that --fit chooses */

static const char *const role_names[] = {"input", "attention", "feed_forward", "experts", "output"};

typedef struct reader {
    const request *asked;
    layout *model;
    struct ggml_cgraph *graph;
    char architecture[64];
    bool has_experts[MOST_LAYERS];
    int last_in_layers; /* the last node that reads a layer's weight */
} reader;

static const struct ggml_tensor *source(const struct ggml_tensor *node, int number)
{
    const struct ggml_tensor *tensor = node->src[number];
    return tensor && tensor->view_src ? tensor->view_src : tensor;
}

static bool is_weight(const struct ggml_tensor *tensor)
{
    return tensor && tensor->op == GGML_OP_NONE && tensor->buffer &&
           ggml_backend_buffer_get_usage(tensor->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS;
}

/* The number that follows the first `prefix` characters, if `suffix` comes next; otherwise -1. */
static int number_after(const char *text, size_t prefix, char suffix)
{
    char *end;
    long number = strtol(text + prefix, &end, 10);
    return end > text + prefix && *end == suffix && number < MOST_LAYERS ? (int)number : -1;
}

static int layer_of_weight(const struct ggml_tensor *tensor)
{
    bool named = is_weight(tensor) && strncmp(tensor->name, "blk.", 4) == 0;
    return named ? number_after(tensor->name, 4, '.') : -1;
}

/* Such as "cache_k_l12". */
static int layer_of_cache(const struct ggml_tensor *tensor)
{
    bool named = tensor && strncmp(tensor->name, "cache_", 6) == 0 && strlen(tensor->name) > 9;
    return named && tensor->op == GGML_OP_NONE ? number_after(tensor->name, 9, '\0') : -1;
}

static block *find_or_add_block(layout *model, block_role role, int layer)
{
    for (size_t i = model->block_count; i--;)
        if (model->blocks[i].role == role && model->blocks[i].layer == layer)
            return &model->blocks[i];
    block *added = &model->blocks[model->block_count++];
    *added = (block){.role = role, .layer = layer};
    added->op = EXECTIME_STRUCT(exectime_op, .name = role_names[role]);
    return added;
}

static block *block_of_weight(const reader *self, int position, const struct ggml_tensor *tensor)
{
    layout *model = self->model;
    int layer = layer_of_weight(tensor);
    if (layer < 0 && position > self->last_in_layers)
        return find_or_add_block(model, BLOCK_OUTPUT, model->layer_count);
    if (layer < 0)
        return model->block_count == 1 ? model->blocks : NULL;
    block *attention = find_or_add_block(model, BLOCK_ATTENTION, layer);
    bool experts = self->has_experts[layer];
    if (!staging_matches(experts ? EXPERTS_PATTERN : FEED_FORWARD_PATTERN, tensor->name))
        return attention;
    return find_or_add_block(model, experts ? BLOCK_EXPERTS : BLOCK_FEED_FORWARD, layer);
}

static bool has_weight(const block *owner, const char *name)
{
    for (const weight *own = owner->weights; own; own = own->next)
        if (strcmp(own->name, name) == 0)
            return true;
    return false;
}

/* The key has only what one token reads: `rows` of the tensor's second axis, and `slices` of its
 * third. */
static exectime_status *add_to_key(layout *model, block *owner, const struct ggml_tensor *tensor,
                                   int64_t rows, int64_t slices)
{
    exectime_op *op = &owner->op;
    op->size += ggml_row_size(tensor->type, tensor->ne[0]) * (uint64_t)(rows * slices);
    if (op->input_count == MOST_TENSORS)
        return NULL;
    exectime_tensor *inputs = (exectime_tensor *)op->inputs;
    int64_t *dims;
    if ((!inputs && !XT_ARENA_NEW(&model->arena, inputs, MOST_TENSORS)) ||
        !XT_ARENA_NEW(&model->arena, dims, KEY_RANK))
        return xt_no_memory();
    memcpy(dims, (int64_t[]){slices, rows, tensor->ne[0]}, KEY_RANK * sizeof *dims);
    size_t rank = slices > 1 ? 3 : rows > 1 ? 2 : 1;
    inputs[op->input_count++] =
        (exectime_tensor){ggml_type_name(tensor->type), dims + KEY_RANK - rank, rank};
    op->inputs = inputs;
    op->quantized |= ggml_is_quantized(tensor->type);
    return NULL;
}

static exectime_status *add_weight(const reader *self, block *owner, const struct ggml_tensor *node,
                                   const struct ggml_tensor *tensor)
{
    if (!owner || has_weight(owner, tensor->name))
        return NULL;
    if (strcmp(tensor->name, "position_embd.weight") == 0 &&
        tensor->ne[1] < (int64_t)self->asked->depth + NEXT_TOKENS)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "%s: this model knows only %lld positions, and --context must leave %d",
                        self->asked->path, (long long)tensor->ne[1], NEXT_TOKENS);
    weight *added;
    if (!XT_ARENA_NEW(&self->model->arena, added, 1))
        return xt_no_memory();
    *added = (weight){.next = owner->weights, .bytes = ggml_nbytes(tensor)};
    memcpy(added->name, tensor->name, sizeof added->name);
    owner->weights = added;
    owner->weight_bytes += added->bytes;
    if (owner->role == BLOCK_FEED_FORWARD || owner->role == BLOCK_EXPERTS)
        self->model->crossing_bytes = ggml_nbytes(node);
    return add_to_key(self->model, owner, tensor, node->op == GGML_OP_GET_ROWS ? 1 : tensor->ne[1],
                      node->op == GGML_OP_MUL_MAT_ID ? node->src[2]->ne[0] : tensor->ne[2]);
}

static exectime_status *add_weights(reader *self)
{
    int count = ggml_graph_n_nodes(self->graph);
    for (int position = 0; position < count; position++)
        for (int i = 0; i < GGML_MAX_SRC; i++) {
            const struct ggml_tensor *tensor = source(ggml_graph_node(self->graph, position), i);
            int layer = layer_of_weight(tensor);
            if (layer < 0)
                continue;
            self->last_in_layers = position;
            self->has_experts[layer] |= strstr(tensor->name, "exps.") != NULL;
        }
    find_or_add_block(self->model, BLOCK_INPUT, -1);
    for (int position = 0; position < count; position++)
        for (int i = 0; i < GGML_MAX_SRC; i++) {
            const struct ggml_tensor *node = ggml_graph_node(self->graph, position);
            const struct ggml_tensor *tensor = source(node, i);
            if (is_weight(tensor))
                XT_TRY(add_weight(self, block_of_weight(self, position, tensor), node, tensor));
        }
    return NULL;
}

static exectime_status *add_caches(const reader *self, bool *found)
{
    /* By layer, a bit for the letter in each cache's name. */
    uint32_t seen[MOST_LAYERS] = {0};
    for (int position = 0; position < ggml_graph_n_nodes(self->graph); position++)
        for (int i = 0; i < GGML_MAX_SRC; i++) {
            const struct ggml_tensor *tensor = source(ggml_graph_node(self->graph, position), i);
            int layer = layer_of_cache(tensor);
            if (layer < 0 || seen[layer] >> (tensor->name[6] & 31) & 1)
                continue;
            seen[layer] |= UINT32_C(1) << (tensor->name[6] & 31);
            block *owner = find_or_add_block(self->model, BLOCK_ATTENTION, layer);
            owner->cache_bytes += ggml_nbytes(tensor);
            int64_t rows = (int64_t)self->asked->depth + 1;
            XT_TRY(add_to_key(self->model, owner, tensor,
                              rows < tensor->ne[1] ? rows : tensor->ne[1], 1));
            *found = true;
        }
    return NULL;
}

static bool same_key(const block *a, const block *b)
{
    bool same =
        a->role == b->role && a->op.size == b->op.size && a->op.input_count == b->op.input_count;
    for (size_t i = 0; same && i < a->op.input_count; i++) {
        const exectime_tensor *ours = &a->op.inputs[i];
        const exectime_tensor *theirs = &b->op.inputs[i];
        same = strcmp(ours->type, theirs->type) == 0 && ours->rank == theirs->rank &&
               memcmp(ours->dims, theirs->dims, ours->rank * sizeof *ours->dims) == 0;
    }
    return same;
}

static exectime_status *finish_keys(const reader *self)
{
    layout *model = self->model;
    enum { LENGTH = sizeof self->architecture + 32 };
    char *plain;
    char *deep;
    if (!XT_ARENA_NEW(&model->arena, plain, LENGTH) || !XT_ARENA_NEW(&model->arena, deep, LENGTH))
        return xt_no_memory();
    snprintf(plain, LENGTH, "%s", self->architecture);
    snprintf(deep, LENGTH, "%s depth=%u", self->architecture, self->asked->depth);
    for (block *own = model->blocks; own < model->blocks + model->block_count; own++) {
        /* The input's time includes making the attention's mask. */
        own->op.variant = own->role <= BLOCK_ATTENTION ? deep : plain;
        while (!same_key(own, &model->blocks[own->kind]))
            own->kind++;
    }
    return NULL;
}

static exectime_status *read_graph(reader *self, const runtime *dry)
{
    layout *model = self->model;
    model->layer_count = llama_model_n_layer(dry->model);
    model->crossing_bytes = sizeof(float) * (uint64_t)llama_model_n_embd(dry->model);
    llama_model_meta_val_str(dry->model, "general.architecture", self->architecture,
                             sizeof self->architecture);
    bool understood = false;
    if (!llama_model_has_encoder(dry->model) && llama_get_memory(dry->context)) {
        self->graph = staging_token_graph(dry->context);
        if (!self->graph)
            return runtime_failure(self->asked, "build its graph");
        XT_TRY(add_weights(self));
        XT_TRY(add_caches(self, &understood));
        understood &= model->blocks[model->block_count - 1].role == BLOCK_OUTPUT;
    }
    for (size_t i = 1; i < model->block_count; i++)
        understood &= model->blocks[i - 1].layer <= model->blocks[i].layer;
    if (!understood)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "%s: this %s model is not a chain of layers that generates text with a "
                        "cache, which is all that can be placed",
                        self->asked->path, self->architecture);
    return finish_keys(self);
}

exectime_status *layout_read(request *asked, layout *model)
{
    /* llama.cpp pads a context to a multiple of 256. */
    uint32_t size = asked->context_size ? asked->context_size : asked->depth + 256;
    if (!asked->context_size && size < LEAST_CONTEXT)
        size = LEAST_CONTEXT;
    asked->context_size = (size + 255) / 256 * 256;
    reader self = {.asked = asked, .model = model};
    runtime dry;
    exectime_status *status = runtime_open(asked, NULL, true, runtime_context_params(asked), &dry);
    if (!status)
        status = read_graph(&self, &dry);
    runtime_close(&dry);
    return status;
}

size_t layout_find_block(const layout *model, const struct ggml_tensor *node, size_t latest)
{
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        const struct ggml_tensor *tensor = source(node, i);
        if (!is_weight(tensor))
            continue;
        for (size_t number = latest ? 1 : 0; number < model->block_count; number++)
            if (has_weight(&model->blocks[number], tensor->name))
                return number;
    }
    return NO_BLOCK;
}
