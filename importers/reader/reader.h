/* What every reader of a file is told, and how it talks back. */
#ifndef XT_READER_H
#define XT_READER_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The message lives until the callback returns. */
typedef void (*xt_warning_fn)(void *user, const char *message);

/* In bytes of the file as it is on disk. `total` is 0 where it is not known. */
typedef void (*xt_progress_fn)(void *user, uint64_t done, uint64_t total);

/* All zero is the default. */
typedef struct xt_read_options {
    const char *model;   /* the path of the ONNX model that a profile ran */
    const char *backend; /* the id to use in place of the file's own */
    const char *device;  /* for files that name none */
    bool has_warmup;     /* else the first run is left out, unless it is the only one */
    uint64_t warmup_runs;
    const char *workload;
    const char *const *settings;
    size_t setting_count;
    bool without_latency;
    xt_warning_fn warn;
    xt_progress_fn progress;
    void *user;
} xt_read_options;

/* Formats a message for `warn`, which may be NULL. */
void xt_warn(xt_warning_fn warn, void *user, const char *format, ...) EXECTIME_PRINTF(3, 4);

#endif
