/* All that differs between C libraries (glibc, musl, Android's) and between word sizes. */
#ifndef XT_SYSTEM_H
#define XT_SYSTEM_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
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

/* Puts off pthread_cancel to the end of the block, so that it cannot leave a lock held. */
#ifdef __ANDROID__
#define XT_DEFER_CANCEL() ((void)0)
#else
static inline void xt_restore_cancel(const int *state)
{
    pthread_setcancelstate(*state, NULL);
}
#define XT_DEFER_CANCEL()                                                                          \
    __attribute__((cleanup(xt_restore_cancel))) int xt_cancel_state = 0;                           \
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &xt_cancel_state)
#endif

#endif
