// What llama.cpp exports to C++, and declares in headers that it does not install. A function whose
// parameters have changed fails to link, which is how the build finds FIT_FORM.
#ifndef EXPORTS_HPP
#define EXPORTS_HPP

#include <llama.h>

#include <map>
#include <string>
#include <vector>

struct llama_memory_breakdown_data {
    size_t model, context, compute;
};
std::map<ggml_backend_buffer_type_t, llama_memory_breakdown_data>
llama_get_memory_breakdown(const llama_context *);
ggml_cgraph *llama_graph_reserve(llama_context *, uint32_t tokens, uint32_t sequences,
                                 uint32_t outputs);
void common_log_set_verbosity_thold(int);
int32_t common_cpu_get_num_math();

// Form 1 is b9222's. Form 2 also takes a draft model, and form 3 the model as a list of files.
struct common_fit_extra_model;
#if FIT_FORM < 3
using fit_paths = const char *;
#else
using fit_paths = const std::vector<std::string> &;
#endif
int common_fit_params(fit_paths, llama_model_params *, llama_context_params *, float *split,
                      llama_model_tensor_buft_override *, size_t *margins, uint32_t least_context,
#if FIT_FORM > 1
                      const common_fit_extra_model *,
#endif
                      ggml_log_level);

#endif
