/* The parts of llama.cpp that only C++ can call. */
#ifndef STAGING_H
#define STAGING_H

#include <llama.h>

#ifdef __cplusplus
extern "C" {
#endif

/* llama.cpp's own count of one device's memory. */
typedef struct memory_count {
    uint64_t total;
    uint64_t compute; /* the part that is neither weights nor cache */
} memory_count;

/* False if llama.cpp fails. */
bool staging_count_memory(const struct llama_context *context, ggml_backend_dev_t device,
                          memory_count *count);

/* The graph of one token, or NULL. It lives as long as the context. */
struct ggml_cgraph *staging_token_graph(struct llama_context *context);

/* Does what --fit does, leaving `margin` bytes of the device's free memory. `overrides` has room
 * for llama_max_tensor_buft_overrides(). False if it finds no placement. */
bool staging_fit(const char *path, struct llama_model_params *model,
                 struct llama_context_params *context,
                 struct llama_model_tensor_buft_override *overrides, size_t margin);

/* Whether -ot would apply this pattern to the tensor. */
bool staging_matches(const char *pattern, const char *tensor);

/* What llama.cpp's programs use without -t. */
int staging_default_threads(void);

#ifdef __cplusplus
}
#endif

#endif
