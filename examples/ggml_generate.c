/* Continues a prompt with a GGUF model, and stores each op's time if a store is given:
 * ggml-generate MODEL.gguf PROMPT TOKENS THREADS [STORE] */
#include "exectime_ggml.h"

#include <llama.h>

#include <stdio.h>
#include <string.h>

enum { MAX_PROMPT_TOKENS = 2048 };

static exectime_status *failure(const char *what)
{
    return exectime_status_new(EXECTIME_ERROR_ARGUMENT, "%s", what);
}

static void log_errors(enum ggml_log_level level, const char *text, void *user)
{
    (void)user;
    if (level == GGML_LOG_LEVEL_ERROR)
        fputs(text, stderr);
}

/* Always takes the likeliest token, so that the text is the same every time. */
static exectime_status *generate(struct llama_context *context, llama_batch batch, int count)
{
    const struct llama_vocab *vocab = llama_model_get_vocab(llama_get_model(context));
    struct llama_sampler *sampler = llama_sampler_init_greedy();
    llama_token token;
    int64_t decode_us = 0;
    int decodes = 0;
    for (; decodes < count; decodes++) {
        int64_t began_us = ggml_time_us();
        if (llama_decode(context, batch) != 0)
            break;
        llama_synchronize(context);
        decode_us += ggml_time_us() - began_us;

        char piece[256];
        token = llama_sampler_sample(sampler, context, -1);
        int length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, true);
        fwrite(piece, 1, length > 0 ? (size_t)length : 0, stdout);
        fflush(stdout);
        batch = llama_batch_get_one(&token, 1);
    }
    llama_sampler_free(sampler);
    putchar('\n');
    fprintf(stderr, "%d decodes took %.3f ms\n", decodes, (double)decode_us / 1000);
    return decodes < count ? failure("llama_decode failed") : NULL;
}

static exectime_status *run(struct llama_model *model, const char *prompt, int count, int threads,
                            exectime_ggml *adapter)
{
    llama_token tokens[MAX_PROMPT_TOKENS];
    int length = llama_tokenize(llama_model_get_vocab(model), prompt, (int)strlen(prompt), tokens,
                                MAX_PROMPT_TOKENS, true, true);
    if (length <= 0)
        return failure("the prompt is empty or too long");
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = (uint32_t)(length + count);
    params.n_batch = MAX_PROMPT_TOKENS;
    params.n_threads = params.n_threads_batch = threads;
    if (adapter) {
        params.cb_eval = exectime_ggml_callback;
        params.cb_eval_user_data = adapter;
    }
    struct llama_context *context = llama_init_from_model(model, params);
    if (!context)
        return failure("cannot make a context");
    exectime_status *status = generate(context, llama_batch_get_one(tokens, length), count);
    llama_free(context);
    return status;
}

/* 0 unless it is a number from 1 to `most`. */
static int parse_count(const char *text, long most)
{
    char *end;
    long count = strtol(text, &end, 10);
    return *end || count < 1 || count > most ? 0 : (int)count;
}

/* Frees the status. Returns whether it was an error. */
static bool complain(exectime_status *status)
{
    bool failed = status != NULL;
    if (failed)
        fprintf(stderr, "ggml-generate: %s\n", exectime_status_message(status));
    exectime_status_free(status);
    return failed;
}

int main(int argc, char **argv)
{
    int count = argc == 5 || argc == 6 ? parse_count(argv[3], 1000000) : 0;
    int threads = count ? parse_count(argv[4], GGML_MAX_N_THREADS) : 0;
    if (!threads) {
        fprintf(stderr, "usage: ggml-generate MODEL.gguf PROMPT TOKENS THREADS [STORE]\n");
        return 2;
    }
    exectime_ggml *adapter = NULL;
    const char *slash = strrchr(argv[1], '/');
    exectime_profiler_options options =
        EXECTIME_STRUCT(exectime_profiler_options, .workload = slash ? slash + 1 : argv[1]);
    if (argc == 6 && complain(exectime_ggml_open_with(argv[5], &options, &adapter)))
        return 2;
    char text[32];
    snprintf(text, sizeof text, "threads=%d", threads);
    const char *setting = text;
    bool failed = complain(exectime_ggml_set_settings(adapter, &setting, 1));

    llama_log_set(log_errors, NULL);
    ggml_backend_load_all();
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    failed |= complain(model ? run(model, argv[2], count, threads, adapter)
                             : failure("cannot load the model"));
    failed |= complain(exectime_ggml_close(adapter));
    llama_model_free(model);
    llama_backend_free();
    return failed ? 2 : 0;
}
