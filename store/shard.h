/* A shard gathers samples for a store, so that writers do not contend over its entries. The store
 * empties its shards whenever it is locked, so readers see all that was added. */
#ifndef XT_SHARD_H
#define XT_SHARD_H

#include "store/shard_tally.h"
#include "store/store.h"

/* A shard empties itself and starts again before it takes more than this. */
#define XT_MAX_SHARD_BYTES ((size_t)16 << 20)

/* Checked keys with a small number of their own, so that adding needs no lookup. They, and the keys
 * of workloads, must outlive the shards that were given them. */
typedef struct xt_numbered_layer {
    size_t number;
    xt_layer_key key;
} xt_numbered_layer;

typedef struct xt_numbered_key {
    size_t number;
    /* If not NULL, its samples all belong to this layer too, at no further cost for each. */
    const xt_numbered_layer *layer;
    uint64_t work;
    xt_key key;
} xt_numbered_key;

typedef struct xt_tallies {
    xt_tally **by_number;
    size_t capacity;
    size_t freed_below; /* a tally with a lower number may have been here before */
    xt_tally *filled;   /* in the order that they came */
    xt_tally *last_filled;
} xt_tallies;

/* Only for the functions here. */
typedef struct xt_shard {
    xt_mutex mutex;
    bool must_drain; /* before the next sample */
    xt_tallies keys;
    xt_tallies layers;
    size_t tally_bytes;
    size_t returned_bytes; /* of those, the tallies that had been freed before */
    size_t max_bytes;
    const xt_workload_key *workload; /* of the layers and runs that it holds */
    const xt_workload_key *opened_for;
    xt_stats latency;
    uint64_t timed_runs;
    exectime_store *store;
    struct xt_shard *next; /* guarded by the store's lock */
} xt_shard;

/* NULL without memory. All three take the store's lock, and the last two hand over what is left. */
xt_shard *xt_shard_new(exectime_store *store);
void xt_shard_shrink(xt_shard *shard);
void xt_shard_free(xt_shard *shard);

/* What a shard takes for so many keys and layers. */
size_t xt_shard_bytes_for(size_t key_count, size_t layer_count);

/* Locks the shard. Until it is closed, take no other lock. The
 * workload may be NULL if no layer or run is added. */
void xt_shard_open(xt_shard *shard, const xt_workload_key *workload);
void xt_shard_close(xt_shard *shard);

/* Both add nothing, and return false, without memory. `layer` may be NULL. */
bool xt_shard_add(xt_shard *shard, const xt_numbered_key *key, const xt_numbered_layer *layer,
                  const xt_sample *sample, int64_t when_us, uint64_t work, uint64_t bytes);
/* A negative latency is not known. */
bool xt_shard_add_run(xt_shard *shard, int64_t latency_ns, bool is_timed);

/* For the quick way to add a usual sample. A tally holds until the next call that adds. */
static inline bool xt_shard_takes_usual(const xt_shard *shard)
{
    return shard && !shard->must_drain;
}

static inline xt_tally *xt_tallies_find(const xt_tallies *all, uint64_t number)
{
    return number < all->capacity ? all->by_number[number] : NULL;
}

/* For xt_store_lock, and for fork(). Both need the store's mutex. */
void xt_shards_drain(exectime_store *store);
void xt_shards_for_each_mutex(exectime_store *store, void (*act)(xt_mutex *mutex));

#endif
