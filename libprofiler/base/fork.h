/* Noticing a fork, and keeping a child from inheriting a lock that another thread holds. */
#ifndef XT_FORK_H
#define XT_FORK_H

#include "libprofiler/base/thread.h"

#include <stdatomic.h>

extern __attribute__((visibility("hidden"))) atomic_uint xt_forks;

/* Goes up by one in a forked child. Keep it with any state that a child must not use. */
static inline unsigned xt_fork_count(void)
{
    return atomic_load_explicit(&xt_forks, memory_order_relaxed);
}

/* Has every forked child call `reset` first, while it has only one thread. It cannot be undone. */
static inline void xt_on_fork_in_child(void (*reset)(void))
{
    pthread_atfork(NULL, NULL, reset);
}

/* The order in which a thread may take locks, and so the order in which fork() does. */
typedef enum xt_lock_rank {
    XT_RANK_FILES,
    XT_RANK_OBSERVERS,
    XT_RANK_STORES,
    XT_RANK_COUNT
} xt_lock_rank;

/* fork() calls `lock` first, and `unlock` afterwards in both processes. */
typedef struct xt_fork_guard {
    xt_lock_rank rank;
    void (*lock)(void *user);
    void (*unlock)(void *user);
    void *user;
    struct xt_fork_guard *prev, *next;
} xt_fork_guard;

/* Call these with no guarded lock held. The guard stays the caller's. */
void xt_fork_guard_add(xt_fork_guard *guard);
void xt_fork_guard_remove(xt_fork_guard *guard);

/* A mutex that fork() waits for, so that a child finds it free and its data consistent. While you
 * hold one, take no other, and call no timer or observer. */
typedef struct xt_lock {
    xt_mutex mutex;
    xt_fork_guard guard;
} xt_lock;

void xt_lock_init(xt_lock *lock);
void xt_lock_destroy(xt_lock *lock);

static inline void xt_lock_take(xt_lock *lock)
{
    xt_mutex_lock(&lock->mutex);
}

static inline void xt_lock_drop(xt_lock *lock)
{
    xt_mutex_unlock(&lock->mutex);
}

#endif
