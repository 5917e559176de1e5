/* The spans whose device has not finished yet. */
#ifndef XT_PENDING_H
#define XT_PENDING_H

#include "observer/spans/pools.h"

/* Both functions are called with the mutex held. */
typedef struct xt_pending_setup {
    uint64_t limit;
    xt_pools *pools;
    xt_runs *runs;
    xt_losses *losses;
    void (*arrived)(xt_span *span); /* before its first poll; may be NULL */
    void (*settled)(xt_span *span); /* it is about to be used again */
} xt_pending_setup;

typedef struct xt_pending {
    xt_pending_setup setup;
    /* Taken before any xt_lock. Drivers are called under it, so fork() does not wait for it: a
     * child starts the list anew. */
    xt_mutex mutex;
    xt_span *oldest;
    xt_span **end;
    atomic_size_t count; /* also read without the mutex */
    xt_span *settled;    /* to be given back before the mutex is unlocked */
    uint64_t arrivals;
    uint64_t arrivals_at_sweep;
} xt_pending;

void xt_pending_init(xt_pending *pending, const xt_pending_setup *setup);
void xt_pending_release(xt_pending *pending);

/* All three settle what has finished. Waiting returns how many spans are still unfinished, of those
 * that were pending when it began. */
void xt_pending_add(xt_pending *pending, xt_span *newest_first);
void xt_pending_collect(xt_pending *pending);
size_t xt_pending_wait(xt_pending *pending, int64_t timeout_ns);

#endif
