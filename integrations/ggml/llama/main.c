/* exectime-llama */
#include "integrations/ggml/llama/job.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/units.h"
#include "tools/cli/bytes.h"

#include <stdlib.h>

#define MOST_TOKENS (1 << 24)
#define DEFAULT_SECONDS 30
#define MOST_SECONDS 86400

enum {
    STORE = CLI_FIRST_KEY,
    MEMORY,
    CONTEXT,
    CONTEXT_SIZE,
    CACHE_TYPE,
    THREADS,
    DEVICE,
    SECONDS,
    FORMAT
};

typedef struct arguments {
    request *asked;
    const char *store;
    const char *device;
    bool has_memory;
    bool has_context;
    bool json;
    uint64_t seconds;
} arguments;

static const enum ggml_type cache_types[] = {GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0};

static exectime_status *on_option(void *user, int key, const char *value)
{
    arguments *self = user;
    uint64_t count;
    switch (key) {
    case STORE:
        return cli_set_once(&self->store, value);
    case MEMORY:
        self->has_memory = true;
        return cli_parse_bytes(value, &self->asked->budget);
    case CONTEXT:
        XT_TRY(cli_parse_count(value, 0, MOST_TOKENS, &count));
        self->has_context = true;
        self->asked->depth = (uint32_t)count;
        return NULL;
    case CONTEXT_SIZE:
        XT_TRY(cli_parse_count(value, 1, MOST_TOKENS, &count));
        self->asked->context_size = (uint32_t)count;
        return NULL;
    case CACHE_TYPE:
        self->asked->cache_type = cache_types[cli_choice()];
        return NULL;
    case THREADS:
        XT_TRY(cli_parse_count(value, 1, GGML_MAX_N_THREADS, &count));
        self->asked->threads = (int)count;
        return NULL;
    case DEVICE:
        return cli_set_once(&self->device, value);
    case SECONDS:
        return cli_parse_count(value, 1, MOST_SECONDS, &self->seconds);
    default:
        return cli_parse_format(value, &self->json);
    }
}

static exectime_status *check(void *user)
{
    const arguments *self = user;
    if (!self->store || !self->has_memory || !self->has_context)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "--store, --memory and --context are all needed");
    if (self->asked->context_size && self->asked->context_size < self->asked->depth)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "--context is deeper than --ctx-size has room for");
    return NULL;
}

static const cli_command command = {
    .name = "exectime-llama",
    .operands = "MODEL.gguf --store STORE --memory BYTES --context TOKENS",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Find the llama.cpp flags that generate fastest in a given amount of GPU memory.",
    .details = "It measures the model's blocks, plans, and races the best placements, all within "
               "that memory. The store keeps the results, so a second call is quick. "
               "The exit status is 2 for bad usage, no GPU, or a model that does not fit.",
    .example = "exectime-llama model.gguf --store llama.db --memory 6GiB --context 8000",
    .options =
        (const cli_option[]){
            {"store", STORE, "STORE", "Where the measured costs are kept"},
            {"memory", MEMORY, "BYTES", "The GPU memory that llama.cpp may use, such as 6GiB"},
            {"context", CONTEXT, "TOKENS",
             "The depth to be fast at: how many tokens are in the context already"},
            {"ctx-size", CONTEXT_SIZE, "TOKENS",
             "The tokens that the cache must have room for (default: the depth and 256 more, and "
             "at least 4096)"},
            {"cache-type", CACHE_TYPE, "f16|q8_0|q4_0", "The KV cache's type (default: f16)"},
            {"threads", THREADS, "N", "The CPU's threads (default: llama.cpp's)"},
            {"device", DEVICE, "NAME", "The GPU, such as CUDA1 (default: the first)"},
            {"seconds", SECONDS, "S",
             "Race for at most this long, but for at least five rounds (default: 30)"},
            CLI_FORMAT_OPTION(FORMAT),
            {0},
        },
    .on_option = on_option,
    .check = check,
};

/* ggml aborts for some requests, such as a cache that is larger than the GPU's largest buffer. */
static void give_up(const char *message)
{
    _Exit(cli_fail(xt_error(EXECTIME_ERROR_UNSUPPORTED,
                            "llama.cpp cannot run this model with this context and GPU: %s",
                            message)));
}

static exectime_status *run(job *self, const arguments *given)
{
    request *asked = &self->asked;
    XT_TRY(exectime_store_open(given->store, NULL, &self->store));
    ggml_set_abort_callback(give_up);
    runtime_start();
    XT_TRY(runtime_find_gpu(given->device, &asked->gpu));
    size_t free_bytes;
    size_t total_bytes;
    ggml_backend_dev_memory(asked->gpu, &free_bytes, &total_bytes);
    if (total_bytes && free_bytes < asked->budget) {
        cli_warn("%s has only %s free, so that is the budget", ggml_backend_dev_name(asked->gpu),
                 xt_size_text(free_bytes).text);
        asked->budget = free_bytes;
    }
    XT_TRY(job_prepare(self));
    XT_TRY(job_measure(self));
    shortlist list;
    XT_TRY(job_choose(self, &list));
    self->race_ns = (int64_t)given->seconds * XT_SECOND;
    XT_TRY(job_race(self, &list));
    if (!self->probes && !self->raced)
        cli_note("the store had every result, so nothing was measured");
    return job_print(self, &list, given->json);
}

int main(int argc, char **argv)
{
    static job self = {.asked.cache_type = GGML_TYPE_F16};
    arguments given = {.asked = &self.asked, .seconds = DEFAULT_SECONDS};
    self.asked.threads = staging_default_threads();
    self.asked.path = cli_parse(&command, argc, argv, &given).values[0];
    exectime_status *status = run(&self, &given);
    exectime_store_free(self.store);
    job_release(&self);
    return cli_fail(status);
}
