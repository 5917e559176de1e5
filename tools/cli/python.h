/* Handing a whole command over to the Python package. */
#ifndef CLI_PYTHON_H
#define CLI_PYTHON_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>

/* The name of a command, and its arguments. Start from all zero. */
typedef struct cli_words {
    char **items;
    size_t count;
    size_t capacity;
    bool out_of_memory;
} cli_words;

void cli_words_add(cli_words *words, const char *format, ...) EXECTIME_PRINTF(2, 3);
void cli_words_release(cli_words *words);

/* Whether the package has this command. If so, `summary` gets its line for the help. */
bool cli_python_has(const char *command, char *summary, size_t size);

/* Becomes $EXECTIME_PYTHON, or else python3, running the command. It returns only an error. */
exectime_status *cli_python_exec(char *const *words, size_t count);

#endif
