#include "integrations/ggml/llama/placement.h"

#include "libprofiler/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MOST_OVERRIDES 5 /* two roles to either side, and the output */
#define PATTERN_BYTES 8192

uint64_t placement_bytes(const layout *model, const placement *where)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < model->block_count; i++)
        if (where->on_gpu[i])
            bytes += model->blocks[i].weight_bytes +
                     block_state_bytes(&model->blocks[i], where->host_cache);
    return bytes;
}

size_t placement_crossings(const layout *model, const placement *where)
{
    size_t count = 0;
    for (size_t i = 1; i < model->block_count; i++)
        count += where->on_gpu[i] != where->on_gpu[i - 1];
    return count;
}

/* -ngl counts layers from the back, and the output as one. */
static bool follows_layers_to_gpu(const layout *model, const llama_flags *flags, const block *part)
{
    return part->role != BLOCK_INPUT &&
           (flags->gpu_layers < 0 || part->layer > model->layer_count - flags->gpu_layers);
}

EXECTIME_PRINTF(2, 3) static void append(char *pattern, const char *format, ...)
{
    size_t length = strlen(pattern);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pattern + length, PATTERN_BYTES - length, format, arguments);
    va_end(arguments);
}

/* Matches the blocks of a role that -ngl leaves on the wrong side. Empty if there are none. */
static void spell_pattern(const layout *model, const placement *where, const llama_flags *flags,
                          block_role role, bool to_gpu, char *pattern)
{
    for (size_t i = 0; i < model->block_count; i++) {
        const block *part = &model->blocks[i];
        if (part->role != role || where->on_gpu[i] != to_gpu ||
            follows_layers_to_gpu(model, flags, part) == to_gpu)
            continue;
        if (role != BLOCK_OUTPUT)
            append(pattern, "%s%d", *pattern ? "|" : "blk\\.(", part->layer);
        for (const weight *own = part->weights; own && role == BLOCK_OUTPUT; own = own->next)
            append(pattern, "%s%s", *pattern ? "|" : "^(", own->name);
    }
    if (*pattern && role == BLOCK_OUTPUT)
        append(pattern, ")");
    else if (*pattern)
        append(pattern, ")\\.%s", role == BLOCK_EXPERTS ? EXPERTS_PATTERN : FEED_FORWARD_PATTERN);
}

exectime_status *placement_to_flags(const request *asked, layout *model, const placement *where,
                                    llama_flags *flags)
{
    *flags = (llama_flags){.host_cache = where->host_cache};
    for (size_t i = model->block_count; i--;) {
        const block *part = &model->blocks[i];
        if (where->on_gpu[i] && (part->role == BLOCK_ATTENTION || part->role == BLOCK_OUTPUT))
            flags->gpu_layers = model->layer_count + 1 - part->layer;
    }
    if (!XT_ARENA_NEW(&model->arena, flags->overrides, MOST_OVERRIDES + 1))
        return xt_no_memory();
    size_t count = 0;
    for (block_role role = BLOCK_FEED_FORWARD; role <= BLOCK_OUTPUT; role++)
        for (int to_gpu = 0; to_gpu < 2; to_gpu++) {
            char *pattern;
            if (!XT_ARENA_NEW(&model->arena, pattern, PATTERN_BYTES))
                return xt_no_memory();
            spell_pattern(model, where, flags, role, to_gpu, pattern);
            if (*pattern)
                flags->overrides[count++] = (struct llama_model_tensor_buft_override){
                    pattern, to_gpu ? ggml_backend_dev_buffer_type(asked->gpu)
                                    : ggml_backend_cpu_buffer_type()};
        }
    return NULL;
}

double flags_gpu_share(const layout *model, const llama_flags *flags, const block *part)
{
    bool follows = follows_layers_to_gpu(model, flags, part);
    uint64_t bytes = 0;
    for (const weight *own = part->weights; own; own = own->next) {
        const struct llama_model_tensor_buft_override *rule = flags->overrides;
        while (rule && rule->pattern && !staging_matches(rule->pattern, own->name))
            rule++;
        bool on_gpu =
            rule && rule->pattern ? rule->buft != ggml_backend_cpu_buffer_type() : follows;
        bytes += on_gpu ? own->bytes : 0;
    }
    return part->weight_bytes ? (double)bytes / (double)part->weight_bytes : follows;
}
