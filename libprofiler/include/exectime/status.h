/* Errors, and the conventions that every exectime header follows.
 *
 * - A call that can fail returns an exectime_status pointer: NULL for success, else an error that
 *   the caller frees. After an error, a handle that the call would have made is NULL.
 * - A struct that begins with `struct_size` may grow in later releases, and a program must then be
 *   rebuilt. Make one with EXECTIME_STRUCT, or zero it and set that field to its sizeof. A zero
 *   field means the default, and so does a NULL pointer to options.
 * - So a count of warm-up runs is 0 for the default, and EXECTIME_NO_WARMUP for none.
 * - Arguments are borrowed for the length of the call, unless its comment says otherwise.
 * - Text is UTF-8. Times are nanoseconds and sizes are bytes. Every *_free accepts NULL. */
#ifndef EXECTIME_STATUS_H
#define EXECTIME_STATUS_H

#include <stdint.h>

#define EXECTIME_NO_WARMUP UINT64_MAX

/* The limit on the name of an op, a backend, a device, a workload or a layer. */
#define EXECTIME_MAX_NAME_BYTES 1024

/* Makes a struct that begins with `struct_size`, in C:
 *
 *     exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Conv", .size = 4096); */
#define EXECTIME_STRUCT(type, ...) ((type){.struct_size = sizeof(type), __VA_ARGS__})

#if defined(__GNUC__)
#define EXECTIME_API __attribute__((visibility("default")))
#define EXECTIME_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define EXECTIME_API
#define EXECTIME_PRINTF(text, first)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes. */
typedef enum exectime_code {
    EXECTIME_OK = 0,
    EXECTIME_ERROR_ARGUMENT = 1,    /* the caller passed something invalid */
    EXECTIME_ERROR_MEMORY = 2,      /* out of memory */
    EXECTIME_ERROR_IO = 3,          /* a file could not be read, written or locked */
    EXECTIME_ERROR_FORMAT = 4,      /* a file is damaged, or is not what was expected */
    EXECTIME_ERROR_VERSION = 5,     /* a file comes from a newer release */
    EXECTIME_ERROR_LIMIT = 6,       /* input is past a documented limit */
    EXECTIME_ERROR_UNSUPPORTED = 7, /* this build, backend or file cannot do that */
    EXECTIME_ERROR_AMBIGUOUS = 8,   /* a backend id stands for several devices: say id@device */
    EXECTIME_ERROR_CONFLICT = 9,    /* an import would count samples twice */
    EXECTIME_ERROR_TIMER = 10,      /* a timer is missing or broken, or samples were lost */
    EXECTIME_ERROR_TIMEOUT = 11     /* work was still unfinished when the wait ended */
} exectime_code;

/* Immutable, so any thread may read it. */
typedef struct exectime_status exectime_status;

/* Makes an error for a callback of yours to return. Never returns NULL. */
EXECTIME_API exectime_status *exectime_status_new(exectime_code code, const char *format, ...)
    EXECTIME_PRINTF(2, 3);

/* EXECTIME_OK for NULL. */
EXECTIME_API exectime_code exectime_status_code(const exectime_status *status);

/* Names the file, the place and the cause. Lives as long as the status; "" for NULL. */
EXECTIME_API const char *exectime_status_message(const exectime_status *status);

EXECTIME_API void exectime_status_free(exectime_status *status);

/* The library's release, such as "1.0.0". Static. */
EXECTIME_API const char *exectime_version(void);

#ifdef __cplusplus
}
#endif

#endif
