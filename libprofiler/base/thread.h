/* Threads and mutexes. With fork.h, this is the only code that calls POSIX threads. It is all
 * inline, so a backend's library can use it without linking anything. */
#ifndef XT_THREAD_H
#define XT_THREAD_H

#include "libprofiler/base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef pthread_mutex_t xt_mutex;
#define XT_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

static inline void xt_mutex_init(xt_mutex *mutex)
{
    pthread_mutex_init(mutex, NULL);
}

static inline void xt_mutex_destroy(xt_mutex *mutex)
{
    pthread_mutex_destroy(mutex);
}

static inline void xt_mutex_lock(xt_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

static inline void xt_mutex_unlock(xt_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* True if it took the mutex. */
static inline bool xt_mutex_try_lock(xt_mutex *mutex)
{
    return pthread_mutex_trylock(mutex) == 0;
}

static inline bool xt_mutex_lock_within(xt_mutex *mutex, int64_t ns)
{
    if (xt_mutex_try_lock(mutex))
        return true;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    ns += deadline.tv_nsec;
    deadline.tv_sec += (time_t)(ns / XT_SECOND);
    deadline.tv_nsec = (long)(ns % XT_SECOND);
    return pthread_mutex_timedlock(mutex, &deadline) == 0;
}

/* Calls `function` the first time that any thread gets here. The others wait until it returns. */
#define XT_ONCE(function)                                                                          \
    do {                                                                                           \
        static pthread_once_t xt_once = PTHREAD_ONCE_INIT;                                         \
        pthread_once(&xt_once, function);                                                          \
    } while (0)

/* Blocks `signals` on this thread, and returns the mask for xt_restore_signals. */
static inline sigset_t xt_block_signals(const sigset_t *signals)
{
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, signals, &before);
    return before;
}

static inline void xt_restore_signals(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

typedef pthread_t xt_thread_handle;

/* Returns 0 or an error number. The thread blocks every signal, so that signals still go to the
 * watched program's own threads. With a NULL `thread` it is detached, and cannot be joined. */
static inline int xt_thread_start(xt_thread_handle *thread, void *(*work)(void *user), void *user)
{
    sigset_t all;
    sigfillset(&all);
    sigset_t before = xt_block_signals(&all);
    xt_thread_handle detached;
    int error = pthread_create(thread ? thread : &detached, NULL, work, user);
    if (!error && !thread)
        pthread_detach(detached);
    xt_restore_signals(&before);
    return error;
}

static inline void xt_thread_join(xt_thread_handle thread)
{
    pthread_join(thread, NULL);
}

/* Names the calling thread in `top` and debuggers. */
static inline void xt_thread_name(const char *name)
{
    pthread_setname_np(pthread_self(), name);
}

/* Differs between living threads, and is never 0. Every op asks twice, so it avoids a call. */
static inline uintptr_t xt_thread_id(void)
{
#if defined __x86_64__
    uintptr_t id;
    __asm__("mov %%fs:0, %0" : "=r"(id));
    return id;
#elif defined __aarch64__
    return (uintptr_t)__builtin_thread_pointer();
#else
    return (uintptr_t)pthread_self();
#endif
}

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
