/* exectime profile: checks the arguments, and hands the work to the Python package. */
#include "tools/cli/cli.h"
#include "tools/cli/model.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 4096
#define MAX_RUNS 1000000

enum { DIM = CLI_FIRST_KEY, THREADS, PROVIDER, RUNS, INPUTS };

typedef struct request {
    cli_model model;
    const char *threads;
    const char *provider;
    const char *runs;
    const char *inputs;
} request;

static const cli_option options[] = {
    CLI_DIM_OPTION(DIM),
    {"threads", THREADS, "N", "Threads within an op (default: one for each core)"},
    {"provider", PROVIDER, "P", "An installed execution provider, such as cuda (default: cpu)"},
    {"runs", RUNS, "N",
     "How many runs to time, and to profile (default: two seconds' worth, from 8 to 200)"},
    {"inputs", INPUTS, "FILE.npz", "Arrays by input name; the other inputs are made up"},
    CLI_WORKLOAD_OPTION(
        "The name for its runs and layers (default: the file's, with the dimensions)"),
    CLI_SETTING_OPTION("One more setting that changes costs, such as power=low; may be repeated"),
    {0},
};

static exectime_status *on_option(void *user, int key, const char *value)
{
    request *asked = user;
    uint64_t count;
    if (!value[0])
        return xt_error(EXECTIME_ERROR_ARGUMENT, "it is empty");
    switch (key) {
    case DIM:
        return cli_model_add_dim(&asked->model, value);
    case THREADS:
        XT_TRY(cli_parse_count(value, 1, MAX_THREADS, &count));
        return cli_set_once(&asked->threads, value);
    case RUNS:
        XT_TRY(cli_parse_count(value, 1, MAX_RUNS, &count));
        return cli_set_once(&asked->runs, value);
    case PROVIDER:
        return cli_set_once(&asked->provider, value);
    default:
        return cli_set_once(&asked->inputs, value);
    }
}

static const char *or_else(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

static exectime_status *profile(const char *store, const char *model, const request *asked)
{
    const cli_model *dims = &asked->model;
    const exectime_selection *chosen = cli_selection();
    char setting_count[sizeof "18446744073709551615"];
    snprintf(setting_count, sizeof setting_count, "%zu", chosen->setting_count);
    const char *task[CLI_MAX_TASK_WORDS] = {
        "profile",
        store,
        model,
        or_else(asked->provider, "cpu"),
        or_else(asked->threads, ""),
        or_else(asked->runs, ""),
        or_else(asked->inputs, ""),
        or_else(chosen->workload, ""),
        setting_count,
    };
    size_t count = 0;
    while (task[count])
        count++;
    for (size_t i = 0; i < chosen->setting_count; i++)
        task[count++] = chosen->settings[i];

    cli_python_result summary;
    XT_TRY(cli_python_run(task, dims->dims, dims->dim_count, &summary));
    rewind(summary.file);
    for (int byte; (byte = getc(summary.file)) != EOF;)
        putchar(byte);
    fclose(summary.file);
    return NULL;
}

int cli_profile(int argc, char **argv)
{
    static const cli_command command = {
        .name = "exectime profile",
        .operands = "STORE MODEL.onnx",
        .min_operands = 2,
        .max_operands = 2,
        .summary = "Run a model in ONNX Runtime, and add its ops, layers and latency to a store.",
        .details = "It needs a Python with the packages onnxruntime and onnx: python3, or the one "
                   "that EXECTIME_PYTHON names.",
        .example = "exectime profile m.db model.onnx --dim batch_size=1 --dim sequence_length=128",
        .options = options,
        .on_option = on_option,
    };
    request asked = {0};
    cli_operands operands = cli_parse(&command, argc, argv, &asked);
    return cli_fail(profile(operands.values[0], operands.values[1], &asked));
}
