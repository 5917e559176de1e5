#include "store/shard.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"

#include <utlist.h>

#define LATENCY_BUCKETS 1024
#define KEY_TALLY_BYTES (sizeof(xt_tally) + XT_RECENT_SAMPLES * sizeof(xt_dated_sample))

/* Shapes that never come back are not worth more. It doubles when those that were freed return. */
#define FIRST_MAX_BYTES (XT_MAX_SHARD_BYTES / 8)

xt_shard *xt_shard_new(exectime_store *store)
{
    xt_shard *shard = xt_calloc_lines(sizeof *shard);
    xt_bucket *buckets = shard ? malloc(LATENCY_BUCKETS * sizeof *buckets) : NULL;
    if (!buckets) {
        free(shard);
        return NULL;
    }
    shard->latency.times = (xt_histogram){buckets, 0, LATENCY_BUCKETS};
    xt_mutex_init(&shard->mutex);
    shard->store = store;
    shard->max_bytes = FIRST_MAX_BYTES;
    xt_store_lock(store);
    LL_PREPEND(store->shards, shard);
    xt_store_unlock(store);
    return shard;
}

size_t xt_shard_bytes_for(size_t key_count, size_t layer_count)
{
    uint64_t bytes =
        (uint64_t)key_count * KEY_TALLY_BYTES + (uint64_t)layer_count * sizeof(xt_tally);
    return bytes < XT_MAX_SHARD_BYTES ? (size_t)bytes : XT_MAX_SHARD_BYTES;
}

static void free_tallies(xt_tallies *all)
{
    size_t freed_below = all->freed_below;
    for (size_t i = 0; i < all->capacity; i++) {
        if (!all->by_number[i])
            continue;
        free(all->by_number[i]->host_cells);
        free(all->by_number[i]);
        freed_below = i < freed_below ? freed_below : i + 1;
    }
    free(all->by_number);
    *all = (xt_tallies){.freed_below = freed_below};
}

static void free_if_drained(xt_shard *shard)
{
    if (shard->keys.filled || shard->layers.filled)
        return;
    free_tallies(&shard->keys);
    free_tallies(&shard->layers);
    shard->tally_bytes = shard->returned_bytes = 0;
}

void xt_shard_shrink(xt_shard *shard)
{
    xt_store_lock(shard->store);
    xt_mutex_lock(&shard->mutex);
    free_if_drained(shard);
    xt_mutex_unlock(&shard->mutex);
    xt_store_unlock(shard->store);
}

void xt_shard_free(xt_shard *shard)
{
    if (!shard)
        return;
    xt_store_lock(shard->store);
    LL_DELETE(shard->store->shards, shard);
    xt_store_unlock(shard->store);
    free_tallies(&shard->keys);
    free_tallies(&shard->layers);
    xt_stats_release(&shard->latency);
    xt_mutex_destroy(&shard->mutex);
    free(shard);
}

static xt_stats stats_of(const xt_tally *from, xt_bucket room[XT_TIME_CELLS])
{
    xt_stats stats = from->totals;
    stats.total_ns = xt_add_ns(stats.total_ns, from->usual_ns);
    stats.self_ns = xt_add_ns(stats.self_ns, from->usual_ns);
    stats.host_ns = xt_add_ns(stats.host_ns, from->usual_ns);
    stats.times = xt_cells_sort(from->cells, XT_TIME_CELLS, from->cells_used,
                                xt_bucket_index(stats.min_ns), room);
    return stats;
}

static exectime_status *drain_key(xt_shard *shard, xt_tally *from)
{
    xt_bucket room[XT_TIME_CELLS], host_room[XT_HOST_CELLS];
    xt_dated_sample recent[XT_RECENT_SAMPLES];
    xt_stats stats = stats_of(from, room);
    stats.host_times =
        xt_cells_sort(from->host_cells, XT_HOST_CELLS, from->host_cells_used, 0, host_room);
    uint32_t length = stats.count < XT_RECENT_SAMPLES ? (uint32_t)stats.count : XT_RECENT_SAMPLES;
    /* Samples may share a date. Moving them apart keeps the order in which they ran. */
    int64_t when_us = INT64_MAX;
    for (uint32_t i = length; i-- > 0;) {
        xt_dated_sample sample = from->recent[(stats.count - length + i) % XT_RECENT_SAMPLES];
        when_us = xt_dated_when_us(sample) < when_us ? xt_dated_when_us(sample) : when_us - 1;
        recent[i] = xt_date_sample(when_us, xt_dated_bucket(sample));
    }
    stats.recent = (xt_recent){recent, length, 0};
    const xt_numbered_key *key = from->key;
    if (!from->entry_is_added)
        XT_TRY(xt_store_add_stats(shard->store, &key->key, key->work, &stats));
    if (!key->layer)
        return NULL;
    from->entry_is_added = true;
    xt_layer_stats of_layer = {stats, xt_multiply_count(stats.count, key->work),
                               xt_multiply_count(stats.count, xt_key_bytes(&key->key))};
    return xt_store_add_layer(shard->store, shard->workload, &key->layer->key, &of_layer);
}

static exectime_status *drain_layer(xt_shard *shard, xt_tally *from)
{
    xt_bucket room[XT_TIME_CELLS];
    xt_layer_stats stats = {stats_of(from, room), from->work, from->bytes};
    const xt_numbered_layer *layer = from->key;
    return xt_store_add_layer(shard->store, shard->workload, &layer->key, &stats);
}

static exectime_status *drain_tallies(xt_shard *shard, xt_tallies *all,
                                      exectime_status *(*drain_one)(xt_shard *, xt_tally *))
{
    for (xt_tally *first; (first = all->filled); all->filled = first->next_filled) {
        XT_TRY(drain_one(shard, first));
        memset(first->cells, 0, sizeof first->cells);
        if (first->host_cells_used)
            memset(first->host_cells, 0, XT_HOST_CELLS * sizeof(xt_cell));
        first->work = first->bytes = first->cells_used = first->host_cells_used = 0;
        first->totals = (xt_stats){0};
        first->usual_ns = 0;
        first->entry_is_added = false;
    }
    return NULL;
}

static exectime_status *drain(xt_shard *shard)
{
    shard->must_drain = true; /* if it fails, so that nothing joins a tally that is half added */
    XT_TRY(drain_tallies(shard, &shard->keys, drain_key));
    XT_TRY(drain_tallies(shard, &shard->layers, drain_layer));
    if (shard->latency.count || shard->timed_runs)
        XT_TRY(
            xt_store_add_runs(shard->store, shard->workload, &shard->latency, shard->timed_runs));
    xt_stats_reset(&shard->latency);
    shard->timed_runs = 0;
    shard->workload = NULL;
    shard->must_drain = false;
    if (shard->tally_bytes > shard->max_bytes)
        free_if_drained(shard);
    return NULL;
}

void xt_shards_drain(exectime_store *store)
{
    /* In this order, so that a curve always sees one of the two signs. */
    xt_store_changed(store);
    atomic_store(&store->shards_have_news, false);
    for (xt_shard *shard = store->shards; shard; shard = shard->next) {
        xt_mutex_lock(&shard->mutex);
        exectime_status *status = drain(shard);
        xt_mutex_unlock(&shard->mutex);
        /* Out of memory: the samples stay in the shard until the next try. */
        if (status)
            atomic_store(&store->shards_have_news, true);
        exectime_status_free(status);
    }
}

void xt_shards_for_each_mutex(exectime_store *store, void (*act)(xt_mutex *mutex))
{
    for (xt_shard *shard = store->shards; shard; shard = shard->next)
        act(&shard->mutex);
}

static void adopt_workload(xt_shard *shard)
{
    if (!shard->workload)
        shard->workload = shard->opened_for;
    shard->must_drain |= shard->opened_for && shard->opened_for != shard->workload;
}

void xt_shard_open(xt_shard *shard, const xt_workload_key *workload)
{
    /* Locking sets the parent's samples aside, before this process's own join them. */
    if (xt_store_is_inherited(shard->store)) {
        xt_store_lock(shard->store);
        xt_store_unlock(shard->store);
    }
    xt_mutex_lock(&shard->mutex);
    shard->opened_for = workload;
    adopt_workload(shard);
}

void xt_shard_close(xt_shard *shard)
{
    xt_mutex_unlock(&shard->mutex);
    /* Read first: a write from every thread would bounce the cache line between them. */
    if (!atomic_load(&shard->store->shards_have_news))
        atomic_store(&shard->store->shards_have_news, true);
}

/* The store's lock comes before the shard's, and other writers may use the shard meanwhile. */
__attribute__((noinline)) static bool drain_while_open(xt_shard *shard)
{
    const xt_workload_key *workload = shard->opened_for;
    xt_mutex_unlock(&shard->mutex);
    xt_store_lock(shard->store);
    xt_mutex_lock(&shard->mutex);
    exectime_status_free(drain(shard));
    xt_store_unlock(shard->store);
    shard->opened_for = workload;
    adopt_workload(shard);
    return !shard->must_drain;
}

__attribute__((noinline)) static xt_tally *add_tally(xt_shard *shard, xt_tallies *all,
                                                     size_t number, const void *key)
{
    size_t bytes = all == &shard->keys ? KEY_TALLY_BYTES : sizeof(xt_tally);
    exectime_status *failure = XT_RESERVE(all->by_number, all->capacity, number + 1);
    xt_tally *added = failure ? NULL : xt_calloc_lines(bytes);
    exectime_status_free(failure);
    if (!added)
        return NULL;
    added->key = key;
    shard->tally_bytes += bytes;
    shard->returned_bytes += number < all->freed_below ? bytes : 0;
    /* A key with a layer is a prepared site's, which will return. */
    if (all == &shard->keys && ((const xt_numbered_key *)key)->layer &&
        shard->max_bytes + bytes <= XT_MAX_SHARD_BYTES)
        shard->max_bytes += bytes;
    if (shard->returned_bytes > shard->max_bytes / 2 && shard->max_bytes < XT_MAX_SHARD_BYTES)
        shard->max_bytes =
            shard->max_bytes < XT_MAX_SHARD_BYTES / 2 ? 2 * shard->max_bytes : XT_MAX_SHARD_BYTES;
    shard->must_drain |= shard->tally_bytes > shard->max_bytes;
    return all->by_number[number] = added;
}

static inline xt_tally *find_tally(xt_shard *shard, xt_tallies *all, size_t number, const void *key)
{
    xt_tally *found = xt_tallies_find(all, number);
    return found ? found : add_tally(shard, all, number, key);
}

static inline void count_sample(xt_shard *shard, xt_tallies *all, xt_tally *into,
                                const xt_stats *one, uint32_t index)
{
    if (!into->totals.count) {
        *(all->filled ? &all->last_filled->next_filled : &all->filled) = into;
        all->last_filled = into;
        into->next_filled = NULL;
    }
    xt_stats_add_totals(&into->totals, one);
    if (xt_cells_count(into->cells, XT_TIME_CELLS, &into->cells_used, index) ||
        into->totals.count == XT_MAX_CELL_COUNT || into->totals.max_ns > XT_MAX_USUAL_NS ||
        one->host_ns > XT_MAX_USUAL_NS)
        shard->must_drain = true;
}

static bool count_host_time(xt_shard *shard, xt_tally *into, int64_t host_ns)
{
    if (!into->host_cells) {
        into->host_cells = calloc(XT_HOST_CELLS, sizeof(xt_cell));
        if (!into->host_cells)
            return false;
        shard->tally_bytes += XT_HOST_CELLS * sizeof(xt_cell);
    }
    shard->must_drain |= xt_cells_count(into->host_cells, XT_HOST_CELLS, &into->host_cells_used,
                                        xt_bucket_index(host_ns));
    return true;
}

bool xt_shard_add(xt_shard *shard, const xt_numbered_key *key, const xt_numbered_layer *layer,
                  const xt_sample *sample, int64_t when_us, uint64_t work, uint64_t bytes)
{
    if (shard->must_drain && !drain_while_open(shard))
        return false;
    xt_tally *of_key = find_tally(shard, &shard->keys, key->number, key);
    xt_tally *of_layer = layer ? find_tally(shard, &shard->layers, layer->number, layer) : NULL;
    if (!of_key || (layer && !of_layer) ||
        (sample->host_ns != sample->ns && !count_host_time(shard, of_key, sample->host_ns)))
        return false;
    xt_sample_room room;
    xt_stats one = xt_stats_of_sample(sample, when_us, &room);
    of_key->recent[of_key->totals.count % XT_RECENT_SAMPLES] = room.dated;
    count_sample(shard, &shard->keys, of_key, &one, room.bucket.index);
    if (of_layer) {
        count_sample(shard, &shard->layers, of_layer, &one, room.bucket.index);
        of_layer->work = xt_add_count(of_layer->work, work);
        of_layer->bytes = xt_add_count(of_layer->bytes, bytes);
    }
    return true;
}

bool xt_shard_add_run(xt_shard *shard, int64_t latency_ns, bool is_timed)
{
    if (shard->must_drain && !drain_while_open(shard))
        return false;
    if (latency_ns >= 0) {
        size_t at;
        xt_sample_room room;
        xt_stats one =
            xt_stats_of_sample(&(xt_sample){latency_ns, latency_ns, latency_ns}, 0, &room);
        exectime_status *failure = xt_histogram_find(&shard->latency.times, room.bucket.index, &at);
        exectime_status_free(failure);
        if (failure)
            return false;
        shard->latency.times.buckets[at].count++;
        xt_stats_add_totals(&shard->latency, &one);
    }
    shard->timed_runs += is_timed;
    return true;
}
