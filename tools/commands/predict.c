/* exectime predict */
#include "libprofiler/base/error.h"
#include "libprofiler/base/input.h"
#include "tools/cli/cli.h"
#include "tools/cli/model.h"
#include "tools/cli/table.h"

#include <exectime/import.h>
#include <exectime/predict.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MOST_LEFT_OUT 0.5

enum { BACKEND = CLI_FIRST_KEY, DIM, MODEL, THREADS, DEPTH, NO_GUESSES, FORMAT };

typedef struct request {
    exectime_prediction_options options;
    cli_model model;
    const char *profiled_model;
    char threads[32]; /* as a setting */
    bool json;
} request;

static exectime_status *on_option(void *user, int key, const char *value)
{
    request *self = user;
    uint64_t count;
    switch (key) {
    case BACKEND:
        XT_TRY(cli_set_once(&self->options.backend, value));
        return cli_check_backend(value);
    case DIM:
        return cli_model_add_dim(&self->model, value);
    case MODEL:
        return cli_set_once(&self->profiled_model, value);
    case THREADS:
        XT_TRY(cli_parse_count(value, 1, INT32_MAX, &count));
        snprintf(self->threads, sizeof self->threads, "threads=%" PRIu64, count);
        return NULL;
    case DEPTH:
        XT_TRY(cli_parse_count(value, 1, INT32_MAX, &count));
        self->options.depth = (size_t)count;
        return NULL;
    case NO_GUESSES:
        self->options.no_guesses = true;
        return NULL;
    default:
        return cli_parse_format(value, &self->json);
    }
}

static const cli_command command = {
    .name = "exectime predict",
    .operands = "STORE (MODEL | PROFILE)",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Say how long one run of a model will take, without running it.",
    .details = "A profile stands for the ops of one of its runs, wherever it was made. The exit "
               "status is 1 if most of the model had to be left out.",
    .example = "exectime predict m.db model.onnx --dim batch_size=4 --dim sequence_length=384",
    .options =
        (const cli_option[]){
            {"backend", BACKEND, "B", "Where it will run: ID or ID@DEVICE"},
            CLI_DIM_OPTION(DIM),
            {"model", MODEL, "FILE", "The ONNX model that a profile ran, as for import"},
            {"threads", THREADS, "N", "The same as --setting threads=N"},
            CLI_CHOOSE_SETTING_OPTION,
            CLI_WORKLOAD_OPTION("Learn what a run takes beyond its ops from this workload alone"),
            {"depth", DEPTH, "N", "How many parts of a label name its block"},
            {"no-guesses", NO_GUESSES, NULL, "Leave out the ops that never ran there"},
            CLI_FORMAT_OPTION(FORMAT),
            {0},
        },
    .on_option = on_option,
};

static exectime_status *choose_threads(request *self, exectime_store **store)
{
    exectime_store *whole = *store;
    const exectime_selection selection = EXECTIME_STRUCT(
        exectime_selection, .settings = &(const char *){self->threads}, .setting_count = 1);
    exectime_status *status = exectime_store_select(whole, &selection, store);
    exectime_store_free(whole);
    cli_words_add(&self->model.request, "--setting=%s", self->threads);
    return status;
}

static exectime_status *read_model(request *self, exectime_store *store, exectime_graph **graph)
{
    cli_words *words = &self->model.request;
    if (self->options.backend)
        cli_words_add(words, "--backend=%s", self->options.backend);
    cli_words_add(words, "--depth=%zu", self->options.depth);
    cli_words_add(words, "--guess=%d", !self->options.no_guesses);
    cli_words_add(words, "--json=%d", self->json);
    self->model.backend = self->options.backend;
    return cli_read_model(store, &self->model, graph);
}

static void show_warning(void *unused, const char *message)
{
    (void)unused;
    cli_warn("%s", message);
}

static exectime_status *read_profile(request *self, const char *path, exectime_graph **graph)
{
    const exectime_read_profile_options options =
        EXECTIME_STRUCT(exectime_read_profile_options, .model = self->profiled_model,
                        .for_backend = self->options.backend, .warn = show_warning);
    XT_TRY(exectime_graph_read_profile(path, &options, graph));
    if (self->model.dim_count)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "%s is a profile, whose shapes are fixed: --dim is for a model", path);
    return NULL;
}

/* A model has no mark to know it by, so it is whatever is not a profile. */
static exectime_status *read_ops(request *self, exectime_store *store, const char *path,
                                 exectime_graph **graph)
{
    exectime_status *status = read_profile(self, path, graph);
    const char *ending = strrchr(path, '.');
    bool named_json = strstr(path, ".json") && ending && strcmp(ending, ".onnx") != 0;
    if (!status || exectime_status_code(status) != EXECTIME_ERROR_UNSUPPORTED || named_json ||
        self->profiled_model || xt_is_standard_input(path))
        return status;
    exectime_status_free(status);
    return read_model(self, store, graph);
}

int cli_predict(int argc, char **argv)
{
    request self = {.options = {.struct_size = sizeof self.options}};
    char **paths = cli_parse(&command, argc, argv, &self).values;
    exectime_store *store = NULL;
    exectime_graph *graph = NULL;
    exectime_prediction *prediction = NULL;
    exectime_status *status = cli_model_start(&self.model, "predict", paths[0], paths[1], &store);
    if (!status && self.threads[0])
        status = choose_threads(&self, &store);
    if (!status)
        status = read_ops(&self, store, paths[1], &graph);
    if (!status)
        status = exectime_prediction_new(store, graph, &self.options, &prediction);
    if (!status)
        status = exectime_prediction_write(prediction, self.json, cli_wants_colour(), stdout);
    double left_out = status ? 0 : exectime_prediction_get_summary(prediction)->left_out;
    if (left_out > MOST_LEFT_OUT)
        cli_note("this leaves out %.0f%% of the model", 100 * left_out);
    exectime_prediction_free(prediction);
    exectime_graph_free(graph);
    exectime_store_free(store);
    cli_words_release(&self.model.request);
    return left_out > MOST_LEFT_OUT ? CLI_FINDING : cli_fail(status);
}
