/* A shard of a store that one writer fills, so that threads do not contend over entries. The
 * store empties its shards whenever it is locked, so readers see all that was added. */
#ifndef XT_SHARD_H
#define XT_SHARD_H

#include "store/store.h"

/* A checked key with a small number of its own, so that recording needs no lookup. It must outlive
 * the shards that were given it. */
typedef struct xt_numbered_key {
    size_t number;
    uint64_t work;
    xt_key key;
} xt_numbered_key;

typedef struct xt_keyed_sample {
    const xt_numbered_key *key;
    xt_sample sample;
} xt_keyed_sample;

typedef struct xt_shard xt_shard;

/* NULL without memory. Both take the store's lock; freeing hands over what is left. */
xt_shard *xt_shard_new(exectime_store *store);
void xt_shard_free(xt_shard *shard);

/* Returns how many of the samples there was memory for. */
size_t xt_shard_add(xt_shard *shard, const xt_keyed_sample *samples, size_t count);

/* For xt_store_lock, and for fork(). Both need the store's mutex. */
void xt_shards_drain(exectime_store *store);
void xt_shards_for_each_mutex(exectime_store *store, int (*act)(pthread_mutex_t *mutex));

#endif
