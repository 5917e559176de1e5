#include "tools/cli/cli.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/device.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/input.h"
#include "tools/cli/help.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define MAX_OPTIONS 32

/* What getopt_long returns besides a command's own keys. */
enum { OPERAND = 1, USAGE = 2, LACKS_VALUE = ':', UNKNOWN = '?', HELP = 'h', VERSION = 'V' };

static const cli_option common_options[] = {
    {"help", HELP, NULL, "Show this help"},
    {"usage", USAGE, NULL, "List the options briefly"},
    {"version", VERSION, NULL, "Show the version"},
    {0},
};

typedef struct parser {
    const cli_command *command;
    void *user;
    cli_operands operands;
} parser;

static const char *settings[32];
static exectime_selection selection = {.struct_size = sizeof selection, .settings = settings};

const exectime_selection *cli_selection(void)
{
    return &selection;
}

static size_t latest_choice;

size_t cli_choice(void)
{
    return latest_choice;
}

static exectime_status *choose(const char *choices, const char *text)
{
    latest_choice = 0;
    for (const char *rest = choices; *rest; rest += *rest == '|', latest_choice++) {
        size_t length = strcspn(rest, "|");
        if (length == strlen(text) && strncmp(rest, text, length) == 0)
            return NULL;
        rest += length;
    }
    return xt_error(EXECTIME_ERROR_ARGUMENT, "\"%s\" is not one of: %s", text, choices);
}

static exectime_status *take_option(const parser *self, int key, const char *value)
{
    const cli_option *option = self->command->options;
    while (option->key != key)
        option++;
    if (option->value && strchr(option->value, '|'))
        XT_TRY(choose(option->value, value));
    if (key == CLI_WORKLOAD_KEY)
        return cli_set_once(&selection.workload, value);
    if (key != CLI_SETTING_KEY)
        return self->command->on_option(self->user, key, value);
    if (selection.setting_count == XT_LENGTH(settings))
        return xt_error(EXECTIME_ERROR_LIMIT, "the limit is %zu settings", XT_LENGTH(settings));
    settings[selection.setting_count++] = value;
    return NULL;
}

static void check_standard_output(void)
{
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    _exit(cli_fail(xt_system_error(errno ? errno : EIO, "cannot write to standard output")));
}

static exectime_status *add_operand(parser *self, char *value)
{
    if (self->operands.count == self->command->max_operands)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "unexpected argument \"%s\"", value);
    /* This part of argv has been read already. */
    self->operands.values[self->operands.count++] = value;
    return NULL;
}

static exectime_status *check_complete(const parser *self)
{
    const cli_command *command = self->command;
    if (self->operands.count < command->min_operands)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "too few arguments: expected %s",
                        command->operands);
    return command->check ? command->check(self->user) : NULL;
}

static exectime_status *act_on(parser *self, int key, const char *given, const char *name)
{
    switch (key) {
    case OPERAND:
        return add_operand(self, optarg);
    case LACKS_VALUE:
        return xt_error(EXECTIME_ERROR_ARGUMENT, "option '%s' requires an argument", given);
    case UNKNOWN:
        return xt_error(EXECTIME_ERROR_ARGUMENT, "unrecognized option '%s'", given);
    case HELP:
        cli_print_help(self->command, common_options);
        exit(CLI_DONE);
    case USAGE:
        cli_print_usage(self->command, common_options);
        exit(CLI_DONE);
    case VERSION:
        printf("%.*s %s\n", (int)strcspn(self->command->name, " "), self->command->name,
               exectime_version());
        exit(CLI_DONE);
    default:
        return xt_error_within(take_option(self, key, optarg), "--%s", name);
    }
}

static struct option *list_options(const cli_option *option, struct option *end)
{
    for (; option && option->doc; option++)
        if (option->key)
            *end++ = (struct option){option->name, option->value != NULL, NULL, option->key};
    return end;
}

static exectime_status *parse(parser *self, int argc, char **argv)
{
    struct option options[MAX_OPTIONS] = {{0}};
    list_options(common_options, list_options(self->command->options, options));
    opterr = 0;
    for (int at = 1, key, chosen = 0;
         (key = getopt_long(argc, argv, "-:hV", options, &chosen)) >= 0; at = optind)
        XT_TRY(act_on(self, key, argv[at], options[chosen].name));
    while (optind < argc)
        XT_TRY(add_operand(self, argv[optind++]));
    return check_complete(self);
}

static char *path_of(const char *operand)
{
    return strcmp(operand, "-") == 0 ? XT_STANDARD_INPUT : (char *)operand;
}

cli_operands cli_parse(const cli_command *command, int argc, char **argv, void *user)
{
    /* For the widths of characters. All our text is UTF-8, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    atexit(check_standard_output);
    cli_set_name(command->name);
    parser self = {command, user, {.values = argv + 1}};
    if (cli_fail(parse(&self, argc, argv))) {
        fprintf(stderr, "Try \"%s --help\" for more information.\n", command->name);
        exit(CLI_BAD_INPUT);
    }
    for (size_t i = 0; i < self.operands.count && !command->runs_its_operands; i++)
        self.operands.values[i] = path_of(self.operands.values[i]);
    self.operands.values[self.operands.count] = NULL;
    return self.operands;
}

exectime_status *cli_set_once(const char **option, const char *value)
{
    if (*option)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "give it only once");
    *option = value;
    return NULL;
}

exectime_status *cli_parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count)
{
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    if (!text[0] || text[strspn(text, DIGITS)] || errno || value < least || value > most)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                        most);
    *count = value;
    return NULL;
}

exectime_status *cli_parse_decimal(const char *text, double *number)
{
    char *end;
    errno = 0;
    double value = strtod(text, &end);
    if (end == text || *end || text[strspn(text, DIGITS ".")] || errno)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "\"%s\" is not a number such as 25 or 2.5", text);
    *number = value;
    return NULL;
}

exectime_status *cli_check_backend(const char *text)
{
    if (!xt_device_parse(text).id[0])
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the backend's id is empty");
    return NULL;
}

exectime_status *cli_parse_format(const char *text, bool *json)
{
    *json = strcmp(text, "json") == 0;
    return NULL;
}

exectime_status *cli_open_read_only(const char *path, exectime_store **store)
{
    const exectime_store_options options =
        EXECTIME_STRUCT(exectime_store_options, .read_only = true);
    XT_TRY(exectime_store_open(path_of(path), &options, store));
    if (!selection.workload && !selection.setting_count)
        return NULL;
    exectime_store *whole = *store;
    exectime_status *status = exectime_store_select(whole, &selection, store);
    exectime_store_free(whole);
    return xt_error_within(status, "%s", path);
}
