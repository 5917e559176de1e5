/* The bytes of a text file, plain or gzipped, after any byte-order mark. Errors do not name it. */
#ifndef XT_INPUT_H
#define XT_INPUT_H

#include "importers/reader/reader.h"

#include <stddef.h>

typedef struct xt_input xt_input;

/* Both count from 1, and columns are bytes. */
typedef struct xt_position {
    uint64_t line;
    uint64_t column;
} xt_position;

/* Refuses UTF-16 by name. Of the options, which may be NULL, only the progress callback is used. */
exectime_status *xt_input_open(const char *path, const xt_read_options *options, xt_input **input);
void xt_input_close(xt_input *input);

/* Some of the bytes that come next, valid until the next peek. `*length` is 0 only at the end. */
exectime_status *xt_input_peek(xt_input *input, const char **bytes, size_t *length);

/* Moves past bytes that the last peek gave. */
void xt_input_advance(xt_input *input, size_t count);

/* Back to the start. A pipe can go back only from within its first 64 KiB. */
exectime_status *xt_input_rewind(xt_input *input);

xt_position xt_input_position(const xt_input *input);

/* Once the end is reached: whether it came in the middle of gzip data. */
bool xt_input_is_truncated(const xt_input *input);

/* Once the end is reached: the checksum of the content as JSON. Only imports need one, so it is
 * worked out only for an input that was opened with options. */
uint64_t xt_input_checksum(const xt_input *input);

#endif
