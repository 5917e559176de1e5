#include "integrations/ggml/llama/runtime.h"

#include "libprofiler/base/error.h"

#include <stdio.h>
#include <string.h>

/* The first error since the latest load began, which names the cause. */
static char complaint[512];

static void keep_complaint(enum ggml_log_level level, const char *text, void *user)
{
    (void)user;
    if (level == GGML_LOG_LEVEL_ERROR && !*complaint)
        snprintf(complaint, sizeof complaint, "%.*s", (int)strcspn(text, "\n"), text);
}

void runtime_start(void)
{
    llama_log_set(keep_complaint, NULL);
    ggml_backend_load_all();
    llama_backend_init();
}

exectime_status *runtime_find_gpu(const char *name, ggml_backend_dev_t *gpu)
{
    char names[256] = "";
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        *gpu = ggml_backend_dev_get(i);
        enum ggml_backend_dev_type type = ggml_backend_dev_type(*gpu);
        if (type != GGML_BACKEND_DEVICE_TYPE_GPU && type != GGML_BACKEND_DEVICE_TYPE_IGPU)
            continue;
        if (!name || strcmp(name, ggml_backend_dev_name(*gpu)) == 0)
            return NULL;
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, " %s", ggml_backend_dev_name(*gpu));
    }
    if (*names)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "llama.cpp has no GPU %s, only:%s", name, names);
    return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                    "llama.cpp finds no GPU: it needs a driver, and to be built for it");
}

struct llama_context_params runtime_context_params(const request *asked)
{
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = asked->context_size;
    params.n_threads = params.n_threads_batch = asked->threads;
    params.type_k = params.type_v = asked->cache_type;
    params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
    params.swa_full = false;
    return params;
}

exectime_status *runtime_failure(const request *asked, const char *what)
{
    return xt_error(EXECTIME_ERROR_UNSUPPORTED, "%s: llama.cpp cannot %s%s%s", asked->path, what,
                    *complaint ? ": " : "", complaint);
}

exectime_status *runtime_open(const request *asked, const llama_flags *flags, bool dry_run,
                              struct llama_context_params params, runtime *opened)
{
    ggml_backend_dev_t devices[] = {flags ? asked->gpu : NULL, NULL};
    struct llama_model_params loading = llama_model_default_params();
    loading.devices = devices;
    loading.no_alloc = dry_run;
#ifdef HAS_LOAD_MODE
    loading.load_mode = dry_run ? LLAMA_LOAD_MODE_NONE : loading.load_mode;
#else
    loading.use_mmap = !dry_run;
#endif
    if (flags) {
        loading.n_gpu_layers = flags->gpu_layers;
        loading.tensor_buft_overrides = flags->overrides;
        params.offload_kqv = !flags->host_cache;
    } else
        loading.use_extra_bufts = false; /* which would copy and rearrange every weight */
    *complaint = '\0';
    *opened = (runtime){llama_model_load_from_file(asked->path, loading), NULL};
    if (!opened->model)
        return runtime_failure(asked, "load it");
    opened->context = llama_init_from_model(opened->model, params);
    return opened->context ? NULL : runtime_failure(asked, "make a context for it");
}

void runtime_close(runtime *opened)
{
    llama_free(opened->context);
    llama_model_free(opened->model);
}

exectime_status *runtime_count_memory(const request *asked, const llama_flags *flags,
                                      memory_count *count)
{
    runtime dry;
    exectime_status *status = runtime_open(asked, flags, true, runtime_context_params(asked), &dry);
    if (!status && !staging_count_memory(dry.context, asked->gpu, count))
        status = runtime_failure(asked, "count its memory");
    runtime_close(&dry);
    return status;
}

bool runtime_fit(const request *asked, llama_flags *flags)
{
    size_t free_bytes;
    size_t total_bytes;
    ggml_backend_dev_memory(asked->gpu, &free_bytes, &total_bytes);
    ggml_backend_dev_t devices[] = {asked->gpu, NULL};
    struct llama_model_params loading = llama_model_default_params();
    loading.devices = devices;
    struct llama_context_params params = runtime_context_params(asked);
    size_t margin = free_bytes > asked->budget ? free_bytes - (size_t)asked->budget : 0;
    bool found = staging_fit(asked->path, &loading, &params, flags->overrides, margin);
    flags->gpu_layers = loading.n_gpu_layers;
    return found;
}
