/* Telling what a file is by its content, and reading it if it is a store. */
#ifndef XT_LOAD_H
#define XT_LOAD_H

#include "libprofiler/base/json_stream.h"
#include "store/file/format/contents.h"

/* A database that is gzipped or piped in is held in memory whole. */
#define XT_MAX_IMAGE_BYTES (1024 * 1024 * 1024)

typedef enum xt_file_kind {
    XT_FILE_OTHER,
    XT_FILE_EMPTY,
    XT_FILE_DATABASE,
    XT_FILE_DATABASE_IMAGE, /* gzipped, or in a pipe */
    XT_FILE_JSON_STORE,
    XT_FILE_ONERT,
    XT_FILE_TRACE, /* perhaps Chrome's events */
} xt_file_kind;

typedef struct xt_opened_file {
    const char *path; /* borrowed */
    xt_file_kind kind;
    const char *description; /* of one that is no store, such as "some other JSON" */
    bool is_pipe;
    xt_json_stream stream; /* at its start; not open for an empty file or a database */
    char *absolute;
} xt_opened_file;

/* None of these changes a file, and errors name it. The options may be NULL. Close the file even
 * after a failure. */
exectime_status *xt_file_open(const char *path, const xt_input_options *options,
                              xt_opened_file *file);
void xt_file_close(xt_opened_file *file);

/* Fills empty contents, which need releasing even after a failure. Refuses all but stores, onert's
 * included, and empty files. */
exectime_status *xt_file_load(xt_opened_file *file, int64_t lock_timeout_ns, xt_contents *contents);

#endif
