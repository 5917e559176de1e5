#include "integrations/ggml/llama/staging.h"

#include <map>
#include <regex>
#include <vector>

// These declarations must match llama.cpp b9222's. A change to a function's parameters fails to
// link.
struct llama_memory_breakdown_data {
    size_t model, context, compute;
};
std::map<ggml_backend_buffer_type_t, llama_memory_breakdown_data>
llama_get_memory_breakdown(const llama_context *);
ggml_cgraph *llama_graph_reserve(llama_context *, uint32_t tokens, uint32_t sequences,
                                 uint32_t outputs);
int common_fit_params(const char *, llama_model_params *, llama_context_params *, float *split,
                      llama_model_tensor_buft_override *, size_t *margins, uint32_t least_context,
                      ggml_log_level);
void common_log_set_verbosity_thold(int);
int32_t common_cpu_get_num_math();

bool staging_count_memory(const llama_context *context, ggml_backend_dev_t device,
                          memory_count *count)
try {
    *count = {};
    for (const auto &[type, bytes] : llama_get_memory_breakdown(context))
        if (!ggml_backend_buft_is_host(type) && ggml_backend_buft_get_device(type) == device) {
            count->total += bytes.model + bytes.context + bytes.compute;
            count->compute += bytes.compute;
        }
    return true;
} catch (const std::exception &) {
    return false;
}

ggml_cgraph *staging_token_graph(llama_context *context)
try {
    return llama_graph_reserve(context, 1, 1, 1);
} catch (const std::exception &) {
    return nullptr;
}

bool staging_fit(const char *path, llama_model_params *model, llama_context_params *context,
                 llama_model_tensor_buft_override *overrides, size_t margin)
try {
    std::vector<float> split(llama_max_devices());
    std::vector<size_t> margins(llama_max_devices(), margin);
    common_log_set_verbosity_thold(-1);
    int status = common_fit_params(path, model, context, split.data(), overrides, margins.data(),
                                   context->n_ctx, GGML_LOG_LEVEL_ERROR);
    model->tensor_split = nullptr;
    return status == 0;
} catch (const std::exception &) {
    return false;
}

bool staging_matches(const char *pattern, const char *tensor)
try {
    return std::regex_search(tensor, std::regex(pattern));
} catch (const std::exception &) {
    return false;
}

int staging_default_threads()
{
    return common_cpu_get_num_math();
}
