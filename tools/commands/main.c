/* exectime: finds the command, and hands it the rest of the arguments. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/cli/cli.h"

#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"query", cli_query, "Say how long an op or a transfer will take"},
    {"import", cli_import, "Add the profiles of other runtimes, or other stores"},
    {"profile", cli_profile, "Run an ONNX model in ONNX Runtime, and store its times"},
    {"predict", cli_predict, "Say how long a model will take, without running it"},
    {"plan", cli_plan, "Choose a backend for each node of a model"},
    {"record", cli_record, "Time the OpenCL or CUDA kernels of an unchanged program"},
    {"diff", cli_diff, "Find what got slower or faster between two stores"},
    {"report", cli_report, "Write a store as one HTML page"},
    {"forget", cli_forget, "Drop a backend or an op from a store"},
    {"doctor", cli_doctor, "Check this machine's clocks and OpenCL devices"},
};

static exectime_status *no_such_command(const char *name)
{
    if (strcmp(name, "dump") == 0 || strcmp(name, "run") == 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "\"%s\" is not a command, but a program of its own: use exectime-%s", name,
                        name);
    return xt_error(EXECTIME_ERROR_ARGUMENT,
                    "\"%s\" is not a command: \"exectime --help\" lists them", name);
}

int main(int argc, char **argv)
{
    cli_option listing[XT_LENGTH(commands) + 3] = {{.doc = "Commands:"}};
    for (size_t i = 0; i < XT_LENGTH(commands); i++) {
        if (argc > 1 && strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
        listing[i + 1] = (cli_option){.name = commands[i].name, .doc = commands[i].summary};
    }
    listing[XT_LENGTH(commands) + 1] = (cli_option){.doc = "Options:"};

    const cli_command command = {
        .name = "exectime",
        .operands = "COMMAND [ARGUMENT...]",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "Work with stores of the execution times of neural-network operations.",
        .details = "Each command has its own --help. exectime-dump lists a store, and "
                   "exectime-run fills one by running an ONNX model.",
        .example = "exectime query profile.db --backend cpu --op Conv --size 1000000",
        .options = listing,
    };
    /* What follows a mistyped command is not ours to judge. */
    cli_operands operands = cli_parse(&command, argc > 2 ? 2 : argc, argv, NULL);
    return cli_fail(no_such_command(operands.values[0]));
}
