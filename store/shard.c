#include "store/shard.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"
#include "store/conditions.h"

#include <utlist.h>

#define LATENCY_BUCKETS 1024
#define KEY_TALLY_BYTES (sizeof(xt_tally) + XT_RECENT_SAMPLES * sizeof(xt_dated_sample))

/* A shard frees its tallies past this, since shapes may never come back. It grows if they do. */
#define FIRST_MAX_BYTES (XT_MAX_SHARD_BYTES / 8)

/* A longer sample gets a tally to itself, so that totals cannot overflow. */
#define MAX_SUMMED_NS (INT64_C(1) << 42)

static exectime_status *drain(xt_feeder *feeder);

xt_shard *xt_shard_new(exectime_store *store)
{
    xt_shard *shard = xt_calloc_lines(sizeof *shard);
    xt_bucket *buckets = shard ? malloc(LATENCY_BUCKETS * sizeof *buckets) : NULL;
    if (!buckets) {
        free(shard);
        return NULL;
    }
    shard->latency.times = (xt_histogram){buckets, 0, LATENCY_BUCKETS};
    xt_mutex_init(&shard->feeder.mutex);
    shard->feeder.drain = drain;
    shard->store = store;
    shard->max_bytes = FIRST_MAX_BYTES;
    xt_store_lock(store);
    LL_PREPEND(store->shards, &shard->feeder);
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
    xt_mutex_lock(&shard->feeder.mutex);
    free_if_drained(shard);
    xt_mutex_unlock(&shard->feeder.mutex);
    xt_store_unlock(shard->store);
}

void xt_shard_free(xt_shard *shard)
{
    if (!shard)
        return;
    xt_store_lock(shard->store);
    LL_DELETE(shard->store->shards, &shard->feeder);
    xt_store_unlock(shard->store);
    free_tallies(&shard->keys);
    free_tallies(&shard->layers);
    xt_stats_release(&shard->latency);
    xt_stats_release(&shard->skipped_runs);
    xt_mutex_destroy(&shard->feeder.mutex);
    free(shard);
}

/* Fills `room`. From the cell of the least bucket on, they are nearly in order already. */
static xt_histogram sort_cells(const xt_cell *cells, uint32_t size, uint32_t used, uint32_t least,
                               xt_bucket *room)
{
    for (uint32_t length = 0, at = least; length < used; at++) {
        xt_cell cell = cells[at % size];
        if (!cell)
            continue;
        xt_bucket bucket = {(cell & XT_CELL_INDEX_MASK) - 1, cell >> XT_CELL_INDEX_BITS};
        uint32_t place = length++;
        for (; place && room[place - 1].index > bucket.index; place--)
            room[place] = room[place - 1];
        room[place] = bucket;
    }
    return (xt_histogram){room, used, 0};
}

static xt_stats stats_of(const xt_tally *from, xt_bucket room[XT_TIME_CELLS])
{
    return (xt_stats){.count = from->count,
                      .total_ns = from->total_ns,
                      .self_ns = from->total_ns - from->nested_ns,
                      .host_ns = from->total_ns + from->host_excess_ns,
                      .min_ns = from->min_ns,
                      .max_ns = from->max_ns,
                      .times = sort_cells(from->cells, XT_TIME_CELLS, from->cells_used,
                                          xt_bucket_index(from->min_ns), room)};
}

static exectime_status *drain_key(xt_shard *shard, xt_tally *from)
{
    xt_bucket room[XT_TIME_CELLS], host_room[XT_HOST_CELLS];
    xt_dated_sample recent[XT_RECENT_SAMPLES];
    xt_stats stats = stats_of(from, room);
    stats.host_times =
        sort_cells(from->host_cells, XT_HOST_CELLS, from->host_cells_used, 0, host_room);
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
    const xt_layer_key *layer = &((const xt_numbered_layer *)from->key)->key;
    if (from->missed_calls) {
        xt_sample_room one;
        xt_stats calls = xt_stats_of_samples(&(xt_sample){1, 1, 1}, from->missed_calls, 0, &one);
        xt_metric_key missed = xt_missed_calls_of(layer);
        XT_TRY(xt_store_add_metric(shard->store, shard->workload, &missed, &calls));
        from->missed_calls = 0;
    }
    xt_layer_stats stats = {stats_of(from, room), from->work, from->bytes};
    return from->count ? xt_store_add_layer(shard->store, shard->workload, layer, &stats) : NULL;
}

static exectime_status *drain_tallies(xt_shard *shard, xt_tallies *all,
                                      exectime_status *(*drain_one)(xt_shard *, xt_tally *))
{
    for (xt_tally *first; (first = all->filled);) {
        first->max_count = 1; /* if this fails half way, nothing more may join it */
        XT_TRY(drain_one(shard, first));
        all->filled = first->next_filled;
        if (first->host_cells_used)
            memset(first->host_cells, 0, XT_HOST_CELLS * sizeof(xt_cell));
        *first = (xt_tally){.key = first->key, .host_cells = first->host_cells};
    }
    return NULL;
}

static exectime_status *drain(xt_feeder *feeder)
{
    xt_shard *shard = (xt_shard *)feeder;
    XT_TRY(drain_tallies(shard, &shard->keys, drain_key));
    XT_TRY(drain_tallies(shard, &shard->layers, drain_layer));
    if (shard->skipped_runs.count) {
        XT_TRY(xt_store_add_metric(shard->store, shard->workload, XT_METRIC(XT_SKIPPED_RUNS),
                                   &shard->skipped_runs));
        xt_stats_reset(&shard->skipped_runs);
    }
    if (shard->latency.count || shard->timed_runs)
        XT_TRY(
            xt_store_add_runs(shard->store, shard->workload, &shard->latency, shard->timed_runs));
    xt_stats_reset(&shard->latency);
    shard->timed_runs = 0;
    shard->workload = NULL;
    if (shard->tally_bytes > shard->max_bytes)
        free_if_drained(shard);
    return NULL;
}

/* The store's lock comes before the shard's, so other writers may use the shard meanwhile. */
static bool drain_while_open(xt_shard *shard, const xt_workload_key *workload)
{
    xt_mutex_unlock(&shard->feeder.mutex);
    xt_store_lock(shard->store);
    xt_mutex_lock(&shard->feeder.mutex);
    exectime_status *failure = drain(&shard->feeder);
    xt_store_unlock(shard->store);
    if (!failure)
        shard->workload = workload;
    exectime_status_free(failure);
    return !failure;
}

bool xt_shard_open(xt_shard *shard, const xt_workload_key *workload)
{
    /* Locking sets the parent's samples aside, before this process's own join them. */
    if (xt_store_is_inherited(shard->store)) {
        xt_store_lock(shard->store);
        xt_store_unlock(shard->store);
    }
    xt_mutex_lock(&shard->feeder.mutex);
    if (!shard->workload)
        shard->workload = workload;
    return !workload || workload == shard->workload || drain_while_open(shard, workload);
}

void xt_shard_close(xt_shard *shard)
{
    xt_mutex_unlock(&shard->feeder.mutex);
    /* Read first: a write from every thread would bounce the cache line between them. */
    if (!atomic_load(&shard->store->shards_have_news))
        atomic_store(&shard->store->shards_have_news, true);
}

static xt_tally *find_tally(xt_shard *shard, xt_tallies *all, size_t number, const void *key)
{
    xt_tally *found = xt_tallies_find(all, number);
    if (found)
        return found;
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
    return all->by_number[number] = added;
}

static void mark_filled(xt_tallies *all, xt_tally *tally)
{
    if (tally->max_count)
        return;
    *(all->filled ? &all->last_filled->next_filled : &all->filled) = tally;
    all->last_filled = tally;
    tally->max_count = XT_MAX_CELL_COUNT;
    tally->min_ns = INT64_MAX;
}

/* Finds or adds the bucket's cell, and swaps it into the place where a search begins. */
static inline xt_cell *fetch_cell(xt_cell *cells, uint32_t size, uint32_t *used, uint32_t bucket)
{
    uint32_t first = bucket % size, at = first;
    while (cells[at] && (cells[at] & XT_CELL_INDEX_MASK) != bucket + 1)
        at = (at + 1) % size;
    *used += !cells[at];
    xt_cell found = cells[at] | (bucket + 1);
    cells[at] = cells[first];
    cells[first] = found;
    return &cells[first];
}

static inline bool is_full(const xt_tally *tally, bool for_long_sample)
{
    return tally && tally->count &&
           (for_long_sample || tally->count >= tally->max_count ||
            tally->cells_used >= XT_TIME_CELLS / 16 * 15 ||
            tally->host_cells_used >= XT_HOST_CELLS / 16 * 15);
}

static inline void ready_tally(xt_tallies *all, xt_tally *tally, int64_t ns, bool is_long)
{
    mark_filled(all, tally);
    fetch_cell(tally->cells, XT_TIME_CELLS, &tally->cells_used, xt_bucket_index(ns));
    if (is_long)
        tally->max_count = 1;
}

bool xt_shard_make_room(xt_shard *shard, const xt_numbered_key *key, const xt_numbered_layer *layer,
                        int64_t ns, int64_t host_ns)
{
    bool is_long = ns > MAX_SUMMED_NS || host_ns > MAX_SUMMED_NS;
    if ((shard->tally_bytes > shard->max_bytes ||
         is_full(xt_tallies_find(&shard->keys, key->number), is_long) ||
         (layer && is_full(xt_tallies_find(&shard->layers, layer->number), is_long))) &&
        !drain_while_open(shard, shard->workload))
        return false;
    xt_tally *of_key = find_tally(shard, &shard->keys, key->number, key);
    xt_tally *of_layer = layer ? find_tally(shard, &shard->layers, layer->number, layer) : NULL;
    if (!of_key || (layer && !of_layer))
        return false;
    if (host_ns != ns && !of_key->host_cells) {
        if (!(of_key->host_cells = calloc(XT_HOST_CELLS, sizeof(xt_cell))))
            return false;
        shard->tally_bytes += XT_HOST_CELLS * sizeof(xt_cell);
    }
    if (host_ns != ns)
        *fetch_cell(of_key->host_cells, XT_HOST_CELLS, &of_key->host_cells_used,
                    xt_bucket_index(host_ns)) += XT_CELL_ONE;
    ready_tally(&shard->keys, of_key, ns, is_long);
    if (of_layer)
        ready_tally(&shard->layers, of_layer, ns, is_long);
    return true;
}

bool xt_shard_add_missed_call(xt_shard *shard, const xt_numbered_layer *layer)
{
    xt_tally *tally = find_tally(shard, &shard->layers, layer->number, layer);
    if (tally) {
        mark_filled(&shard->layers, tally);
        tally->missed_calls++;
    }
    return tally;
}

bool xt_shard_add_skipped_runs(xt_shard *shard, uint64_t count, int64_t latency_ns)
{
    xt_sample_room room;
    xt_stats runs =
        xt_stats_of_samples(&(xt_sample){latency_ns, latency_ns, latency_ns}, count, 0, &room);
    exectime_status *failure = xt_stats_merge(&shard->skipped_runs, &runs);
    exectime_status_free(failure);
    return !failure;
}

bool xt_shard_add_run(xt_shard *shard, int64_t latency_ns, bool is_timed)
{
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
