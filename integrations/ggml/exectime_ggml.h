/* Per-op times for llama.cpp, or any program on ggml's scheduler. Include this file in a C or C++
 * program, and link with libexectime:
 *
 *     exectime_ggml_open("profile.db", &adapter);
 *     params.cb_eval = exectime_ggml_callback, params.cb_eval_user_data = adapter;
 *     ...
 *     exectime_ggml_close(adapter);
 *
 * An adapter serves one context, and so one thread at a time. Tested with llama.cpp b9222. */
#ifndef EXECTIME_GGML_H
#define EXECTIME_GGML_H

#include <exectime/profiler.h>

#include <ggml-backend.h>
#include <ggml.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The fields of the adapter, and all names that end in an underscore, are private. */
enum {
    EXECTIME_GGML_MAX_DEVICES_ = 16,
    EXECTIME_GGML_MAX_NODES_ = 32768 /* a run that gets this long ends, and another begins */
};

typedef struct exectime_ggml {
    exectime_observer *observer;
    exectime_store *store; /* these two only if exectime_ggml_open made them */
    exectime_profiler *profiler;
    exectime_status *failure; /* the first */

    const char **settings; /* one block, with their texts */
    size_t setting_count;
    exectime_backend *cpu;
    ggml_backend_dev_t devices[EXECTIME_GGML_MAX_DEVICES_];
    exectime_backend *device_backends[EXECTIME_GGML_MAX_DEVICES_];

    /* ggml does not say where a graph ends. This output ended the previous one. */
    char last_name[GGML_MAX_NAME];
    char latest_output[GGML_MAX_NAME]; /* the latest node's name, if it is an output */

    const struct ggml_tensor *first_node; /* of this run; NULL between runs */
    size_t position;
    long layer; /* of the latest node whose name has one; -1 outside the layers */
    exectime_run *run;
    exectime_token *token;
    bool computing;
    bool began; /* whether any run has begun */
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
    if (node->op == GGML_OP_CONV_3D) /* its kernel's last axis has both kinds of channel */
        return results * first->ne[0] * first->ne[1] * first->ne[2] * node->op_params[9];
    /* Each input meets a kernel for each output channel. */
    if (node->op == GGML_OP_CONV_TRANSPOSE_1D)
        return ggml_nelements(node->src[1]) * first->ne[0] * first->ne[1];
    if (node->op == GGML_OP_CONV_TRANSPOSE_2D)
        return ggml_nelements(node->src[1]) * first->ne[0] * first->ne[1] * first->ne[2];
    if (node->op == GGML_OP_SSM_CONV)
        return results * node->src[1]->ne[0];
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

/* Of a node's `size`, the bytes that it touches: a lookup reads only some rows of its table, a
 * product only the chosen experts, and a cache gets only the new rows. */
static inline uint64_t exectime_ggml_touched_(const struct ggml_tensor *node, uint64_t size)
{
    const struct ggml_tensor *first = node->src[0];
    if (node->op == GGML_OP_SET_ROWS)
        return exectime_ggml_bytes_(first) + exectime_ggml_bytes_(node->src[1]) +
               ggml_row_size(node->type, first->ne[0]) * (uint64_t)ggml_nrows(first);
    if (node->op != GGML_OP_GET_ROWS && node->op != GGML_OP_MUL_MAT_ID)
        return size;
    int64_t rows = node->op == GGML_OP_GET_ROWS ? ggml_nrows(node)
                                                : first->ne[1] * ggml_nelements(node->src[2]);
    int64_t unread = ggml_nrows(first) > rows ? ggml_nrows(first) - rows : 0;
    return size - ggml_row_size(first->type, first->ne[0]) * (uint64_t)unread;
}

/* Such as "blk.3.attn_q", so that layers form a tree. llama.cpp names a layer's weights like that,
 * some of its nodes "Qcur-3", and the rest only by their place in the graph. */
static inline void exectime_ggml_label_(exectime_ggml *adapter, const struct ggml_tensor *node,
                                        char *label, size_t size)
{
    for (size_t i = 0; i < GGML_MAX_SRC; i++) {
        const struct ggml_tensor *weight = node->src[i];
        if (!weight || weight->op != GGML_OP_NONE || strncmp(weight->name, "blk.", 4) != 0)
            continue;
        const char *suffix = strstr(weight->name, ".weight");
        size_t length = suffix ? (size_t)(suffix - weight->name) : strlen(weight->name);
        adapter->layer = strtol(weight->name + 4, NULL, 10);
        snprintf(label, size, "%.*s", (int)length, weight->name);
        return;
    }
    const char *name = node->name;
    size_t length = strcspn(name, " "); /* without " (view)" */
    size_t stem = length;
    while (stem && name[stem - 1] >= '0' && name[stem - 1] <= '9')
        stem--;
    if (stem > 1 && stem < length && name[stem - 1] == '-') {
        adapter->layer = strtol(name + stem, NULL, 10);
        length = stem - 1;
    } else if (adapter->layer >= 0 && (!length || strncmp(name, "node_", 5) == 0)) {
        name = ggml_op_desc(node);
        length = strlen(name);
    } else if (strncmp(name, "cache_", 6) != 0)
        adapter->layer = -1;
    if (adapter->layer < 0)
        snprintf(label, size, "%s", node->name);
    else
        snprintf(label, size, "blk.%ld.%.*s", adapter->layer, (int)length, name);
}

static inline exectime_status *exectime_ggml_begin_(exectime_ggml *adapter,
                                                    exectime_backend *backend,
                                                    const struct ggml_tensor *node)
{
    exectime_tensor tensors[GGML_MAX_SRC + 1]; /* the inputs, then the output */
    int64_t dims[GGML_MAX_SRC + 1][GGML_MAX_DIMS];
    exectime_op op;
    memset(&op, 0, sizeof op);
    for (size_t i = 0; i <= GGML_MAX_SRC; i++) {
        const struct ggml_tensor *part = i < GGML_MAX_SRC ? node->src[i] : node;
        if (!part)
            continue;
        /* Outermost first, as in ONNX. A single token stays a matrix of one row. */
        exectime_tensor *tensor = &tensors[op.input_count];
        tensor->type = exectime_ggml_type_(part->type);
        tensor->dims = dims[i];
        tensor->rank = ggml_n_dims(part) > 2 ? (size_t)ggml_n_dims(part) : 2;
        for (size_t axis = 0; axis < tensor->rank; axis++)
            dims[i][axis] = part->ne[tensor->rank - 1 - axis];
        op.variant = ggml_is_contiguous(part) ? op.variant : "strided";
        op.size += exectime_ggml_bytes_(part);
        op.input_count += i < GGML_MAX_SRC;
    }
    char label[GGML_MAX_NAME + 32];
    exectime_ggml_label_(adapter, node, label, sizeof label);
    op.struct_size = sizeof op;
    op.name = ggml_op_desc(node);
    op.label = label;
    op.inputs = tensors;
    op.outputs = tensors + op.input_count;
    op.output_count = 1;
    op.work = (uint64_t)exectime_ggml_work_(node);
    op.bytes = exectime_ggml_touched_(node, op.size);
    op.quantized = node->src[0] && ggml_is_quantized(node->src[0]->type);
    return exectime_observer_op_begin_unprepared(adapter->run, backend, &op, &adapter->token);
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

/* A node runs where its result lives; NULL for the CPU. Memory that the host can read may be an
 * NPU's own, or it may be pinned memory, which a GPU lends to the CPU. */
static inline ggml_backend_dev_t exectime_ggml_device_(const struct ggml_tensor *node)
{
    ggml_backend_buffer_type_t type =
        node->buffer ? ggml_backend_buffer_get_type(node->buffer) : NULL;
    ggml_backend_dev_t device = type ? ggml_backend_buft_get_device(type) : NULL;
    if (!device || !ggml_backend_buft_is_host(type))
        return device;
    bool own = ggml_backend_dev_type(device) != GGML_BACKEND_DEVICE_TYPE_CPU &&
               type != ggml_backend_dev_host_buffer_type(device);
    return own && ggml_backend_dev_supports_op(device, node) ? device : NULL;
}

/* Replaces a plain backend by one with the adapter's settings. */
static inline exectime_status *exectime_ggml_settle_(const exectime_ggml *adapter,
                                                     exectime_backend **backend)
{
    exectime_backend *settled;
    exectime_status *status = exectime_backend_with_settings(*backend, adapter->settings,
                                                             adapter->setting_count, &settled);
    if (!status) {
        exectime_backend_free(*backend);
        *backend = settled;
    }
    return status;
}

/* The scheduler waits for the device before it calls back, so the host's clock times every device.
 */
static inline exectime_backend *exectime_ggml_backend_(exectime_ggml *adapter,
                                                       const struct ggml_tensor *node)
{
    ggml_backend_dev_t device = exectime_ggml_device_(node);
    if (!device)
        return adapter->cpu;
    for (size_t i = 0; i < EXECTIME_GGML_MAX_DEVICES_; i++) {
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
            if (adapter->setting_count)
                exectime_ggml_failed_(adapter,
                                      exectime_ggml_settle_(adapter, &adapter->device_backends[i]));
            adapter->devices[i] = device;
        }
        if (adapter->devices[i] == device)
            return adapter->device_backends[i];
    }
    return NULL;
}

/* The interface */

/* Adds settings that change costs, such as "threads=8", to every device's name, so that times under
 * other settings stay apart. Call it once, before the first graph. The texts are copied. */
static inline exectime_status *exectime_ggml_set_settings(exectime_ggml *adapter,
                                                          const char *const *settings, size_t count)
{
    if (!adapter || !count)
        return NULL;
    if (adapter->settings || adapter->began)
        return exectime_status_new(EXECTIME_ERROR_ARGUMENT,
                                   "settings can be given only once, before the first graph");
    size_t size = count * sizeof *settings;
    for (size_t i = 0; i < count; i++)
        size += strlen(settings[i]) + 1;
    adapter->settings = (const char **)malloc(size);
    if (!adapter->settings)
        return exectime_status_new(EXECTIME_ERROR_MEMORY, "out of memory");
    char *text = (char *)(adapter->settings + count);
    for (size_t i = 0; i < count; text += strlen(settings[i++]) + 1)
        adapter->settings[i] = (const char *)memcpy(text, settings[i], strlen(settings[i]) + 1);
    adapter->setting_count = count;
    return exectime_ggml_settle_(adapter, &adapter->cpu);
}

/* Ends the run now. llama.cpp's runs end by themselves; call it after any other graph whose last
 * node is not marked as an output, or the run's latency lasts until the next graph begins. */
static inline void exectime_ggml_end_run(exectime_ggml *adapter)
{
    if (!adapter)
        return;
    if (adapter->computing) /* it was aborted */
        exectime_observer_run_cancel(adapter->run);
    else
        exectime_observer_run_end(adapter->run);
    adapter->run = NULL;
    adapter->first_node = NULL;
    adapter->position = 0;
    adapter->computing = false;
}

static inline void exectime_ggml_pass_(exectime_ggml *adapter, const struct ggml_tensor *node)
{
    bool output = (node->flags & GGML_TENSOR_FLAG_OUTPUT) != 0;
    adapter->latest_output[0] = '\0';
    if (output)
        memcpy(adapter->latest_output, node->name, GGML_MAX_NAME);
    if (output && strcmp(node->name, adapter->last_name) == 0)
        exectime_ggml_end_run(adapter);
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
        exectime_ggml_pass_(adapter, node);
        return true;
    }
    /* No graph holds a node twice. */
    if (node == adapter->first_node && adapter->latest_output[0])
        memcpy(adapter->last_name, adapter->latest_output, GGML_MAX_NAME);
    if (node == adapter->first_node || adapter->computing ||
        adapter->position == EXECTIME_GGML_MAX_NODES_)
        exectime_ggml_end_run(adapter);
    if (!adapter->first_node) {
        adapter->first_node = node;
        adapter->began = true;
        adapter->layer = -1;
        exectime_observer_run_begin(adapter->observer, &adapter->run);
    }
    adapter->position++;
    /* Without a stop, ggml computes a run that is not sampled in one piece. */
    if (!adapter->run || !exectime_ggml_does_work_(node)) {
        exectime_ggml_pass_(adapter, node);
        return false;
    }
    exectime_ggml_failed_(
        adapter, exectime_ggml_begin_(adapter, exectime_ggml_backend_(adapter, node), node));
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
    if (adapter->profiler) {
        exectime_status *lost = exectime_profiler_flush(adapter->profiler, 0);
        exectime_ggml_failed_(adapter, exectime_store_save(adapter->store));
        exectime_ggml_failed_(adapter, lost);
    }
    exectime_profiler_free(adapter->profiler);
    exectime_store_free(adapter->store);
    for (size_t i = 0; i < EXECTIME_GGML_MAX_DEVICES_; i++)
        exectime_backend_free(adapter->device_backends[i]);
    exectime_backend_free(adapter->cpu);
    free((void *)adapter->settings);
    exectime_status *failure = adapter->failure;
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
    snprintf((*adapter)->last_name, GGML_MAX_NAME, "result_output"); /* llama.cpp's logits */
    return NULL;
}

/* An adapter with a profiler of its own, for the store at `path`. The options may be NULL. */
static inline exectime_status *exectime_ggml_open_with(const char *path,
                                                       const exectime_profiler_options *options,
                                                       exectime_ggml **adapter)
{
    exectime_status *status = exectime_ggml_new(NULL, adapter);
    exectime_ggml *made = *adapter;
    if (!made)
        return status;
    if (exectime_ggml_failed_(made, exectime_store_open(path, NULL, &made->store)) ||
        exectime_ggml_failed_(made, exectime_profiler_new(made->store, options, &made->profiler))) {
        *adapter = NULL;
        return exectime_ggml_close(made);
    }
    made->observer = exectime_profiler_observer(made->profiler);
    return NULL;
}

/* The same, timing every run under the workload with no name. */
static inline exectime_status *exectime_ggml_open(const char *path, exectime_ggml **adapter)
{
    return exectime_ggml_open_with(path, NULL, adapter);
}

#endif
