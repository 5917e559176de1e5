#include "libprofiler/base/text_table.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"
#include "libprofiler/base/utf8.h"

#include <stdlib.h>
#include <wchar.h>

enum {
    GAP = 2,
    /* A longer cell pushes the rest of its own row along, and does not widen every other. */
    WIDEST_COLUMN = 72,
};

typedef struct xt_cell {
    char *text;
    size_t width;
    xt_style style;
} xt_cell;

char *xt_format_escaped(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return NULL;
    char *escaped = xt_escape_text(text);
    free(text);
    return escaped;
}

size_t xt_text_fit(const char *text, size_t most, size_t *columns)
{
    size_t at = 0;
    *columns = 0;
    for (size_t length; (length = xt_utf8_length(text + at)); at += length) {
        wchar_t character = L'?';
        if (length > 1)
            mbrtowc(&character, text + at, length, &(mbstate_t){0});
        int known_width = wcwidth(character);
        size_t width = known_width < 0 ? 1 : (size_t)known_width;
        if (width > most - *columns)
            break;
        *columns += width;
    }
    return at;
}

static xt_cell make_cell(char *text, xt_style style)
{
    xt_cell cell = {.text = text, .style = style};
    xt_text_fit(text, SIZE_MAX, &cell.width);
    return cell;
}

void xt_text_table_add(xt_text_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xt_format_escaped(format, arguments);
    va_end(arguments);
    exectime_status *status = XT_RESERVE(table->cells, table->cell_capacity, table->cell_count + 1);
    if (text && !status) {
        table->cells[table->cell_count++] = make_cell(text, XT_PLAIN);
        return;
    }
    table->out_of_memory = true;
    exectime_status_free(status);
    free(text);
}

void xt_text_table_style(xt_text_table *table, xt_style style)
{
    if (table->cell_count)
        table->cells[table->cell_count - 1].style = style;
}

static void print_cell(const xt_cell *cell, size_t indent, FILE *stream, bool styled)
{
    static const int codes[] = {
        [XT_BOLD] = 1, [XT_DIM] = 2, [XT_RED] = 31, [XT_GREEN] = 32, [XT_YELLOW] = 33};
    fprintf(stream, "%*s", (int)indent, "");
    if (styled && cell->style != XT_PLAIN)
        fprintf(stream, "\033[%dm%s\033[0m", codes[cell->style], cell->text);
    else
        fputs(cell->text, stream);
}

/* Spaces are held back until text follows, so that no line ends in them. */
static void print_row(const xt_text_table *table, const xt_cell *cells, size_t count,
                      const size_t *widths, FILE *stream, bool styled)
{
    size_t held = 0;
    for (size_t i = 0; i < count; i++) {
        if (!widths[i])
            continue;
        size_t padding = widths[i] > cells[i].width ? widths[i] - cells[i].width : 0;
        size_t before = table->columns[i].alignment == XT_RIGHT ? padding : 0;
        held += before;
        if (cells[i].text[0]) {
            print_cell(&cells[i], held, stream, styled);
            held = 0;
        }
        held += padding - before + GAP;
    }
    putc('\n', stream);
}

/* 0 for a column that is left out. */
static size_t column_width(const xt_text_table *table, size_t column, size_t title_width)
{
    bool used = false;
    size_t width = title_width ? title_width : 1;
    size_t narrowest = (size_t)2 * WIDEST_COLUMN;
    for (size_t i = column; i < table->cell_count; i += table->column_count) {
        used |= table->cells[i].text[0] != '\0';
        if (table->cells[i].width > width && table->cells[i].width <= WIDEST_COLUMN)
            width = table->cells[i].width;
        if (table->cells[i].width < narrowest)
            narrowest = table->cells[i].width;
    }
    return !used ? 0 : width > narrowest ? width : narrowest;
}

static void print_rows(const xt_text_table *table, xt_cell *titles, size_t *widths, FILE *stream,
                       bool styled)
{
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++) {
        titles[i] = make_cell((char *)table->columns[i].title, XT_BOLD);
        widths[i] = column_width(table, i, titles[i].width);
    }
    print_row(table, titles, count, widths, stream, styled);
    for (size_t at = 0; at < table->cell_count; at += count) {
        size_t left = table->cell_count - at;
        print_row(table, &table->cells[at], left < count ? left : count, widths, stream, styled);
    }
}

exectime_status *xt_text_table_print(xt_text_table *table, FILE *stream, bool styled)
{
    xt_cell *titles = calloc(table->column_count, sizeof *titles);
    size_t *widths = calloc(table->column_count, sizeof *widths);
    bool complete = titles && widths && !table->out_of_memory;
    if (complete && table->cell_count)
        print_rows(table, titles, widths, stream, styled);
    free(titles);
    free(widths);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    *table = (xt_text_table){.columns = table->columns, .column_count = table->column_count};
    return complete ? NULL : xt_no_memory();
}
