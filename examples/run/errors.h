/* This program passes its own errors on as the library does. */
#ifndef RUN_ERRORS_H
#define RUN_ERRORS_H

#include <exectime/status.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        exectime_status *failure = (call);                                                         \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

/* Tells the compiler and the analyser that an error is never NULL. */
static inline exectime_status *never_null(exectime_status *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

#define FAIL(code, ...) never_null(exectime_status_new(EXECTIME_ERROR_##code, __VA_ARGS__))
#define NO_MEMORY() FAIL(MEMORY, "out of memory")

#endif
