/* exectime: finds the command, and hands it the rest of the arguments. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/cli/cli.h"
#include "tools/cli/python.h"

#include <string.h>

enum { SUMMARY_SIZE = 128 };

/* In the order of the help. One with no function is the Python package's, and has its summary. */
static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {.name = "profile"},
    {.name = "compare"},
    {.name = "tune"},
    {"explain", cli_explain, "Say why a model is slow, and what to try"},
    {"dump", cli_dump, "List a store's workloads, layers or ops"},
    {"report", cli_report, "Write a store as one HTML page"},
    {"diff", cli_diff, "Find what got slower or faster between two stores"},
    {"predict", cli_predict, "Say how long a model will take, without running it"},
    {"import", cli_import, "Add the profiles of other runtimes, or other stores"},
    {"record", cli_record, "Time the OpenCL or CUDA kernels of an unchanged program"},
#ifdef XT_HAVE_ONNX
    {"plan", cli_plan, "Choose a backend for each node of a model"},
#else
    {"plan", cli_plan, NULL},
#endif
    {"query", cli_query, "Say how long an op or a transfer will take"},
    {"forget", cli_forget, "Drop a backend or an op from a store"},
    {"doctor", cli_doctor, "Check this machine's clocks and OpenCL devices"},
};

static const cli_command about = {
    .name = "exectime",
    .operands = "COMMAND [ARGUMENT...]",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Find where a neural network spends its time, and what makes it faster.",
    .details =
        "Each command has its own --help. Times are kept in a store: a new one is JSON if it "
        "is named .json or .json.gz, and otherwise SQLite.\n\n"
        "The exit status is 0 for success, 1 for a finding such as a regression, 2 for an "
        "error, and 3 where there is too little evidence to tell.\n\n"
        "NO_COLOR switches colours off. EXECTIME_PYTHON names the Python that runs models, "
        "in place of python3.",
    .example = "exectime profile model.onnx --dim batch_size=1 --dim sequence_length=128",
};

/* Shows the help, or says what is wrong. */
static int without_command(int argc, char **argv)
{
    char summaries[XT_LENGTH(commands)][SUMMARY_SIZE];
    cli_option listing[XT_LENGTH(commands) + 3] = {{.doc = "Commands:"}};
    cli_option *line = listing + 1;
    for (size_t i = 0; i < XT_LENGTH(commands); i++) {
        bool in_python = cli_python_has(commands[i].name, summaries[i], SUMMARY_SIZE);
        if (in_python || commands[i].summary)
            *line++ = (cli_option){.name = commands[i].name,
                                   .doc = in_python ? summaries[i] : commands[i].summary};
    }
    line->doc = "Options:";
    cli_command command = about;
    command.options = listing;
    /* What follows a mistyped command is not ours to judge. */
    const char *name = cli_parse(&command, argc > 2 ? 2 : argc, argv, NULL).values[0];
    if (strcmp(name, "run") == 0)
        cli_note("\"run\" is not a command, but a program of its own: use exectime-run");
    else
        cli_note("\"%s\" is not a command: \"exectime --help\" lists them", name);
    return CLI_BAD_INPUT;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    size_t found = 0;
    while (found < XT_LENGTH(commands) && strcmp(name, commands[found].name) != 0)
        found++;
    bool listed = found < XT_LENGTH(commands);
    if (listed && commands[found].run)
        return commands[found].run(argc - 1, argv + 1);
    if (cli_python_has(name, NULL, 0))
        return cli_fail(cli_python_exec(argv + 1, (size_t)argc - 1));
    if (listed)
        return cli_fail(xt_error(EXECTIME_ERROR_UNSUPPORTED,
                                 "\"%s\" is in the Python package, which is not installed", name));
    return without_command(argc, argv);
}
