/* Making and passing on errors inside the library. */
#ifndef XT_ERROR_H
#define XT_ERROR_H

#include <exectime/status.h>

#include <stddef.h>

/* Returns from the calling function if `call` fails. */
#define XT_TRY(call)                                                                               \
    do {                                                                                           \
        exectime_status *xt_failure = (call);                                                      \
        if (xt_failure)                                                                            \
            return xt_failure;                                                                     \
    } while (0)

/* Tells the compiler and the analyser that an error is never NULL. */
__attribute__((warn_unused_result)) static inline exectime_status *xt_failed(exectime_status *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

/* (code, format, ...) */
#define xt_error(...) xt_failed(exectime_status_new(__VA_ARGS__))

/* Allocates nothing. */
#define xt_no_memory() xt_failed(xt_status_no_memory())

/* (errno, format, ...): "<formatted text>: <strerror>", as EXECTIME_ERROR_IO. */
#define xt_system_error(...) xt_failed(xt_status_from_errno(__VA_ARGS__))

#define xt_null_argument(function)                                                                 \
    xt_error(EXECTIME_ERROR_ARGUMENT, "%s: a required argument is NULL", function)

/* (cause, format, ...): puts "<formatted text>: " before the message of `cause`, which it consumes.
 * NULL stays NULL. */
#define xt_error_within(cause, ...)                                                                \
    __extension__({                                                                                \
        exectime_status *xt_cause = (cause);                                                       \
        xt_cause ? xt_failed(xt_status_within(xt_cause, __VA_ARGS__)) : NULL;                      \
    })

exectime_status *xt_status_no_memory(void);
exectime_status *xt_status_from_errno(int number, const char *format, ...) EXECTIME_PRINTF(2, 3);
exectime_status *xt_status_within(exectime_status *cause, const char *format, ...)
    EXECTIME_PRINTF(2, 3);

static inline exectime_status *xt_locked_too_long(void)
{
    return xt_error(EXECTIME_ERROR_IO, "it is locked by another program, and the wait timed out");
}

#endif
