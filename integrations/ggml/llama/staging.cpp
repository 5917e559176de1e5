#include "integrations/ggml/llama/staging.h"

#include "integrations/ggml/llama/exports.hpp"

#include <regex>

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
    /* NOLINTNEXTLINE(*braced-scalar-init): later versions take a class here */
    int status = common_fit_params({path}, model, context, split.data(), overrides, margins.data(),
                                   context->n_ctx,
#if FIT_FORM > 1
                                   nullptr,
#endif
                                   GGML_LOG_LEVEL_ERROR);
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
