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
    xt_feeder feeder;
    xt_tallies keys;
    xt_tallies layers;
    size_t tally_bytes;
    size_t returned_bytes; /* of those, the tallies that had been freed before */
    size_t max_bytes;
    const xt_workload_key *workload; /* of the layers and runs that it holds */
    xt_stats latency;
    xt_stats skipped_runs;
    uint64_t timed_runs;
    exectime_store *store;
} xt_shard;

/* NULL without memory. All three take the store's lock, and the last two hand over what is left. */
xt_shard *xt_shard_new(exectime_store *store);
void xt_shard_shrink(xt_shard *shard);
void xt_shard_free(xt_shard *shard);

/* What a shard takes for so many keys and layers. */
size_t xt_shard_bytes_for(size_t key_count, size_t layer_count);

/* Locks the shard. Until it is closed, take no other lock. The workload may be NULL if no layer or
 * run is added.
 *
 * The calls below that give false had no memory and added nothing. After that, only close it. */
bool xt_shard_open(xt_shard *shard, const xt_workload_key *workload);
void xt_shard_close(xt_shard *shard);

/* A negative latency is not known. */
bool xt_shard_add_run(xt_shard *shard, int64_t latency_ns, bool is_timed);
/* Runs that were not timed, with the latency of one near them, or 0. */
bool xt_shard_add_skipped_runs(xt_shard *shard, uint64_t count, int64_t latency_ns);
/* A call that was cancelled or lost, so that it does not lower the layer's time per run. */
bool xt_shard_add_missed_call(xt_shard *shard, const xt_numbered_layer *layer);

/* For xt_shard_add: readies both tallies for the sample, and counts its time on the host. */
bool xt_shard_make_room(xt_shard *shard, const xt_numbered_key *key, const xt_numbered_layer *layer,
                        int64_t ns, int64_t host_ns);

static inline xt_tally *xt_tallies_find(const xt_tallies *all, size_t number)
{
    return number < all->capacity ? all->by_number[number] : NULL;
}

/* `number` is the key's. `layer` may be NULL, and only it gets the work and bytes. Every op comes
 * here, so it is inline.
 */
__attribute__((always_inline)) static inline bool
xt_shard_add(xt_shard *shard, const xt_numbered_key *key, size_t number,
             const xt_numbered_layer *layer, xt_sample sample, int64_t when_us, uint64_t work,
             uint64_t bytes)
{
    uint32_t bucket = xt_bucket_index(sample.ns);
    xt_tally *of_key = xt_tallies_find(&shard->keys, number);
    xt_tally *of_layer = layer ? xt_tallies_find(&shard->layers, layer->number) : NULL;
    if (__builtin_expect(sample.host_ns != sample.ns || !xt_tally_has_room(of_key, bucket) ||
                             (layer && !xt_tally_has_room(of_layer, bucket)),
                         false)) {
        if (!xt_shard_make_room(shard, key, layer, sample.ns, sample.host_ns))
            return false;
        of_key = shard->keys.by_number[number];
        of_layer = layer ? shard->layers.by_number[layer->number] : NULL;
    }
    of_key->recent[of_key->count % XT_RECENT_SAMPLES] = xt_date_sample(when_us, bucket);
    xt_tally_add(of_key, &sample, bucket);
    if (layer) {
        xt_tally_add(of_layer, &sample, bucket);
        of_layer->work = xt_add_count(of_layer->work, work);
        of_layer->bytes = xt_add_count(of_layer->bytes, bytes);
    }
    return true;
}

#endif
