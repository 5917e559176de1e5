/* The bytes of a text file, plain or gzipped, after any byte-order mark. Errors do not name it. */
#ifndef XT_INPUT_H
#define XT_INPUT_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct xt_input xt_input;

/* Both count from 1, and columns are bytes. */
typedef struct xt_position {
    uint64_t line;
    uint64_t column;
} xt_position;

/* What an import asks of an input. Giving these also turns on its checksum. */
typedef struct xt_input_options {
    /* In bytes of the file as it is on disk. `total` is 0 where it is not known. May be NULL. */
    void (*progress)(void *user, uint64_t done, uint64_t total);
    void *user;
} xt_input_options;

#define XT_STANDARD_INPUT "/dev/stdin"

/* It is read through its descriptor, since a socket or another user's pipe cannot be opened. */
static inline bool xt_is_standard_input(const char *path)
{
    return strcmp(path, XT_STANDARD_INPUT) == 0;
}

/* Refuses UTF-16, zstd, xz and bzip2 by name. The options may be NULL. */
exectime_status *xt_input_open(const char *path, const xt_input_options *options, xt_input **input);
void xt_input_close(xt_input *input);

/* Some of the bytes that come next, valid until the next peek. `*length` is 0 only at the end. */
exectime_status *xt_input_peek(xt_input *input, const char **bytes, size_t *length);

/* Moves past bytes that the last peek gave. */
void xt_input_advance(xt_input *input, size_t count);

/* Back to the start. For that, what comes from a pipe is copied to a temporary file, until the
 * reader says that it will not go back again. */
exectime_status *xt_input_rewind(xt_input *input);
void xt_input_end_rewinding(xt_input *input);

xt_position xt_input_position(const xt_input *input);

/* Once the end is reached: whether it came in the middle of gzip data. */
bool xt_input_is_truncated(const xt_input *input);

/* Once the end is reached: the checksum of the content as JSON. Only imports need one, so it is
 * worked out only for an input that was opened with options. */
uint64_t xt_input_checksum(const xt_input *input);

#endif
