#include "observer/lock.h"

static void take(void *lock)
{
    xt_lock_take(lock);
}

static void drop(void *lock)
{
    xt_lock_drop(lock);
}

void xt_lock_init(xt_lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
    lock->guard =
        (xt_fork_guard){.rank = XT_RANK_OBSERVERS, .lock = take, .unlock = drop, .user = lock};
    xt_fork_guard_add(&lock->guard);
}

void xt_lock_destroy(xt_lock *lock)
{
    xt_fork_guard_remove(&lock->guard);
    pthread_mutex_destroy(&lock->mutex);
}
