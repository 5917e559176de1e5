/* A loaded model that generates tokens at the depth that was asked for. */
#ifndef GENERATOR_H
#define GENERATOR_H

#include "integrations/ggml/llama/runtime.h"

#define MOST_WARMUP_TOKENS 32
#define MOST_TIMED_TOKENS 16
/* What the context keeps room for: one token, and then two series of warm-up and timed ones. */
#define MOST_GENERATED_TOKENS (1 + 2 * (MOST_WARMUP_TOKENS + MOST_TIMED_TOKENS))

/* The saved cache of a context at that depth, made once for all generators. Start from all zero,
 * and free `bytes`. */
typedef struct deep_state {
    uint8_t *bytes;
    size_t size;
} deep_state;

typedef struct generator {
    const request *asked;
    runtime running;
    struct ggml_threadpool *pool;
    uint32_t random;
} generator;

/* For a context that is only as large as generating needs, and never larger than the user's. */
struct llama_context_params generator_small_context(const request *asked,
                                                    ggml_backend_sched_eval_callback callback,
                                                    void *user);

/* Close it even after an error. */
exectime_status *generator_open(const request *asked, const llama_flags *flags,
                                struct llama_context_params params, deep_state *state,
                                generator *opened);
void generator_close(generator *self);

/* Generates one token, and waits for it. */
exectime_status *generator_next(generator *self);

/* Calls `step`, which generates one token, until the GPU is up to speed. */
exectime_status *generator_warm_up(exectime_status *(*step)(void *), void *user);

#endif
