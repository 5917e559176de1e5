/* Reading any file that holds times, by its content. */
#ifndef XT_LOAD_H
#define XT_LOAD_H

#include "importers/reader/reader.h"
#include "store/file/format/contents.h"

/* A database that is gzipped or piped in is held in memory whole. */
#define XT_MAX_IMAGE_BYTES (1024 * 1024 * 1024)

typedef enum xt_file_kind {
    XT_FILE_EMPTY,
    XT_FILE_STORE,
    XT_FILE_STORE_IMAGE, /* a store in a pipe, or SQLite in gzip: there is nowhere to save */
    XT_FILE_ONERT,
    XT_FILE_PROFILE,
} xt_file_kind;

typedef struct xt_loaded {
    xt_file_kind kind;
    xt_contents contents;
    uint64_t checksum; /* of a file that is no store */
} xt_loaded;

/* With no options, profiles are refused: they are for importing. Never changes a file. Errors name
 * it. `loaded` starts as zero, and its contents need releasing even after a failure. */
exectime_status *xt_load(const char *path, const xt_read_options *options, int64_t lock_timeout_ns,
                         xt_loaded *loaded);

#endif
