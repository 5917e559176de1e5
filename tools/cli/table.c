#include "tools/cli/table.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/cli/cli.h"
#include "tools/cli/terminal.h"

#include <stdlib.h>

enum {
    GAP = 2,
    /* A longer cell pushes the rest of its own row along, and does not widen every other. */
    WIDEST_COLUMN = 72,
};

typedef struct cli_cell {
    char *text;
    size_t width;
    cli_style style;
} cli_cell;

static cli_cell make_cell(char *text, cli_style style)
{
    cli_cell cell = {.text = text, .style = style};
    cli_text_fit(text, SIZE_MAX, &cell.width);
    return cell;
}

void cli_table_add(cli_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = cli_format_escaped(format, arguments);
    va_end(arguments);
    exectime_status *status = XT_RESERVE(table->cells, table->cell_capacity, table->cell_count + 1);
    if (text && !status) {
        table->cells[table->cell_count++] = make_cell(text, CLI_PLAIN);
        return;
    }
    table->out_of_memory = true;
    exectime_status_free(status);
    free(text);
}

void cli_table_style(cli_table *table, cli_style style)
{
    if (table->cell_count)
        table->cells[table->cell_count - 1].style = style;
}

static void print_cell(const cli_cell *cell, size_t indent, bool styled)
{
    static const int codes[] = {
        [CLI_BOLD] = 1, [CLI_DIM] = 2, [CLI_RED] = 31, [CLI_GREEN] = 32, [CLI_YELLOW] = 33};
    printf("%*s", (int)indent, "");
    if (styled && cell->style != CLI_PLAIN)
        printf("\033[%dm%s\033[0m", codes[cell->style], cell->text);
    else
        fputs(cell->text, stdout);
}

/* Spaces are held back until text follows, so that no line ends in them. */
static void print_row(const cli_table *table, const cli_cell *cells, size_t count,
                      const size_t *widths, bool styled)
{
    size_t held = 0;
    for (size_t i = 0; i < count; i++) {
        if (!widths[i])
            continue;
        size_t padding = widths[i] > cells[i].width ? widths[i] - cells[i].width : 0;
        size_t before = table->columns[i].alignment == CLI_RIGHT ? padding : 0;
        held += before;
        if (cells[i].text[0]) {
            print_cell(&cells[i], held, styled);
            held = 0;
        }
        held += padding - before + GAP;
    }
    putchar('\n');
}

/* 0 for a column that is left out. */
static size_t column_width(const cli_table *table, size_t column, size_t title_width)
{
    bool used = false;
    size_t width = title_width ? title_width : 1;
    for (size_t i = column; i < table->cell_count; i += table->column_count) {
        used |= table->cells[i].text[0] != '\0';
        if (table->cells[i].width > width && table->cells[i].width <= WIDEST_COLUMN)
            width = table->cells[i].width;
    }
    return used ? width : 0;
}

static void print_rows(const cli_table *table, cli_cell *titles, size_t *widths)
{
    const char *no_color = getenv("NO_COLOR");
    bool styled = cli_is_terminal(stdout) && !(no_color && no_color[0]);
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++) {
        titles[i] = make_cell((char *)table->columns[i].title, CLI_BOLD);
        widths[i] = column_width(table, i, titles[i].width);
    }
    cli_progress_end();
    print_row(table, titles, count, widths, styled);
    for (size_t at = 0; at < table->cell_count; at += count) {
        size_t left = table->cell_count - at;
        print_row(table, &table->cells[at], left < count ? left : count, widths, styled);
    }
}

exectime_status *cli_table_print(cli_table *table)
{
    cli_cell *titles = calloc(table->column_count, sizeof *titles);
    size_t *widths = calloc(table->column_count, sizeof *widths);
    bool complete = titles && widths && !table->out_of_memory;
    if (complete && table->cell_count)
        print_rows(table, titles, widths);
    free(titles);
    free(widths);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    *table = (cli_table){.columns = table->columns, .column_count = table->column_count};
    return complete ? NULL : xt_no_memory();
}
