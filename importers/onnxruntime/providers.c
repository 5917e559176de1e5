#include "importers/onnxruntime/providers.h"

#include "importers/onnxruntime/event.h"
#include "importers/reader/naming.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

bool xt_ort_provider_is_asynchronous(const char *provider)
{
    static const char *const prefixes[] = {"CUDA", "ROCM",   "Tensorrt", "NvTensorRT", "MIGraphX",
                                           "Dml",  "WebGpu", "Js",       "CANN"};
    for (size_t i = 0; i < XT_LENGTH(prefixes); i++)
        if (strncmp(provider, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* One id for two providers would mix the times of different hardware. */
static exectime_status *choose_renamed(const xt_table *samples, const char *backend,
                                       const char **renamed)
{
    *renamed = NULL;
    for (const xt_device_index *provider = samples->backends; provider;
         provider = provider->hh.next) {
        if (strcmp(provider->id, XT_ORT_HOST) == 0)
            continue;
        if (*renamed)
            return xt_error(EXECTIME_ERROR_AMBIGUOUS,
                            "ops ran on both %s and %s, which cannot both be the backend \"%s\": "
                            "import it without naming one",
                            *renamed, provider->id, backend);
        *renamed = provider->id;
    }
    if (!*renamed)
        *renamed = XT_ORT_HOST;
    return NULL;
}

exectime_status *xt_ort_add_as_backends(const xt_table *samples, const xt_read_options *options,
                                        const char *path, xt_table *table)
{
    const char *renamed = "";
    if (options->backend)
        XT_TRY(choose_renamed(samples, options->backend, &renamed));
    if (options->backend && HASH_COUNT(samples->backends) > 1)
        xt_warn(options->warn, options->user,
                "%s: %s is imported as \"%s\", and what ran on " XT_ORT_HOST " keeps that id", path,
                renamed, options->backend);
    xt_naming naming = {.options = options, .renamed = options->backend ? renamed : NULL};
    return xt_add_named(samples, &naming, table);
}
