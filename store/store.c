#include "store/store.h"

#include "libprofiler/base/error.h"
#include "store/rows.h"
#include "store/shard.h"

static void lock_for_fork(void *user)
{
    exectime_store *store = user;
    pthread_mutex_lock(&store->mutex);
    xt_shards_for_each_mutex(store, pthread_mutex_lock);
}

static void unlock_after_fork(void *user)
{
    exectime_store *store = user;
    xt_shards_for_each_mutex(store, pthread_mutex_unlock);
    pthread_mutex_unlock(&store->mutex);
}

exectime_status *xt_store_new(exectime_store **store)
{
    *store = calloc(1, sizeof **store);
    if (!*store)
        return xt_no_memory();
    pthread_mutex_init(&(*store)->mutex, NULL);
    atomic_init(&(*store)->fork_count, xt_fork_count());
    (*store)->fork_guard = (xt_fork_guard){
        .rank = XT_RANK_STORES, .lock = lock_for_fork, .unlock = unlock_after_fork, .user = *store};
    xt_fork_guard_add(&(*store)->fork_guard);
    return NULL;
}

void xt_store_delete(exectime_store *store)
{
    xt_fork_guard_remove(&store->fork_guard);
    xt_table_release(&store->table);
    xt_table_release(&store->unsaved);
    xt_device_index_free(&store->registered);
    XT_HASH_FREE(store->remembered, free);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

void xt_store_lock(exectime_store *store)
{
    pthread_mutex_lock(&store->mutex);
    if (atomic_load(&store->shards_have_news) || xt_store_is_inherited(store))
        xt_shards_drain(store);
    if (xt_store_is_inherited(store)) {
        xt_table_release(&store->unsaved);
        atomic_store(&store->fork_count, xt_fork_count());
    }
}

void xt_store_unlock(exectime_store *store)
{
    pthread_mutex_unlock(&store->mutex);
}

void xt_store_changed(exectime_store *store)
{
    atomic_fetch_add(&store->changes, 1);
}

exectime_status *xt_store_add_stats(exectime_store *store, const xt_key *key, uint64_t work,
                                    const xt_stats *stats)
{
    xt_store_changed(store);
    XT_TRY(xt_table_add_stats(&store->table, key, work, stats));
    return store->file ? xt_table_add_stats(&store->unsaved, key, work, stats) : NULL;
}

exectime_status *xt_store_add_runs(exectime_store *store, const xt_workload_key *key,
                                   const xt_stats *latency, uint64_t timed_runs)
{
    XT_TRY(xt_workloads_add_runs(&store->table.workloads, key, latency, timed_runs));
    return store->file ? xt_workloads_add_runs(&store->unsaved.workloads, key, latency, timed_runs)
                       : NULL;
}

exectime_status *xt_store_add_layer(exectime_store *store, const xt_workload_key *key,
                                    const xt_layer_key *layer, const xt_layer_stats *stats)
{
    XT_TRY(xt_workloads_add_layer(&store->table.workloads, key, layer, stats));
    return store->file ? xt_workloads_add_layer(&store->unsaved.workloads, key, layer, stats)
                       : NULL;
}

exectime_status *xt_store_snapshot(exectime_store *store, xt_table *snapshot)
{
    xt_store_lock(store);
    exectime_status *status = xt_table_merge(snapshot, &store->table);
    xt_store_unlock(store);
    return status;
}

exectime_status *exectime_store_visit(exectime_store *store, exectime_entry_fn visit, void *user)
{
    if (!store || !visit)
        return xt_null_argument(__func__);
    xt_table snapshot = {0};
    xt_row *rows = NULL;
    size_t count = 0;
    exectime_status *status = xt_store_snapshot(store, &snapshot);
    if (!status)
        status = xt_table_rows(&snapshot, &rows, &count);
    for (size_t i = 0; !status && i < count; i++) {
        exectime_entry entry = xt_row_describe(rows[i]);
        status = visit(user, &entry);
    }
    free(rows);
    xt_table_release(&snapshot);
    return status;
}
