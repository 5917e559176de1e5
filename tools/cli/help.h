/* What --help and --usage print. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "tools/cli/cli.h"

/* `common` are the options that every command has. */
void cli_print_help(const cli_command *command, const cli_option *common);
void cli_print_usage(const cli_command *command, const cli_option *common);

#endif
