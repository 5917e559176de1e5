#include "libprofiler/base/fork.h"

#include <pthread.h>
#include <utlist.h>

atomic_uint xt_forks;

static pthread_mutex_t guards_mutex = PTHREAD_MUTEX_INITIALIZER;
static xt_fork_guard *guards[XT_RANK_COUNT];

static void lock_all(void)
{
    pthread_mutex_lock(&guards_mutex);
    for (int rank = 0; rank < XT_RANK_COUNT; rank++)
        for (xt_fork_guard *guard = guards[rank]; guard; guard = guard->next)
            guard->lock(guard->user);
}

static void unlock_all(void)
{
    for (int rank = 0; rank < XT_RANK_COUNT; rank++)
        for (xt_fork_guard *guard = guards[rank]; guard; guard = guard->next)
            guard->unlock(guard->user);
    pthread_mutex_unlock(&guards_mutex);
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
    pthread_mutex_lock(&guards_mutex);
    DL_APPEND(guards[guard->rank], guard);
    pthread_mutex_unlock(&guards_mutex);
}

void xt_fork_guard_remove(xt_fork_guard *guard)
{
    pthread_mutex_lock(&guards_mutex);
    DL_DELETE(guards[guard->rank], guard);
    pthread_mutex_unlock(&guards_mutex);
}
