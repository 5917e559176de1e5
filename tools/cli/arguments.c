#include "tools/cli/cli.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"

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

static exectime_status *take_option(const parser *self, int key, const char *value)
{
    if (key == CLI_WORKLOAD_KEY)
        return cli_set_once(&selection.workload, value);
    if (key != CLI_SETTING_KEY)
        return self->command->on_option(self->user, key, value);
    if (selection.setting_count == XT_LENGTH(settings))
        return xt_error(EXECTIME_ERROR_LIMIT, "the limit is %zu settings", XT_LENGTH(settings));
    XT_TRY(xt_setting_parse(value, &(xt_setting){0}));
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

static const char *option_name(const cli_command *command, int key)
{
    const cli_option *option = command->options;
    for (; option && (option->name || option->doc); option++)
        if (option->key && option->key == key)
            return option->name;
    return NULL;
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

static error_t on_argument(int key, char *value, struct argp_state *state)
{
    parser *self = state->input;
    const char *name = option_name(self->command, key);
    exectime_status *status;
    if (key == ARGP_KEY_ARG)
        status = add_operand(self, value);
    else if (key == ARGP_KEY_END)
        status = check_complete(self);
    else if (name)
        status = xt_error_within(take_option(self, key, value), "--%s", name);
    else
        return ARGP_ERR_UNKNOWN;
    if (status) {
        cli_fail(status);
        argp_state_help(state, stderr, ARGP_HELP_STD_ERR);
    }
    return 0;
}

static char *complete_help(int key, const char *text, void *input)
{
    if (key != ARGP_KEY_HELP_POST_DOC || !input)
        return (char *)text;
    const cli_command *command = ((const parser *)input)->command;
    char *end;
    int length = asprintf(&end, "%s%sExample:\n  %s", command->details ? command->details : "",
                          command->details ? "\n\n" : "", command->example);
    return length < 0 ? NULL : end;
}

cli_operands cli_parse(const cli_command *command, int argc, char **argv, void *user)
{
    /* For the widths of characters. All our text is UTF-8, whatever the user's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    atexit(check_standard_output);
    argp_program_version = "exectime " XT_VERSION;
    argp_err_exit_status = CLI_BAD_INPUT;
    argv[0] = program_invocation_short_name = (char *)command->name;

    const struct argp argp = {.options = command->options,
                              .parser = on_argument,
                              .args_doc = command->operands,
                              .doc = command->summary,
                              .help_filter = complete_help};
    parser self = {command, user, {.values = argv + 1}};
    error_t error = argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &self);
    if (error)
        exit(cli_fail(xt_system_error(error, "cannot read the arguments")));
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

exectime_status *cli_parse_choice(const char *text, const char *const *choices, size_t *choice)
{
    char list[256] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *choice = i;
            return NULL;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
    }
    return xt_error(EXECTIME_ERROR_ARGUMENT, "\"%s\" is not one of: %s", text, list);
}

exectime_status *cli_check_backend(const char *text)
{
    if (!text[0] || text[0] == '@')
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the backend's id is empty");
    return NULL;
}

exectime_status *cli_parse_format(const char *text, bool *json)
{
    size_t choice = 0;
    XT_TRY(cli_parse_choice(text, (const char *const[]){"table", "json", NULL}, &choice));
    *json = choice == 1;
    return NULL;
}

exectime_status *cli_open_read_only(const char *path, exectime_store **store)
{
    const exectime_store_options options = {.struct_size = sizeof options, .read_only = true};
    XT_TRY(exectime_store_open(path, &options, store));
    if (!selection.workload && !selection.setting_count)
        return NULL;
    exectime_store *whole = *store;
    exectime_status *status = exectime_store_select(whole, &selection, store);
    exectime_store_free(whole);
    return xt_error_within(status, "%s", path);
}
