/* A store in memory, from the inside. store/file/ ties it to a file. */
#ifndef XT_STORE_H
#define XT_STORE_H

#include "libprofiler/base/fork.h"
#include "store/table.h"

#include <exectime/store.h>

#include <stdatomic.h>

/* Working out the device is most of a query's cost, so the result is kept until the store changes.
 * Only names that led to a series are kept, which bounds their number. */
typedef struct xt_remembered {
    uint_fast64_t store_changes;
    xt_series *series;
    UT_hash_handle hh;
    char question[];
} xt_remembered;

/* Gathers samples outside the store's lock, as a shard does. Locking the store drains it. */
typedef struct xt_feeder {
    xt_mutex mutex;                                      /* taken after the store's */
    exectime_status *(*drain)(struct xt_feeder *feeder); /* with both held */
    struct xt_feeder *next;
} xt_feeder;

struct exectime_store {
    xt_mutex mutex;   /* take it with xt_store_lock; it guards all but `file` and atomics */
    xt_table table;   /* all that this process knows */
    xt_table unsaved; /* the part of it that the file lacks; empty if there is no file */
    xt_device_index *registered; /* the devices that this process runs */
    xt_remembered *remembered;   /* the series that queries by name led to */
    xt_feeder *shards;
    atomic_bool shards_have_news;
    atomic_uint_fast64_t changes; /* tells curves, which take no lock, to look again */
    struct xt_store_file *file;   /* NULL for a store in memory only */
    struct xt_source *sources;    /* what it has imported, as far as this process knows */
    atomic_uint fork_count; /* of the process that `unsaved` and the shards' samples belong to */
    xt_fork_guard fork_guard;
};

/* Whether this is a forked child that still holds samples which its parent will save. */
static inline bool xt_store_is_inherited(const exectime_store *store)
{
    return atomic_load_explicit(&store->fork_count, memory_order_relaxed) != xt_fork_count();
}

/* An empty store with no file, and its end. exectime_store_open and _free build on these. */
exectime_status *xt_store_new(exectime_store **store);
void xt_store_delete(exectime_store *store);

/* Takes the mutex, then brings both tables up to date with the samples that shards hold. */
void xt_store_lock(exectime_store *store);
void xt_store_unlock(exectime_store *store);

/* Call it, with the lock held, after changing `table` directly. */
void xt_store_changed(exectime_store *store);

/* These add to both tables, and need the lock. If one fails, `unsaved` is as it was. */
exectime_status *xt_store_add_stats(exectime_store *store, const xt_key *key, uint64_t work,
                                    const xt_stats *stats);
exectime_status *xt_store_add_runs(exectime_store *store, const xt_workload_key *given,
                                   const xt_stats *latency, uint64_t timed_runs);
exectime_status *xt_store_add_layer(exectime_store *store, const xt_workload_key *given,
                                    const xt_layer_key *layer, const xt_layer_stats *stats);
exectime_status *xt_store_add_metric(exectime_store *store, const xt_workload_key *given,
                                     const xt_metric_key *metric, const xt_stats *values);

/* The same for a whole table. Without memory, a part may have been added. */
exectime_status *xt_store_add_table(exectime_store *store, const xt_table *table);

/* Adds a copy of the table to `snapshot`, to read without the lock. */
exectime_status *xt_store_snapshot(exectime_store *store, xt_table *snapshot);

#endif
