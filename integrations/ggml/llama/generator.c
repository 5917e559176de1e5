#include "integrations/ggml/llama/generator.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <ggml-cpu.h>

#include <stdlib.h>

#define WARMUP_NS (300 * XT_MILLISECOND)
#define SMALL_BATCH 16 /* below the size at which ggml sends the CPU's ops elsewhere */

static uint32_t tokens_to_fill(const request *asked)
{
    uint32_t room = asked->context_size - MOST_GENERATED_TOKENS;
    return asked->depth < room ? asked->depth : room;
}

struct llama_context_params
generator_small_context(const request *asked, ggml_backend_sched_eval_callback callback, void *user)
{
    struct llama_context_params params = runtime_context_params(asked);
    params.n_ctx = tokens_to_fill(asked) + MOST_GENERATED_TOKENS;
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
    for (uint32_t left = tokens_to_fill(asked), count; left; left -= count) {
        count = left < SMALL_BATCH ? left : SMALL_BATCH;
        if (llama_decode(context, llama_batch_get_one(tokens, (int32_t)count)) != 0)
            return runtime_failure(asked, "fill its context");
    }
    size_t size = llama_state_seq_get_size(context, 0);
    free(state->bytes);
    state->bytes = malloc(size);
    if (!state->bytes)
        return xt_no_memory();
    state->size = llama_state_seq_get_data(context, state->bytes, size, 0);
    return state->size ? NULL : runtime_failure(asked, "save its context");
}

static exectime_status *make_deep_state(const request *asked, deep_state *state)
{
    runtime filling;
    exectime_status *status = runtime_open(
        asked, NULL, false, generator_small_context(asked, skip_graph, NULL), &filling);
    if (!status)
        status = fill_context(asked, filling.context, state);
    runtime_close(&filling);
    return status;
}

/* The CPU's library may be a plug-in, which offers its functions only by name. */
static void *find_cpu_function(const char *name)
{
    ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    return ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(cpu), name);
}
#define CPU_FUNCTION(name) (__extension__(__typeof__(&(name))) find_cpu_function(#name))

exectime_status *generator_open(const request *asked, const llama_flags *flags,
                                struct llama_context_params params, deep_state *state,
                                generator *opened)
{
    *opened = (generator){.asked = asked};
    if (asked->depth && !state->size)
        XT_TRY(make_deep_state(asked, state));
    XT_TRY(runtime_open(asked, flags, false, params, &opened->running));
    /* llama.cpp's programs have a pool. Without one, each crossing would start new threads. */
    struct ggml_threadpool_params threads = ggml_threadpool_params_default(asked->threads);
    opened->pool = CPU_FUNCTION(ggml_threadpool_new)(&threads);
    llama_attach_threadpool(opened->running.context, opened->pool, NULL);
    if (state->size &&
        !llama_state_seq_set_data(opened->running.context, state->bytes, state->size, 0))
        return runtime_failure(asked, "restore its context");
    return NULL;
}

void generator_close(generator *self)
{
    runtime_close(&self->running);
    if (self->pool)
        CPU_FUNCTION(ggml_threadpool_free)(self->pool);
}

/* Tokens vary, so that experts do. */
exectime_status *generator_next(generator *self)
{
    self->random = self->random * 1664525 + 1013904223;
    uint32_t choices = (uint32_t)llama_vocab_n_tokens(llama_model_get_vocab(self->running.model));
    llama_token token = (llama_token)((self->random >> 8) % choices);
    if (llama_decode(self->running.context, llama_batch_get_one(&token, 1)) != 0)
        return runtime_failure(self->asked, "generate with it");
    llama_synchronize(self->running.context);
    return NULL;
}

/* A GPU compiles kernels at their first use, and only then begins to raise its clock. */
exectime_status *generator_warm_up(exectime_status *(*step)(void *), void *user)
{
    XT_TRY(step(user));
    int64_t warm_ns = xt_now_ns() + WARMUP_NS;
    for (int i = 1; i < MOST_WARMUP_TOKENS && xt_now_ns() < warm_ns; i++)
        XT_TRY(step(user));
    return NULL;
}
