/* Reading a file that is text but not JSON. */
#ifndef XT_READER_TEXT_H
#define XT_READER_TEXT_H

#include "libprofiler/base/input.h"

#define XT_MAX_PIECE_BYTES (1024 * 1024)

/* Set the first, and leave the rest zero. Free `text` at the end. */
typedef struct xt_text_reader {
    xt_input *input;
    char *text;
    size_t capacity;
    uint64_t line; /* where `text` began */
} xt_text_reader;

/* Reads what comes before the next `delimiter`, less the blanks at its end. What is past the limit
 * is dropped. `*piece` is NULL at the end of the file, and else valid until the next call. */
exectime_status *xt_text_read_piece(xt_text_reader *reader, char delimiter, char **piece);

/* Whether the first 64 KiB of an input that is at its start hold this text. */
exectime_status *xt_text_opens_with(xt_input *input, const char *text, bool *found);

/* Reads a number such as "12", "0.5" or "8.4e+06", whatever the locale. Returns where it ends, or
 * NULL if there is none from 0 to 1e15. */
const char *xt_text_number(const char *text, double *number);

#endif
