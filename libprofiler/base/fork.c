#include "libprofiler/base/fork.h"

#include <utlist.h>

atomic_uint xt_forks;

static xt_mutex guards_mutex = XT_MUTEX_INIT;
static xt_fork_guard *guards[XT_RANK_COUNT];

static void lock_all(void)
{
    xt_mutex_lock(&guards_mutex);
    for (int rank = 0; rank < XT_RANK_COUNT; rank++)
        for (xt_fork_guard *guard = guards[rank]; guard; guard = guard->next)
            guard->lock(guard->user);
}

static void unlock_all(void)
{
    for (int rank = 0; rank < XT_RANK_COUNT; rank++)
        for (xt_fork_guard *guard = guards[rank]; guard; guard = guard->next)
            guard->unlock(guard->user);
    xt_mutex_unlock(&guards_mutex);
}

static void begin_child(void)
{
    atomic_fetch_add(&xt_forks, 1);
    unlock_all();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock_all, unlock_all, begin_child);
}

void xt_fork_guard_add(xt_fork_guard *guard)
{
    xt_mutex_lock(&guards_mutex);
    DL_APPEND(guards[guard->rank], guard);
    xt_mutex_unlock(&guards_mutex);
}

void xt_fork_guard_remove(xt_fork_guard *guard)
{
    xt_mutex_lock(&guards_mutex);
    DL_DELETE(guards[guard->rank], guard);
    xt_mutex_unlock(&guards_mutex);
}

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
    xt_mutex_init(&lock->mutex);
    lock->guard =
        (xt_fork_guard){.rank = XT_RANK_OBSERVERS, .lock = take, .unlock = drop, .user = lock};
    xt_fork_guard_add(&lock->guard);
}

void xt_lock_destroy(xt_lock *lock)
{
    xt_fork_guard_remove(&lock->guard);
    xt_mutex_destroy(&lock->mutex);
}
