/* Per-op times for llama.cpp, or any program on ggml's scheduler. Copy this file into a C or C++
 * program, and link with libexectime:
 *
 *     exectime_ggml_open("profile.db", &adapter);
 *     params.cb_eval = exectime_ggml_callback, params.cb_eval_user_data = adapter;
 *     ...
 *     exectime_ggml_close(adapter);
 *
 * An adapter serves one context, and so one thread at a time. Written for llama.cpp b9222. */
#ifndef EXECTIME_GGML_H
#define EXECTIME_GGML_H

#include <exectime/profiler.h>

#include <ggml-backend.h>
#include <ggml.h>

#include <stdlib.h>
#include <string.h>

enum {
    EXECTIME_GGML_MAX_DEVICES = 16,
    EXECTIME_GGML_MAX_NODES = 32768 /* a run that gets this long ends, and another begins */
};

/* All that sets a node apart, with no pointer into the graph. Compared as bytes. */
typedef struct exectime_ggml_node {
    exectime_backend *backend;
    const char *name;
    size_t input_count;
    size_t strided_count;
    const char *types[GGML_MAX_SRC + 1]; /* the inputs, then the output */
    int64_t extents[GGML_MAX_SRC + 1][GGML_MAX_DIMS];
    char label[GGML_MAX_NAME];
} exectime_ggml_node;

typedef struct exectime_ggml_slot {
    exectime_ggml_node node;
    exectime_site *site;
} exectime_ggml_slot;

typedef struct exectime_ggml {
    exectime_observer *observer;
    exectime_store *store; /* these two only if exectime_ggml_open made them */
    exectime_profiler *profiler;
    exectime_status *failure; /* the first */

    exectime_backend *cpu;
    ggml_backend_dev_t devices[EXECTIME_GGML_MAX_DEVICES];
    exectime_backend *device_backends[EXECTIME_GGML_MAX_DEVICES];

    /* One site for each place in the graph, replaced when the node there changes. So memory follows
     * the graph's length, however many shapes a long generation goes through. */
    exectime_ggml_slot *slots;
    size_t slot_count;

    const struct ggml_tensor *first_node; /* of this run; NULL between runs */
    size_t position;
    exectime_run *run;
    exectime_token *token;
    bool computing;
} exectime_ggml;

/* Describing a node */

static inline bool exectime_ggml_does_work_(const struct ggml_tensor *node)
{
    bool view = node->op == GGML_OP_NONE || node->op == GGML_OP_VIEW ||
                node->op == GGML_OP_RESHAPE || node->op == GGML_OP_PERMUTE ||
                node->op == GGML_OP_TRANSPOSE;
    return !view && !ggml_is_empty(node) && (node->flags & GGML_TENSOR_FLAG_COMPUTE);
}

/* ONNX's name where it has one, else ggml's own, such as "q4_K". */
static inline const char *exectime_ggml_type_(enum ggml_type type)
{
    static const struct {
        enum ggml_type type;
        const char *name;
    } names[] = {{GGML_TYPE_F32, "float"},     {GGML_TYPE_F16, "float16"}, {GGML_TYPE_I32, "int32"},
                 {GGML_TYPE_BF16, "bfloat16"}, {GGML_TYPE_F64, "double"},  {GGML_TYPE_I8, "int8"},
                 {GGML_TYPE_I16, "int16"},     {GGML_TYPE_I64, "int64"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].type == type)
            return names[i].name;
    return ggml_type_name(type);
}

/* Multiply-adds for products, and otherwise the elements that are touched. */
static inline int64_t exectime_ggml_work_(const struct ggml_tensor *node)
{
    const struct ggml_tensor *first = node->src[0];
    int64_t results = ggml_nelements(node);
    if (!first || node->op == GGML_OP_GET_ROWS)
        return results;
    if (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID)
        return results * first->ne[0];
    if (node->op == GGML_OP_OUT_PROD)
        return results * first->ne[1];
    if (node->op == GGML_OP_CONV_2D || node->op == GGML_OP_CONV_2D_DW)
        return results * first->ne[0] * first->ne[1] * first->ne[2];
    if (node->op == GGML_OP_FLASH_ATTN_EXT) /* each query meets each key, and each value */
        return ggml_nrows(first) * node->src[1]->ne[1] * (first->ne[0] + node->src[2]->ne[0]);
    if (node->op == GGML_OP_SET_ROWS || ggml_nelements(first) > results)
        return ggml_nelements(first);
    return results;
}

/* Unlike ggml_nbytes, this leaves out the gaps between the rows of a view. */
static inline uint64_t exectime_ggml_bytes_(const struct ggml_tensor *tensor)
{
    return ggml_row_size(tensor->type, tensor->ne[0]) * (uint64_t)ggml_nrows(tensor);
}

static inline void exectime_ggml_describe_(const struct ggml_tensor *tensor,
                                           exectime_ggml_node *node)
{
    memset(node, 0, sizeof *node);
    node->name = ggml_op_desc(tensor);
    memcpy(node->label, tensor->name, strlen(tensor->name));
    for (size_t i = 0; i <= GGML_MAX_SRC; i++) {
        const struct ggml_tensor *part = i < GGML_MAX_SRC ? tensor->src[i] : tensor;
        if (!part)
            continue;
        node->types[node->input_count] = exectime_ggml_type_(part->type);
        memcpy(node->extents[node->input_count], part->ne, sizeof part->ne);
        node->strided_count += !ggml_is_contiguous(part);
        node->input_count += i < GGML_MAX_SRC;
    }
}

static inline exectime_status *exectime_ggml_prepare_(exectime_observer *observer,
                                                      const struct ggml_tensor *tensor,
                                                      exectime_ggml_slot *slot)
{
    const exectime_ggml_node *node = &slot->node;
    exectime_tensor tensors[GGML_MAX_SRC + 1];
    int64_t dims[GGML_MAX_SRC + 1][GGML_MAX_DIMS];
    for (size_t i = 0; i <= node->input_count; i++) {
        /* Outermost first, as in ONNX. A single token stays a matrix of one row. */
        size_t rank = GGML_MAX_DIMS;
        while (rank > 2 && node->extents[i][rank - 1] == 1)
            rank--;
        for (size_t axis = 0; axis < rank; axis++)
            dims[i][axis] = node->extents[i][rank - 1 - axis];
        tensors[i].type = node->types[i];
        tensors[i].dims = dims[i];
        tensors[i].rank = rank;
    }
    exectime_op op;
    memset(&op, 0, sizeof op);
    op.struct_size = sizeof op;
    op.name = node->name;
    op.label = node->label;
    op.variant = node->strided_count ? "strided" : NULL;
    op.inputs = tensors;
    op.input_count = node->input_count;
    op.outputs = tensors + node->input_count;
    op.output_count = 1;
    op.work = (uint64_t)exectime_ggml_work_(tensor);
    op.quantized = tensor->src[0] && ggml_is_quantized(tensor->src[0]->type);
    op.size = exectime_ggml_bytes_(tensor);
    for (size_t i = 0; i < GGML_MAX_SRC; i++)
        op.size += tensor->src[i] ? exectime_ggml_bytes_(tensor->src[i]) : 0;
    return exectime_observer_prepare(observer, node->backend, &op, &slot->site);
}

/* Following the graph */

/* Keeps the first failure for the end. Returns whether `status` is one. */
static inline bool exectime_ggml_failed_(exectime_ggml *adapter, exectime_status *status)
{
    bool failed = status != NULL;
    if (adapter->failure)
        exectime_status_free(status);
    else
        adapter->failure = status;
    return failed;
}

/* A node runs where its result lives. The scheduler waits for the device before it calls back, so
 * the host's clock times every device. */
static inline exectime_backend *exectime_ggml_backend_(exectime_ggml *adapter,
                                                       const struct ggml_tensor *node)
{
    if (!node->buffer || ggml_backend_buffer_is_host(node->buffer))
        return adapter->cpu;
    ggml_backend_dev_t device =
        ggml_backend_buft_get_device(ggml_backend_buffer_get_type(node->buffer));
    for (size_t i = 0; device && i < EXECTIME_GGML_MAX_DEVICES; i++) {
        if (!adapter->devices[i]) {
            exectime_backend_options options;
            memset(&options, 0, sizeof options);
            options.struct_size = sizeof options;
            options.id = ggml_backend_dev_name(device);
            options.device = ggml_backend_dev_description(device);
            exectime_ggml_failed_(
                adapter, exectime_backend_timer(adapter->cpu, &options.timer, &options.user));
            exectime_ggml_failed_(adapter,
                                  exectime_backend_new(&options, &adapter->device_backends[i]));
            adapter->devices[i] = device;
        }
        if (adapter->devices[i] == device)
            return adapter->device_backends[i];
    }
    return NULL;
}

/* NULL after a failure. */
static inline exectime_site *exectime_ggml_site_(exectime_ggml *adapter, size_t position,
                                                 const struct ggml_tensor *tensor)
{
    if (position >= adapter->slot_count) {
        size_t count = position + 256;
        exectime_ggml_slot *slots =
            (exectime_ggml_slot *)realloc(adapter->slots, count * sizeof *slots);
        if (!slots) {
            exectime_ggml_failed_(adapter,
                                  exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory"));
            return NULL;
        }
        memset(slots + adapter->slot_count, 0, (count - adapter->slot_count) * sizeof *slots);
        adapter->slots = slots;
        adapter->slot_count = count;
    }
    exectime_ggml_slot *slot = &adapter->slots[position];
    exectime_ggml_node node;
    exectime_ggml_describe_(tensor, &node);
    node.backend = exectime_ggml_backend_(adapter, tensor);
    if (memcmp(&node, &slot->node, sizeof node) != 0) {
        exectime_observer_release(adapter->observer, slot->site);
        memcpy(&slot->node, &node, sizeof node);
        exectime_ggml_failed_(adapter, exectime_ggml_prepare_(adapter->observer, tensor, slot));
    }
    return slot->site;
}

/* The interface */

/* Optional, after a decode: its times reach the observer now, and not when the next one begins. */
static inline void exectime_ggml_end_run(exectime_ggml *adapter)
{
    if (!adapter)
        return;
    /* An op that is still open was aborted. Leaving it open keeps its time out of the store. */
    exectime_observer_run_end(adapter->run);
    adapter->run = NULL;
    adapter->first_node = NULL;
    adapter->position = 0;
    adapter->computing = false;
}

/* The eval callback. Its user data is the adapter; with NULL it does nothing. */
static inline bool exectime_ggml_callback(struct ggml_tensor *node, bool ask, void *user_data)
{
    exectime_ggml *adapter = (exectime_ggml *)user_data;
    if (!adapter)
        return !ask;
    if (!ask) {
        exectime_observer_op_end(adapter->run, adapter->token);
        adapter->computing = false;
        return true;
    }
    /* ggml does not say where a graph ends, but no graph holds a node twice. */
    if (node == adapter->first_node || adapter->computing ||
        adapter->position == EXECTIME_GGML_MAX_NODES)
        exectime_ggml_end_run(adapter);
    if (!adapter->first_node) {
        adapter->first_node = node;
        exectime_observer_run_begin(adapter->observer, &adapter->run);
    }
    if (!exectime_ggml_does_work_(node))
        return false;
    size_t position = adapter->position++;
    if (!adapter->run)
        return false; /* so ggml computes a run that is not sampled in one piece */
    exectime_observer_op_begin(adapter->run, exectime_ggml_site_(adapter, position, node),
                               &adapter->token);
    adapter->computing = true;
    return true;
}

/* Once the context computes no more. Saves the store of exectime_ggml_open, frees the adapter, and
 * returns the first failure of its life. NULL is accepted. */
static inline exectime_status *exectime_ggml_close(exectime_ggml *adapter)
{
    if (!adapter)
        return NULL;
    exectime_ggml_end_run(adapter);
    for (size_t i = 0; i < adapter->slot_count; i++)
        exectime_observer_release(adapter->observer, adapter->slots[i].site);
    if (adapter->profiler) {
        exectime_status *lost = exectime_profiler_flush(adapter->profiler, 0);
        exectime_ggml_failed_(adapter, exectime_store_save(adapter->store));
        exectime_ggml_failed_(adapter, lost);
    }
    exectime_profiler_free(adapter->profiler);
    exectime_store_free(adapter->store);
    for (size_t i = 0; i < EXECTIME_GGML_MAX_DEVICES; i++)
        exectime_backend_free(adapter->device_backends[i]);
    exectime_backend_free(adapter->cpu);
    exectime_status *failure = adapter->failure;
    free(adapter->slots);
    free(adapter);
    return failure;
}

/* An adapter for an observer of yours, which must outlive it: a sampling profiler, say, or a trace.
 */
static inline exectime_status *exectime_ggml_new(exectime_observer *observer,
                                                 exectime_ggml **adapter)
{
    exectime_backend *cpu;
    exectime_status *status = exectime_cpu_backend_new("cpu", &cpu);
    *adapter = status ? NULL : (exectime_ggml *)calloc(1, sizeof **adapter);
    if (!*adapter) {
        exectime_backend_free(cpu);
        return status ? status : exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory");
    }
    (*adapter)->observer = observer;
    (*adapter)->cpu = cpu;
    return NULL;
}

/* An adapter that records every run in the store at `path`. */
static inline exectime_status *exectime_ggml_open(const char *path, exectime_ggml **adapter)
{
    exectime_status *status = exectime_ggml_new(NULL, adapter);
    exectime_ggml *made = *adapter;
    if (!made)
        return status;
    if (exectime_ggml_failed_(made, exectime_store_open(path, NULL, &made->store)) ||
        exectime_ggml_failed_(made, exectime_profiler_new(made->store, NULL, &made->profiler))) {
        *adapter = NULL;
        return exectime_ggml_close(made);
    }
    made->observer = exectime_profiler_observer(made->profiler);
    return NULL;
}

#endif
