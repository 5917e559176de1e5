/* All that differs between C libraries (glibc, musl, Android's) and between word sizes. */
#ifndef XT_SYSTEM_H
#define XT_SYSTEM_H

#include "libprofiler/base/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* strerror_r has two forms. The text may be in the buffer. */
static inline const char *xt_error_text(int number, char *buffer, size_t size)
{
#if defined(__GLIBC__) || defined(__BIONIC__)
    return strerror_r(number, buffer, size);
#else
    return strerror_r(number, buffer, size) == 0 ? buffer : "an unknown error";
#endif
}

static inline const char *xt_program_name(void)
{
#ifdef __BIONIC__
    return getprogname();
#else
    return program_invocation_short_name;
#endif
}

/* glibc has gettid only since 2.30. */
static inline pid_t xt_gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    __extension__({                                                                                \
        long xt_result;                                                                            \
        do                                                                                         \
            xt_result = (call);                                                                    \
        while (xt_result == -1 && errno == EINTR);                                                 \
        xt_result;                                                                                 \
    })
#endif

#endif
