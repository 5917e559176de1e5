/* Text for the user. A model's names may hold anything, so what is not printable is escaped. */
#ifndef RUN_TERMINAL_H
#define RUN_TERMINAL_H

#include <exectime/status.h>

#include <stdio.h>

void print_escaped(FILE *stream, const char *text);

/* A line on standard error. */
void say(const char *format, ...) EXECTIME_PRINTF(1, 2);

/* Rewrites one line on a terminal. Elsewhere, it prints a line when `done` is 0. */
void show_progress(const char *activity, size_t done, size_t total);

#endif
