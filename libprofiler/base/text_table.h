/* Aligned tables of text.
 *
 *     static const xt_column columns[] = {{"Op", XT_LEFT}, {"Median", XT_RIGHT}};
 *     xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
 *     xt_text_table_add(&table, "%s", name);
 *     xt_text_table_add(&table, "%s", xt_duration_text(ns).text);
 *     XT_TRY(xt_text_table_print(&table, stdout, false));
 */
#ifndef XT_TEXT_TABLE_H
#define XT_TEXT_TABLE_H

#include "libprofiler/base/units.h"

#include <exectime/status.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* In a table that is too wide, XT_LEFT cells lose their middle, and optional columns go, the last
 * first. XT_PROSE is a last column of sentences, which the terminal wraps. */
typedef enum xt_alignment {
    XT_LEFT,
    XT_RIGHT,
    XT_LEFT_OPTIONAL,
    XT_RIGHT_OPTIONAL,
    XT_PROSE
} xt_alignment;

typedef enum xt_style { XT_PLAIN, XT_BOLD, XT_DIM, XT_RED, XT_GREEN, XT_YELLOW } xt_style;

typedef struct xt_column {
    const char *title;
    xt_alignment alignment;
} xt_column;

/* Set the first two fields, and leave the rest zero. */
typedef struct xt_text_table {
    const xt_column *columns;
    size_t column_count;
    struct xt_cell *cells;
    size_t cell_count;
    size_t cell_capacity;
    bool out_of_memory;
} xt_text_table;

/* Adds the next cell, row by row. Its text is escaped. */
void xt_text_table_add(xt_text_table *table, const char *format, ...) EXECTIME_PRINTF(2, 3);

/* Styles the cell that was added last. */
void xt_text_table_style(xt_text_table *table, xt_style style);

/* Prints the titles and rows, leaving out columns whose cells are all empty. Then it frees the
 * cells, even after an error, which only a lack of memory can cause. */
exectime_status *xt_text_table_print(xt_text_table *table, FILE *stream, bool styled);

/* The same as Markdown, in which nothing is cut and no text is read as markup. */
exectime_status *xt_text_table_print_markdown(xt_text_table *table, FILE *stream);

/* What tables fit in: $COLUMNS, or else the stream's terminal, or else 200. */
size_t xt_text_width(FILE *stream);

/* Formats and then escapes. For free(); NULL without memory. */
char *xt_format_escaped(const char *format, va_list arguments) EXECTIME_PRINTF(1, 0);

/* How many bytes of an escaped text fit in `most` columns. `columns` gets how many they take. */
size_t xt_text_fit(const char *text, size_t most, size_t *columns);

#endif
