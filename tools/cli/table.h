/* Aligned tables on standard output.
 *
 *     static const cli_column columns[] = {{"Op", CLI_LEFT}, {"Median", CLI_RIGHT}};
 *     cli_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
 *     cli_table_add(&table, "%s", name);
 *     cli_table_add(&table, "%s", xt_duration_text(ns).text);
 *     XT_TRY(cli_table_print(&table));
 */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "libprofiler/base/units.h"

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>

typedef enum cli_alignment { CLI_LEFT, CLI_RIGHT } cli_alignment;

/* Styles show only on a terminal, and not if NO_COLOR is set. */
typedef enum cli_style { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_RED, CLI_GREEN, CLI_YELLOW } cli_style;

typedef struct cli_column {
    const char *title;
    cli_alignment alignment;
} cli_column;

/* Set the first two fields, and leave the rest zero. */
typedef struct cli_table {
    const cli_column *columns;
    size_t column_count;
    struct cli_cell *cells;
    size_t cell_count;
    size_t cell_capacity;
    bool out_of_memory;
} cli_table;

/* Adds the next cell, row by row. Its text is escaped. */
void cli_table_add(cli_table *table, const char *format, ...) EXECTIME_PRINTF(2, 3);

/* Styles the cell that was added last. */
void cli_table_style(cli_table *table, cli_style style);

/* Prints the titles and rows, leaving out columns whose cells are all empty. Then it frees the
 * cells, even after an error, which only a lack of memory can cause. */
exectime_status *cli_table_print(cli_table *table);

#endif
