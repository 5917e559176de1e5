#include "importers/onnxruntime/keys.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/shape.h"

#include <stdio.h>
#include <stdlib.h>

/* A model whose shapes change on every run has no end of different events. */
#define MAX_KNOWN_KEYS 16384

static void free_key(xt_ort_key *key)
{
    free((char *)key->key.shape);
    xt_stats_release(&key->batch);
    free(key);
}

static char *put_text(char *end, const char *text)
{
    return stpcpy(end, text) + 1;
}

/* All of an event that its key depends on. Nodes with equal events differ only in a model. */
static exectime_status *write_signature(xt_ort_keys *keys, const xt_ort_node *ran, size_t *length)
{
    const char *name = ran->name;
    const uint64_t numbers[] = {ran->activation_size, ran->parameter_size, ran->output_size,
                                ran->has_shapes + ran->input_count};
    size_t count = ran->input_count + ran->output_count;
    size_t most = strlen(ran->op) + strlen(ran->provider) + strlen(name) + 3 + sizeof numbers +
                  count * (XT_MAX_TYPE_BYTES + 2 + XT_MAX_RANK * sizeof(int64_t));
    XT_TRY(XT_RESERVE(keys->signature, keys->signature_capacity, most));
    char *end = put_text(put_text(put_text(keys->signature, ran->op), ran->provider), name);
    end = mempcpy(end, numbers, sizeof numbers);
    for (size_t i = 0; i < count; i++) {
        const exectime_tensor *tensor = &ran->tensors[i];
        end = put_text(end, tensor->type);
        *end++ = (char)tensor->rank;
        end = mempcpy(end, tensor->dims, tensor->rank * sizeof *tensor->dims);
    }
    *length = (size_t)(end - keys->signature);
    return NULL;
}

/* For old releases, whose events have no types. */
static bool takes_quantized_input(const char *op)
{
    static const char *const ops[] = {"DequantizeLinear",     "ConvInteger", "MatMulInteger",
                                      "MatMulIntegerToFloat", "QAttention",  "QGemm",
                                      "NhwcMaxPool",          NULL};
    return xt_ort_is_one_of(op, ops) || strncmp(op, "QLinear", strlen("QLinear")) == 0;
}

static void describe_alone(const xt_ort_node *ran, exectime_op *op, xt_onnx_variant *variant)
{
    *op = (exectime_op){.struct_size = sizeof *op, .name = ran->op};
    op->size =
        xt_add_count(xt_add_count(ran->activation_size, ran->parameter_size), ran->output_size);
    if (!ran->has_shapes)
        return;
    op->inputs = ran->tensors;
    op->input_count = ran->input_count;
    op->outputs = ran->tensors + ran->input_count;
    op->output_count = ran->output_count;
    op->quantized = op->input_count && xt_type_is_quantized(op->inputs[0].type);
    xt_onnx_describe(NULL, op, variant);
}

static exectime_status *fill_key(const xt_ort_keys *keys, const xt_ort_node *ran, xt_ort_key *key)
{
    const char *name = key->signature;
    const char *provider = strchr(name, '\0') + 1;
    bool to_host = strcmp(name, "MemcpyToHost") == 0;
    bool transfer = to_host || strcmp(name, "MemcpyFromHost") == 0;

    exectime_op given;
    exectime_op op;
    xt_onnx_variant variant;
    if (keys->matcher && !transfer)
        XT_TRY(xt_ort_matcher_describe(keys->matcher, ran, &given, &variant));
    else
        describe_alone(ran, &given, &variant);
    XT_TRY(xt_op_read(&given, &op));
    bool quantized = xt_op_has_shape(&op) ? op.quantized : takes_quantized_input(name);

    key->key = (xt_key){{provider, "", name, "", transfer, quantized}, op.size, NULL};
    if (transfer) {
        key->key.series.backend = to_host ? provider : XT_ORT_HOST;
        key->key.series.name = to_host ? XT_ORT_HOST : provider;
        op = (exectime_op){0};
    }
    static const char *const parents[] = {
        "Loop",       "If",           "Scan",     "SequenceMap",
        "BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch",
        NULL};
    key->has_subgraphs = xt_ort_is_one_of(name, parents);
    key->work = op.work;
    snprintf(key->label, sizeof key->label, "%s",
             given.label ? given.label : strchr(provider, '\0') + 1);
    xt_name_repair(key->label);
    char *shape;
    XT_TRY(xt_shape_format(&op, &shape));
    key->key.shape = shape;
    return xt_key_check(&key->key);
}

exectime_status *xt_ort_keys_flush(xt_ort_keys *keys)
{
    for (const xt_ort_key *key = keys->known; key; key = key->hh.next)
        XT_TRY(xt_table_add_stats(keys->table, &key->key, key->work, &key->batch));
    XT_HASH_FREE(keys->known, free_key);
    keys->last = NULL;
    return NULL;
}

static exectime_status *add_key(xt_ort_keys *keys, const xt_ort_node *ran, size_t length,
                                xt_ort_key **key)
{
    if (HASH_COUNT(keys->known) == MAX_KNOWN_KEYS)
        XT_TRY(xt_ort_keys_flush(keys));
    xt_ort_key *added = calloc(1, sizeof *added + length);
    if (!added)
        return xt_no_memory();
    memcpy(added->signature, keys->signature, length);
    exectime_status *status = fill_key(keys, ran, added);
    if (!status) {
        HASH_ADD_KEYPTR(hh, keys->known, added->signature, length, added);
        status = XT_HASH_ADDED(added) ? NULL : xt_no_memory();
    }
    if (status)
        free_key(added);
    else
        *key = added;
    return status;
}

exectime_status *xt_ort_keys_find(xt_ort_keys *keys, const xt_ort_node *ran, xt_ort_key **key)
{
    size_t length;
    XT_TRY(write_signature(keys, ran, &length));
    xt_ort_key *found = keys->last ? keys->last->follower : NULL;
    if (!found || found->hh.keylen != length ||
        memcmp(found->signature, keys->signature, length) != 0)
        HASH_FIND(hh, keys->known, keys->signature, length, found);
    if (!found)
        XT_TRY(add_key(keys, ran, length, &found));
    if (keys->last)
        keys->last->follower = found;
    *key = keys->last = found;
    return NULL;
}

void xt_ort_keys_release(xt_ort_keys *keys)
{
    XT_HASH_FREE(keys->known, free_key);
    free(keys->signature);
}
