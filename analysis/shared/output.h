/* Where a result goes. A lack of memory and a failed write are kept until the end. */
#ifndef XT_OUTPUT_H
#define XT_OUTPUT_H

#include "libprofiler/base/text_table.h"

#include <json.h>

typedef struct xt_output {
    FILE *stream;
    bool colour;
    bool markdown;                                 /* the form of its tables */
    void (*note)(void *user, const char *message); /* may be NULL */
    void *user;
    bool out_of_memory;
} xt_output;

/* One line, escaped. The newline is added. */
void xt_output_line(xt_output *output, const char *format, ...) EXECTIME_PRINTF(2, 3);

void xt_output_note(xt_output *output, const char *format, ...) EXECTIME_PRINTF(2, 3);

/* These two release what they write. A NULL value counts as a lack of memory. No '<' is written,
 * so that no name can end a page's script or begin a comment. */
void xt_output_table(xt_output *output, xt_text_table *table);
void xt_output_json(xt_output *output, json_object *value);

/* Whether writing more is of no use. */
bool xt_output_failed(const xt_output *output);

/* Flushes, and returns `status` or else what went wrong. */
exectime_status *xt_output_finish(xt_output *output, exectime_status *status);

/* A JSON array that is written an item at a time, each on its own line. */
typedef struct xt_json_lines {
    xt_output *output;
    size_t count;
} xt_json_lines;

void xt_json_lines_add(xt_json_lines *lines, json_object *item);
void xt_json_lines_end(const xt_json_lines *lines);

/* Null for a negative number, which stands for one that is not known. */
void xt_json_put_known(json_object **parent, const char *name, int64_t number);

/* Empty for a time that is not known. */
xt_short_text xt_known_duration_text(int64_t ns);

/* "0.42", "31.0" or "120", in any locale; the second with "×" after it. */
xt_short_text xt_number_text(double number);
xt_short_text xt_factor_text(double factor);

/* A number that is not negative, with four decimals. NULL without memory. */
json_object *xt_json_fraction(double number);

static inline const char *xt_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
