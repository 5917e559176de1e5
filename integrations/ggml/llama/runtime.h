/* Loading the model into llama.cpp with given flags. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include "integrations/ggml/llama/staging.h"

#include <exectime/status.h>

/* What the user asks for. */
typedef struct request {
    const char *path;
    ggml_backend_dev_t gpu;
    uint64_t budget;
    uint32_t depth;        /* the tokens that are in the context already */
    uint32_t context_size; /* those that the cache has room for */
    enum ggml_type cache_type;
    int threads;
} request;

/* A placement in llama.cpp's terms. */
typedef struct llama_flags {
    int gpu_layers;                                     /* -ngl */
    bool host_cache;                                    /* -nkvo */
    struct llama_model_tensor_buft_override *overrides; /* -ot; NULL, or ending in a NULL pattern */
} llama_flags;

typedef struct runtime {
    struct llama_model *model;
    struct llama_context *context;
} runtime;

/* Loads llama.cpp's backends, and keeps its log for error messages. */
void runtime_start(void);

/* A NULL name means the first. */
exectime_status *runtime_find_gpu(const char *name, ggml_backend_dev_t *gpu);

/* As llama.cpp's programs would set them for the flags that exectime-llama prints. */
struct llama_context_params runtime_context_params(const request *asked);

/* NULL flags leave the GPU out. A dry run reads no weights and allocates nothing on the GPU. Close
 * it even after an error. */
exectime_status *runtime_open(const request *asked, const llama_flags *flags, bool dry_run,
                              struct llama_context_params params, runtime *opened);
void runtime_close(runtime *opened);

/* Adds what llama.cpp last complained of. */
exectime_status *runtime_failure(const request *asked, const char *what);

exectime_status *runtime_count_memory(const request *asked, const llama_flags *flags,
                                      memory_count *count);

/* What --fit chooses for the budget. `flags->overrides` must have room for
 * llama_max_tensor_buft_overrides() and be zero. False if it finds nothing. */
bool runtime_fit(const request *asked, llama_flags *flags);

#endif
