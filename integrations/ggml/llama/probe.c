#include "integrations/ggml/llama/probe.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <exectime/measure.h>

#include <ggml-cpu.h>

#include <stdlib.h>

#define MOST_NS (2 * XT_SECOND) /* for one series of tokens */
#define WARMUP_NS (300 * XT_MILLISECOND)
#define MOST_WARMUP_TOKENS 32
#define SMALL_BATCH 16 /* below the size at which ggml sends the CPU's ops elsewhere */

typedef struct traced_node {
    size_t block;
    bool on_gpu;
} traced_node;

typedef struct probe {
    const request *asked;
    const layout *model;
    const placement *where;
    runtime running;
    uint32_t random;

    /* The first token tells which block each node of the graph is in. */
    bool tracing;
    traced_node *nodes;
    size_t node_count;
    size_t node_capacity;
    size_t latest_block;
    exectime_status *failure;

    bool parting;
    probe_result *result; /* NULL while nothing is timed */
    token_times token;
    size_t position;
    bool stopped;
    int64_t since_ns;
} probe;

/* A context that is only as large as the measuring needs. */
static struct llama_context_params
small_context(const request *asked, ggml_backend_sched_eval_callback callback, void *user)
{
    struct llama_context_params params = runtime_context_params(asked);
    params.n_ctx = asked->depth + 1 + 2 * (MOST_WARMUP_TOKENS + PROBE_MOST_TOKENS);
    params.n_batch = params.n_ubatch = SMALL_BATCH;
    params.cb_eval = callback;
    params.cb_eval_user_data = user;
    return params;
}

/* Stops at the first node, and drops the rest of the graph. */
static bool skip_graph(struct ggml_tensor *node, bool ask, void *user)
{
    (void)node;
    (void)user;
    return ask;
}

/* What attention costs does not depend on the values in the cache, so none is computed. */
static exectime_status *fill_context(const request *asked, struct llama_context *context,
                                     deep_state *state)
{
    llama_token tokens[SMALL_BATCH] = {0};
    for (uint32_t done = 0; done < asked->depth; done += SMALL_BATCH) {
        uint32_t count = asked->depth - done < SMALL_BATCH ? asked->depth - done : SMALL_BATCH;
        if (llama_decode(context, llama_batch_get_one(tokens, (int32_t)count)) != 0)
            return runtime_failure(asked, "fill its context");
    }
    state->size = llama_state_seq_get_size(context, 0);
    state->bytes = malloc(state->size);
    if (!state->bytes)
        return xt_no_memory();
    return llama_state_seq_get_data(context, state->bytes, state->size, 0)
               ? NULL
               : runtime_failure(asked, "save its context");
}

static exectime_status *make_deep_state(const request *asked, deep_state *state)
{
    runtime filling;
    exectime_status *status =
        runtime_open(asked, NULL, false, small_context(asked, skip_graph, NULL), &filling);
    if (!status)
        status = fill_context(asked, filling.context, state);
    runtime_close(&filling);
    return status;
}

static void trace(probe *self, const struct ggml_tensor *node)
{
    if (!self->failure)
        self->failure = XT_RESERVE(self->nodes, self->node_capacity, self->node_count + 1);
    if (self->failure)
        return;
    size_t found = layout_find_block(self->model, node, self->latest_block);
    self->latest_block = found == NO_BLOCK ? self->latest_block : found;
    self->nodes[self->node_count++] =
        (traced_node){found, node->buffer && !ggml_backend_buffer_is_host(node->buffer)};
}

/* A node without weights goes with the next block, unless ggml keeps it on the GPU with the last.
 */
static void finish_trace(probe *self)
{
    size_t next = self->model->block_count - 1;
    for (traced_node *node = self->nodes + self->node_count; node-- > self->nodes;)
        next = node->block = node->block == NO_BLOCK ? next : node->block;
    const bool *on_gpu = self->where->on_gpu;
    for (traced_node *node = self->nodes + 1; node < self->nodes + self->node_count; node++)
        if (node->on_gpu && !on_gpu[node->block] && on_gpu[node[-1].block])
            node->block = node[-1].block;
    self->tracing = false;
}

static bool stops_after(const probe *self, size_t position)
{
    if (position + 1 >= self->node_count)
        return true;
    size_t own = self->nodes[position].block;
    size_t next = self->nodes[position + 1].block;
    return own != next &&
           (self->parting || !self->where->on_gpu[own] || !self->where->on_gpu[next]);
}

static int64_t lap(probe *self)
{
    int64_t before = self->since_ns;
    self->since_ns = xt_now_ns();
    return self->since_ns - before;
}

static bool on_node(struct ggml_tensor *node, bool ask, void *user)
{
    probe *self = user;
    if (!ask) {
        size_t ended = self->nodes[self->position - 1].block;
        self->token.blocks[ended] += lap(self);
        self->token.gpu_stops += self->where->on_gpu[ended];
        self->stopped = true;
        return true;
    }
    if (self->stopped)
        self->token.copies += lap(self);
    self->stopped = false;
    if (node->op == GGML_OP_NONE || node->op == GGML_OP_VIEW || node->op == GGML_OP_RESHAPE ||
        node->op == GGML_OP_PERMUTE || node->op == GGML_OP_TRANSPOSE)
        return false;
    if (self->tracing)
        trace(self, node);
    return !self->tracing && self->position < self->node_count &&
           stops_after(self, self->position++);
}

/* Tokens vary, so that experts do. */
static exectime_status *decode(void *user)
{
    probe *self = user;
    self->random = self->random * 1664525 + 1013904223;
    uint32_t choices = (uint32_t)llama_vocab_n_tokens(llama_model_get_vocab(self->running.model));
    llama_token token = (llama_token)((self->random >> 8) % choices);
    self->token = (token_times){0};
    self->position = 0;
    self->stopped = false;
    lap(self);
    if (llama_decode(self->running.context, llama_batch_get_one(&token, 1)) != 0)
        return runtime_failure(self->asked, "generate with it");
    llama_synchronize(self->running.context);
    self->token.blocks[self->model->block_count - 1] += lap(self);
    if (self->result)
        self->result->tokens[self->result->count++] = self->token;
    return NULL;
}

static exectime_status *time_tokens(probe *self, exectime_backend *clock, probe_result *result)
{
    /* A GPU compiles kernels at their first use, and takes a while to raise its clock. */
    self->result = NULL;
    int64_t warm_ns = xt_now_ns() + WARMUP_NS;
    for (int i = 0; i < MOST_WARMUP_TOKENS && xt_now_ns() < warm_ns; i++)
        XT_TRY(decode(self));
    self->result = result;
    result->count = 0;
    exectime_measure_options options = {.struct_size = sizeof options,
                                        .warmup = EXECTIME_NO_WARMUP,
                                        .number = 1,
                                        .repeat = PROBE_MOST_TOKENS,
                                        .max_ns = MOST_NS};
    exectime_measurement *measurement;
    XT_TRY(exectime_measure(clock, decode, self, &options, &measurement));
    exectime_measurement_free(measurement);
    return NULL;
}

static exectime_status *time_placement(probe *self, exectime_backend *clock,
                                       const deep_state *state, probe_result *whole,
                                       probe_result *parted)
{
    if (state->size &&
        !llama_state_seq_set_data(self->running.context, state->bytes, state->size, 0))
        return runtime_failure(self->asked, "restore its context");
    XT_TRY(decode(self));
    if (self->failure)
        return xt_no_memory();
    finish_trace(self);
    XT_TRY(time_tokens(self, clock, whole));
    self->parting = true;
    return parted ? time_tokens(self, clock, parted) : NULL;
}

/* The CPU's library may be a plug-in, which offers its functions only by name. */
static void *find_cpu_function(const char *name)
{
    ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    return ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu), name);
}
#define CPU_FUNCTION(name) (__extension__(__typeof__(&(name))) find_cpu_function(#name))

exectime_status *probe_run(const request *asked, layout *model, const placement *where,
                           exectime_backend *clock, deep_state *state, probe_result *whole,
                           probe_result *parted)
{
    if (asked->depth && !state->bytes)
        XT_TRY(make_deep_state(asked, state));
    llama_flags flags;
    XT_TRY(placement_to_flags(asked, model, where, &flags));
    probe self = {.asked = asked, .model = model, .where = where, .tracing = true};
    exectime_status *status =
        runtime_open(asked, &flags, false, small_context(asked, on_node, &self), &self.running);
    /* Without a pool, as llama.cpp's programs have, each crossing would start new threads. */
    struct ggml_threadpool_params threads = ggml_threadpool_params_default(asked->threads);
    struct ggml_threadpool *pool = CPU_FUNCTION(ggml_threadpool_new)(&threads);
    if (!status) {
        llama_attach_threadpool(self.running.context, pool, NULL);
        status = time_placement(&self, clock, state, whole, parted);
    }
    runtime_close(&self.running);
    CPU_FUNCTION(ggml_threadpool_free)(pool);
    exectime_status_free(self.failure);
    free(self.nodes);
    return status;
}
