/* What messages and tables need to know of a terminal. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

/* Whether the stream is a terminal that obeys escape sequences. */
bool cli_is_terminal(FILE *stream);

/* Its width, or SIZE_MAX if it has none. */
size_t cli_terminal_columns(FILE *stream);

#endif
