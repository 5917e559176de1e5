#include "libprofiler/base/text_table.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/escape.h"
#include "libprofiler/base/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>
#include <zlib.h>

enum {
    GAP = 2,
    /* A longer cell pushes the rest of its own row along, and does not widen every other. */
    WIDEST_COLUMN = 72,
    /* Optional columns go before names are cut to less than this. */
    READABLE_NAME = 48,
    NARROWEST_NAME = 9,
    WIDTH_WITHOUT_TERMINAL = 200,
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

static bool is_right(const xt_column *column)
{
    return column->alignment == XT_RIGHT || column->alignment == XT_RIGHT_OPTIONAL;
}

static bool is_name(const xt_column *column)
{
    return column->alignment == XT_LEFT || column->alignment == XT_LEFT_OPTIONAL;
}

size_t xt_text_width(FILE *stream)
{
    const char *chosen = getenv("COLUMNS");
    long columns = chosen ? strtol(chosen, NULL, 10) : 0;
    struct winsize size;
    if (columns <= 0 && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0)
        columns = size.ws_col;
    return columns > 0 ? (size_t)columns : WIDTH_WITHOUT_TERMINAL;
}

#define DOTS "..."
#define DOTS_WIDTH (sizeof DOTS - 1)

/* The bytes of a name that go, and how many columns they had. */
typedef struct gap {
    size_t start, end, width;
} gap;

static gap find_gap(const xt_cell *cell, size_t most, size_t eighths_kept_in_front)
{
    size_t room = most - DOTS_WIDTH, head_width, skipped_width;
    gap found = {.start = xt_text_fit(cell->text, room * eighths_kept_in_front / 8, &head_width)};
    for (size_t skip = cell->width - (room - head_width);; skip++) {
        found.end = xt_text_fit(cell->text, skip, &skipped_width);
        found.width = skipped_width - head_width;
        if (cell->width - found.width <= room)
            return found;
    }
}

static int compare_hashes(const void *left, const void *right)
{
    uLong a = *(const uLong *)left, b = *(const uLong *)right;
    return (a > b) - (a < b);
}

/* How many different names a column's long ones would be, if they were cut at that place. */
static size_t count_different(const xt_text_table *table, size_t column, size_t most,
                              size_t eighths, uLong *hashes)
{
    size_t count = 0, different = 0;
    for (size_t i = column; i < table->cell_count; i += table->column_count) {
        const xt_cell *cell = &table->cells[i];
        if (cell->width <= most)
            continue;
        gap cut = find_gap(cell, most, eighths);
        const Bytef *text = (const Bytef *)cell->text;
        hashes[count++] =
            crc32_z(crc32_z(0, text, cut.start), text + cut.end, strlen(cell->text + cut.end));
    }
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    for (size_t i = 0; i < count; i++)
        different += !i || hashes[i] != hashes[i - 1];
    return different;
}

/* Both ends of a name tend to tell it from others, so the middle goes, unless another place leaves
 * more of the column's names different. */
static void shorten(xt_text_table *table, size_t column, size_t most)
{
    static const size_t places[] = {4, 3, 5, 2, 6, 1, 7, 0, 8};
    uLong *hashes = calloc(table->cell_count / table->column_count + 1, sizeof *hashes);
    size_t best = places[0], most_different = 0;
    for (size_t i = 0; hashes && i < XT_LENGTH(places); i++) {
        size_t different = count_different(table, column, most, places[i], hashes);
        best = different > most_different ? places[i] : best;
        most_different = different > most_different ? different : most_different;
    }
    free(hashes);
    for (size_t i = column; i < table->cell_count; i += table->column_count) {
        xt_cell *cell = &table->cells[i];
        if (cell->width <= most)
            continue;
        gap cut = find_gap(cell, most, best);
        /* More than the dots' columns go, so at least as many bytes do. */
        memmove(mempcpy(cell->text + cut.start, DOTS, DOTS_WIDTH), cell->text + cut.end,
                strlen(cell->text + cut.end) + 1);
        cell->width -= cut.width - DOTS_WIDTH;
    }
}

static size_t row_width(const xt_text_table *table, const size_t *widths, size_t longest_name)
{
    size_t width = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const xt_column *column = &table->columns[i];
        size_t most = strlen(column->title) > longest_name ? strlen(column->title) : longest_name;
        if (widths[i] && column->alignment != XT_PROSE)
            width += (width ? GAP : 0) + (is_name(column) && widths[i] > most ? most : widths[i]);
    }
    return width;
}

/* Empties the columns that go, and shortens names. `widths` is room to work in. */
static void fit(xt_text_table *table, const xt_cell *titles, size_t *widths, size_t most)
{
    size_t count = table->column_count;
    for (size_t i = 0; i < table->cell_count; i++) {
        size_t width = table->cells[i].width, title = titles[i % count].width;
        width = width && width < title ? title : width;
        widths[i % count] = width > widths[i % count] ? width : widths[i % count];
    }
    for (size_t i = count; i-- && row_width(table, widths, READABLE_NAME) > most;)
        if (table->columns[i].alignment == XT_LEFT_OPTIONAL ||
            table->columns[i].alignment == XT_RIGHT_OPTIONAL)
            widths[i] = 0;
    size_t longest = row_width(table, widths, SIZE_MAX) <= most ? SIZE_MAX : most;
    while (longest > NARROWEST_NAME && row_width(table, widths, longest) > most)
        longest--;
    longest = longest < NARROWEST_NAME ? NARROWEST_NAME : longest;
    for (size_t i = 0; i < table->cell_count; i++) {
        xt_cell *cell = &table->cells[i];
        if (!widths[i % count] && cell->width)
            cell->text[cell->width = 0] = '\0';
    }
    for (size_t i = 0; i < count; i++)
        if (is_name(&table->columns[i]) && widths[i] > longest)
            shorten(table, i, longest);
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
        size_t before = is_right(&table->columns[i]) ? padding : 0;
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

static void print_markdown_row(const xt_cell *cells, size_t count, const size_t *widths,
                               FILE *stream)
{
    for (size_t i = 0; i < count; i++) {
        if (!widths[i])
            continue;
        fputs("| ", stream);
        const char *text = cells[i].text;
        for (; *text == ' '; text++)
            fputs("&nbsp;", stream);
        for (; *text; text++) {
            if (strchr("\\`*_[]<>|&~$", *text))
                putc('\\', stream);
            putc(*text, stream);
        }
        putc(' ', stream);
    }
    fputs("|\n", stream);
}

static void print_markdown_rule(const xt_text_table *table, const size_t *widths, FILE *stream)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (widths[i])
            fputs(is_right(&table->columns[i]) ? "|---:" : "|---", stream);
    fputs("|\n", stream);
}

typedef enum form { PLAIN, STYLED, MARKDOWN } form;

static void print_rows(xt_text_table *table, xt_cell *titles, size_t *widths, FILE *stream,
                       form chosen)
{
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++)
        titles[i] = make_cell((char *)table->columns[i].title, XT_BOLD);
    if (chosen != MARKDOWN)
        fit(table, titles, widths, xt_text_width(stream));
    for (size_t i = 0; i < count; i++)
        widths[i] = column_width(table, i, titles[i].width);
    if (chosen == MARKDOWN) {
        print_markdown_row(titles, count, widths, stream);
        print_markdown_rule(table, widths, stream);
    } else {
        print_row(table, titles, count, widths, stream, chosen == STYLED);
    }
    for (size_t at = 0; at < table->cell_count; at += count) {
        size_t cells = table->cell_count - at < count ? table->cell_count - at : count;
        if (chosen == MARKDOWN)
            print_markdown_row(&table->cells[at], cells, widths, stream);
        else
            print_row(table, &table->cells[at], cells, widths, stream, chosen == STYLED);
    }
}

static exectime_status *print(xt_text_table *table, FILE *stream, form chosen)
{
    xt_cell *titles = calloc(table->column_count, sizeof *titles);
    size_t *widths = calloc(table->column_count, sizeof *widths);
    bool complete = titles && widths && !table->out_of_memory;
    if (complete && table->cell_count)
        print_rows(table, titles, widths, stream, chosen);
    free(titles);
    free(widths);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    *table = (xt_text_table){.columns = table->columns, .column_count = table->column_count};
    return complete ? NULL : xt_no_memory();
}

exectime_status *xt_text_table_print(xt_text_table *table, FILE *stream, bool styled)
{
    return print(table, stream, styled ? STYLED : PLAIN);
}

exectime_status *xt_text_table_print_markdown(xt_text_table *table, FILE *stream)
{
    return print(table, stream, MARKDOWN);
}
