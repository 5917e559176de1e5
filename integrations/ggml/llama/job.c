#include "integrations/ggml/llama/job.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* FNV-1a. */
uint32_t fingerprint(uint32_t hash, const void *bytes, size_t size)
{
    hash = hash ? hash : 2166136261;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 16777619;
    return hash;
}

/* Builds of one version can differ tenfold, so this also covers the instructions that they use. */
static uint32_t fingerprint_build(void)
{
    const char *features = llama_print_system_info();
    return fingerprint(fingerprint(0, ggml_commit(), strlen(ggml_commit())), features,
                       strlen(features));
}

static exectime_status *name_backend(const job *self, exectime_backend *plain, bool host_cache,
                                     xt_device_text *name)
{
    char threads[32];
    char build[64];
    snprintf(threads, sizeof threads, "threads=%d", self->asked.threads);
    snprintf(build, sizeof build, "ggml=%s-%08" PRIx32, ggml_version(), fingerprint_build());
    const char *const settings[] = {threads, build, "cache=host"};
    exectime_backend *backend;
    XT_TRY(exectime_backend_with_settings(plain, settings, host_cache ? 3 : 2, &backend));
    *name = xt_device_join(exectime_backend_id(backend), exectime_backend_device(backend));
    exectime_backend_free(backend);
    return NULL;
}

static exectime_status *name_backends(job *self)
{
    XT_TRY(exectime_cpu_backend_new("cpu", &self->clock));
    XT_TRY(name_backend(self, self->clock, false, &self->cpu));
    exectime_backend_options options =
        EXECTIME_STRUCT(exectime_backend_options, .id = ggml_backend_dev_name(self->asked.gpu),
                        .device = ggml_backend_dev_description(self->asked.gpu));
    exectime_backend *gpu;
    XT_TRY(exectime_backend_new(&options, &gpu));
    exectime_status *status = NULL;
    for (int host_cache = 0; host_cache < 2 && !status; host_cache++)
        status = name_backend(self, gpu, host_cache, &self->gpus[host_cache].backend);
    exectime_backend_free(gpu);
    return status;
}

/* The logits can be most of the compute buffer, and take room only where the output is. */
static exectime_status *find_capacity(job *self, bool host_cache, uint64_t *least)
{
    layout *model = &self->model;
    placement layers = {.host_cache = host_cache};
    for (size_t i = 1; i + 1 < model->block_count; i++)
        layers.on_gpu[i] = true;
    llama_flags flags;
    memory_count without;
    memory_count with;
    XT_TRY(placement_to_flags(&self->asked, model, &layers, &flags));
    XT_TRY(runtime_count_memory(&self->asked, &flags, &without));
    flags.overrides = NULL;
    XT_TRY(runtime_count_memory(&self->asked, &flags, &with));
    uint64_t common = without.compute < with.compute ? without.compute : with.compute;
    model->blocks[model->block_count - 1].buffer_bytes[host_cache] = with.compute - common;
    self->gpus[host_cache].capacity = self->asked.budget > common ? self->asked.budget - common : 0;
    *least = with.total < *least ? with.total : *least;
    return NULL;
}

exectime_status *job_prepare(job *self)
{
    const request *asked = &self->asked;
    XT_TRY(layout_read(&self->asked, &self->model));
    memory_count count;
    XT_TRY(runtime_count_memory(asked, &(llama_flags){.gpu_layers = 0}, &count));
    uint64_t least = count.total;
    XT_TRY(find_capacity(self, false, &least));
    XT_TRY(find_capacity(self, true, &least));
    if (least > asked->budget)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "nothing fits in %s: with a context of %" PRIu32
                        ", llama.cpp needs %s (%" PRIu64 " bytes) of the GPU for its buffers alone",
                        xt_size_text(asked->budget).text, asked->context_size,
                        xt_size_text(least).text, least);
    return name_backends(self);
}

void job_release(job *self)
{
    xt_arena_release(&self->model.arena);
    exectime_backend_free(self->clock);
    free(self->state.bytes);
}
