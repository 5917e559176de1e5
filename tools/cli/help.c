#include "tools/cli/help.h"

#include <stdio.h>
#include <string.h>

enum { WIDTH = 79, DOC_COLUMN = 29, USAGE_INDENT = 12 };

/* Each of these takes the column that the line has reached, and returns the new one. */

static int put_word(int column, int indent, const char *word, int length)
{
    if (column > indent && column + 1 + length > WIDTH)
        column = printf("\n") - 1;
    int spaces = column < indent ? indent - column : column > indent;
    return column + printf("%*s%.*s", spaces, "", length, word);
}

static int put_words(int column, int indent, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, " \n");
        column = length ? put_word(column, indent, text, length) : column;
        text += length;
        if (*text && *text++ == '\n')
            column = printf("\n") - 1;
    }
    return column;
}

static void print_paragraph(int column, int indent, const char *text)
{
    put_words(column, indent, text);
    putchar('\n');
}

static void print_options(const cli_option *option)
{
    for (; option && option->doc; option++) {
        if (!option->name) {
            printf("%s\n", option->doc);
            continue;
        }
        int column = printf("  %s%s%s%s", option->key ? "--" : "", option->name,
                            option->value ? "=" : "", option->value ? option->value : "");
        if (column > DOC_COLUMN - 2)
            column = printf("\n") - 1;
        print_paragraph(column, DOC_COLUMN, option->doc);
    }
}

void cli_print_help(const cli_command *command, const cli_option *common)
{
    print_paragraph(printf("Usage: %s [OPTION...]", command->name), USAGE_INDENT,
                    command->operands ? command->operands : "");
    print_paragraph(0, 0, command->summary);
    putchar('\n');
    print_options(command->options);
    print_options(common);
    if (command->details) {
        putchar('\n');
        print_paragraph(0, 0, command->details);
    }
    printf("\nExample:\n  %s\n", command->example);
}

static int put_flags(int column, const cli_option *option)
{
    for (; option && option->doc; option++) {
        char flag[WIDTH];
        if (!option->key)
            continue;
        snprintf(flag, sizeof flag, "[--%s%s%s]", option->name, option->value ? "=" : "",
                 option->value ? option->value : "");
        column = put_word(column, USAGE_INDENT, flag, (int)strlen(flag));
    }
    return column;
}

void cli_print_usage(const cli_command *command, const cli_option *common)
{
    int column = put_flags(put_flags(printf("Usage: %s", command->name), command->options), common);
    print_paragraph(column, USAGE_INDENT, command->operands ? command->operands : "");
}
