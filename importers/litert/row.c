#include "importers/litert/row.h"

#include "importers/reader/text.h"
#include "importers/reader/words.h"

#include <stdio.h>

#define BLANKS " \t"
#define KERNEL_PREFIX "Delegate/"

static size_t word_and_blanks(const char *at)
{
    const size_t length = strcspn(at, BLANKS);
    return length + strspn(at + length, BLANKS);
}

bool xt_litert_read_heading(const char *line, xt_litert_layout *layout)
{
    const char *heading = strstr(line, "[node type]");
    heading = heading ? heading : strstr(line, "node type,");
    if (!heading || !strstr(heading, "times called"))
        return false;
    *layout = (xt_litert_layout){.has_start = strstr(heading, "start") != NULL};
    for (const char *at = line + strspn(line, BLANKS); at < heading; at += word_and_blanks(at))
        layout->prefix_words++;
    return true;
}

/* Returns the next column, or NULL. */
static char *read_column(char *at, bool is_percentage, double *number)
{
    const bool is_negative = *at == '-'; /* as the memory may be */
    const char *end = xt_text_number(at + is_negative, number);
    if (!end || (is_percentage && *end++ != '%'))
        return NULL;
    *number = is_negative ? -*number : *number;
    const size_t gap = strspn(end, BLANKS ",");
    return gap || !*end ? at + (end - at) + gap : NULL;
}

/* Returns the name, or NULL. */
static char *read_numbers(char *at, bool has_start, xt_litert_row *row)
{
    double unused;
    double *columns[] = {&unused, &unused, &row->mean_ms, &row->percent,
                         &unused, &unused, &row->calls};
    for (size_t i = !has_start; at && i < sizeof columns / sizeof *columns; i++)
        at = read_column(at, i == 3 || i == 4, columns[i]);
    return row->calls >= 0 && row->percent >= 0 ? at : NULL;
}

/* litert-torch names a tensor "pkg.Net/pkg.Block_layer1/pkg.Conv2d_conv1", for layer1.conv1. */
static void shorten_module_path(char *label)
{
    const size_t root = strcspn(label, "/");
    const char *dot = memrchr(label, '.', root);
    if (!label[root] || !dot || dot[1] < 'A' || dot[1] > 'Z')
        return;
    char path[XT_MAX_NAME_BYTES + 1];
    char *end = path;
    for (const char *part = label + root; *part++ == '/';) {
        const size_t length = strcspn(part, "/");
        const char *type = memrchr(part, '.', length);
        const char *name = type ? memchr(type, '_', (size_t)(part + length - type)) : NULL;
        if (!name)
            return;
        part += length;
        end = mempcpy(end, name + 1, (size_t)(part - name - 1));
        *end++ = '.';
    }
    end[-1] = '\0';
    stpcpy(label, path);
}

/* A name is "[OUTPUT;FUSED, OUTPUT]:NODE", "Delegate/KERNEL:POSITION", "[Builtin]:NODE" or
 * "[Delegate]:POSITION". */
static void read_name(char *name, xt_litert_row *row)
{
    const char *number = strrchr(name, ':');
    number = number ? number + 1 : "";
    row->spans_all_runs = xt_begins_with(name, "[Builtin]:") || xt_begins_with(name, "[Delegate]:");
    row->is_kernel = xt_begins_with(name, KERNEL_PREFIX) || xt_begins_with(name, "[Delegate]:");
    if (row->is_kernel || row->spans_all_runs) {
        snprintf(row->label, sizeof row->label, "%s/%s", row->is_kernel ? "delegate" : "node",
                 number);
        return;
    }
    char *bracket = strrchr(name, ']');
    if (*name == '[' && bracket)
        *bracket = '\0';
    name += *name == '[';
    name[strcspn(name, ";,\t")] = '\0';
    snprintf(row->label, sizeof row->label, "%s", name);
    shorten_module_path(row->label);
}

bool xt_litert_read_row(char *line, const xt_litert_layout *layout, xt_litert_row *row)
{
    char *type = line + strspn(line, BLANKS);
    for (size_t i = 0; i < layout->prefix_words; i++)
        type += word_and_blanks(type);
    /* A type may hold numbers and commas, so the columns are known by their percentages. */
    char *columns = type;
    char *name = NULL;
    *row = (xt_litert_row){.op = type};
    while (!name && *(columns += word_and_blanks(columns)))
        name = read_numbers(columns, layout->has_start, row);
    if (!name)
        return false;
    while (columns > type && strchr(BLANKS ",", columns[-1]))
        *--columns = '\0';
    if (strcmp(type, "DelegateOpInvoke") == 0 && xt_begins_with(name, KERNEL_PREFIX))
        row->op = name;
    read_name(name, row);
    if (row->op == name && strrchr(name, ':'))
        *strrchr(name, ':') = '\0';
    if (xt_begins_with(row->op, KERNEL_PREFIX))
        row->op += strlen(KERNEL_PREFIX);
    return true;
}
