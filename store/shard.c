#include "store/shard.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"

#include <utlist.h>

/* Room for four powers of two, so that outliers seldom make a warm histogram grow. */
#define FIRST_BUCKET_CAPACITY 256
#define GUESSES 128

typedef struct slot {
    xt_stats stats;
    uint8_t guesses[GUESSES]; /* where a bucket was last found, by the low bits of its index */
    const xt_numbered_key *key;
    struct slot *next_filled;
} slot;

struct xt_shard {
    pthread_mutex_t mutex; /* contended only while the store drains this shard */
    exectime_store *store;
    slot **slots; /* by key number */
    size_t slot_capacity;
    slot *filled;
    xt_shard *next; /* guarded by the store's lock */
};

xt_shard *xt_shard_new(exectime_store *store)
{
    xt_shard *shard = xt_calloc_lines(sizeof *shard);
    if (!shard)
        return NULL;
    pthread_mutex_init(&shard->mutex, NULL);
    shard->store = store;
    xt_store_lock(store);
    LL_PREPEND(store->shards, shard);
    xt_store_unlock(store);
    return shard;
}

void xt_shard_free(xt_shard *shard)
{
    if (!shard)
        return;
    xt_store_lock(shard->store);
    LL_DELETE(shard->store->shards, shard);
    xt_store_unlock(shard->store);
    for (size_t i = 0; i < shard->slot_capacity; i++) {
        if (shard->slots[i])
            xt_stats_release(&shard->slots[i]->stats);
        free(shard->slots[i]);
    }
    free(shard->slots);
    pthread_mutex_destroy(&shard->mutex);
    free(shard);
}

static exectime_status *add_slot(xt_shard *shard, const xt_numbered_key *key)
{
    XT_TRY(XT_RESERVE(shard->slots, shard->slot_capacity, key->number + 1));
    slot *added = xt_calloc_lines(sizeof *added);
    xt_bucket *buckets = malloc(FIRST_BUCKET_CAPACITY * sizeof *buckets);
    if (!added || !buckets) {
        free(added);
        free(buckets);
        return xt_no_memory();
    }
    added->key = key;
    added->stats = (xt_stats){.times = {buckets, 0, FIRST_BUCKET_CAPACITY}};
    shard->slots[key->number] = added;
    return NULL;
}

static exectime_status *add_sample(xt_shard *shard, const xt_keyed_sample *keyed)
{
    size_t number = keyed->key->number;
    if (number >= shard->slot_capacity || !shard->slots[number])
        XT_TRY(add_slot(shard, keyed->key));
    slot *target = shard->slots[number];
    uint32_t index = xt_bucket_index(keyed->sample.ns);
    size_t at = target->guesses[index % GUESSES];
    if (at >= target->stats.times.length || target->stats.times.buckets[at].index != index) {
        XT_TRY(xt_histogram_find(&target->stats.times, index, &at));
        target->guesses[index % GUESSES] = (uint8_t)at;
    }
    xt_sample_room room;
    xt_stats one = xt_stats_of_sample(&keyed->sample, 0, &room);
    target->stats.times.buckets[at].count++;
    xt_stats_add_totals(&target->stats, &one);
    if (target->stats.count == 1)
        LL_PREPEND2(shard->filled, target, next_filled);
    return NULL;
}

size_t xt_shard_add(xt_shard *shard, const xt_keyed_sample *samples, size_t count)
{
    /* Locking sets the parent's samples aside, before this process's own join them. */
    if (xt_store_is_inherited(shard->store)) {
        xt_store_lock(shard->store);
        xt_store_unlock(shard->store);
    }
    size_t added = count;
    pthread_mutex_lock(&shard->mutex);
    for (size_t i = 0; i < count; i++) {
        exectime_status *status = add_sample(shard, &samples[i]);
        if (status) {
            exectime_status_free(status);
            added--;
        }
    }
    pthread_mutex_unlock(&shard->mutex);
    /* Read first: a write from every thread would bounce the cache line between them. */
    if (added && !atomic_load(&shard->store->shards_have_news))
        atomic_store(&shard->store->shards_have_news, true);
    return added;
}

static exectime_status *drain(xt_shard *shard)
{
    for (slot *first; (first = shard->filled); shard->filled = first->next_filled) {
        XT_TRY(xt_store_add_stats(shard->store, &first->key->key, first->key->work, &first->stats));
        xt_stats_reset(&first->stats);
    }
    return NULL;
}

void xt_shards_drain(exectime_store *store)
{
    /* In this order, so that a curve always sees one of the two signs. */
    xt_store_changed(store);
    atomic_store(&store->shards_have_news, false);
    for (xt_shard *shard = store->shards; shard; shard = shard->next) {
        pthread_mutex_lock(&shard->mutex);
        exectime_status *status = drain(shard);
        pthread_mutex_unlock(&shard->mutex);
        /* Out of memory: the samples stay in the shard until the next try. */
        if (status)
            atomic_store(&store->shards_have_news, true);
        exectime_status_free(status);
    }
}

void xt_shards_for_each_mutex(exectime_store *store, int (*act)(pthread_mutex_t *mutex))
{
    for (xt_shard *shard = store->shards; shard; shard = shard->next)
        act(&shard->mutex);
}
