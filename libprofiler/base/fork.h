/* Noticing a fork, and keeping a child from inheriting a lock that another thread holds. */
#ifndef XT_FORK_H
#define XT_FORK_H

#include <stdatomic.h>

extern __attribute__((visibility("hidden"))) atomic_uint xt_forks;

/* Differs in a forked child from all that its ancestors saw. It costs one load. */
static inline unsigned xt_fork_count(void)
{
    return atomic_load_explicit(&xt_forks, memory_order_relaxed);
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

#endif
