#include "integrations/ggml/llama/probe.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <exectime/measure.h>

#include <stdlib.h>

#define MOST_NS (2 * XT_SECOND) /* for one series of tokens */

typedef struct traced_node {
    size_t block;
    bool on_gpu;
} traced_node;

typedef struct probe {
    const layout *model;
    const placement *where;
    generator running;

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

/* A node without weights belongs to the next block. But if that block is on the CPU, and ggml ran
 * the node on the GPU, it belongs to the block before. */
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

static exectime_status *decode(void *user)
{
    probe *self = user;
    self->token = (token_times){0};
    self->position = 0;
    self->stopped = false;
    lap(self);
    XT_TRY(generator_next(&self->running));
    self->token.blocks[self->model->block_count - 1] += lap(self);
    if (self->result)
        self->result->tokens[self->result->count++] = self->token;
    return NULL;
}

static exectime_status *time_tokens(probe *self, exectime_backend *clock, probe_result *result)
{
    self->result = NULL;
    XT_TRY(generator_warm_up(decode, self));
    self->result = result;
    result->count = 0;
    exectime_measure_options options =
        EXECTIME_STRUCT(exectime_measure_options, .warmup = EXECTIME_NO_WARMUP, .number = 1,
                        .repeat = MOST_TIMED_TOKENS, .max_ns = MOST_NS);
    exectime_measurement *measurement;
    XT_TRY(exectime_measure(clock, decode, self, &options, &measurement));
    exectime_measurement_free(measurement);
    return NULL;
}

static exectime_status *time_placement(probe *self, exectime_backend *clock, probe_result *whole,
                                       probe_result *parted)
{
    XT_TRY(decode(self));
    if (self->failure)
        return xt_no_memory();
    finish_trace(self);
    XT_TRY(time_tokens(self, clock, whole));
    self->parting = true;
    return parted ? time_tokens(self, clock, parted) : NULL;
}

exectime_status *probe_run(const request *asked, layout *model, const placement *where,
                           exectime_backend *clock, deep_state *state, probe_result *whole,
                           probe_result *parted)
{
    llama_flags flags;
    XT_TRY(placement_to_flags(asked, model, where, &flags));
    probe self = {.model = model, .where = where, .tracing = true};
    exectime_status *status = generator_open(
        asked, &flags, generator_small_context(asked, on_node, &self), state, &self.running);
    if (!status)
        status = time_placement(&self, clock, whole, parted);
    generator_close(&self.running);
    exectime_status_free(self.failure);
    free(self.nodes);
    return status;
}
