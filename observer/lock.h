/* A mutex that fork() waits for, so that a child finds it free and what it guards whole. Take no
 * other such lock under it, and call no timer or observer. */
#ifndef XT_LOCK_H
#define XT_LOCK_H

#include "libprofiler/base/fork.h"

#include <pthread.h>

typedef struct xt_lock {
    pthread_mutex_t mutex;
    xt_fork_guard guard;
} xt_lock;

void xt_lock_init(xt_lock *lock);
void xt_lock_destroy(xt_lock *lock);

static inline void xt_lock_take(xt_lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
}

static inline void xt_lock_drop(xt_lock *lock)
{
    pthread_mutex_unlock(&lock->mutex);
}

#endif
