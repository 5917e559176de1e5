#include "store/store.h"

#include "libprofiler/base/error.h"

#include <exectime/samples.h>

static void lock_for_fork(void *user)
{
    exectime_store *store = user;
    xt_mutex_lock(&store->mutex);
    for (xt_feeder *shard = store->shards; shard; shard = shard->next)
        xt_mutex_lock(&shard->mutex);
}

static void unlock_after_fork(void *user)
{
    exectime_store *store = user;
    for (xt_feeder *shard = store->shards; shard; shard = shard->next)
        xt_mutex_unlock(&shard->mutex);
    xt_mutex_unlock(&store->mutex);
}

exectime_status *xt_store_new(exectime_store **store)
{
    *store = calloc(1, sizeof **store);
    if (!*store)
        return xt_no_memory();
    xt_mutex_init(&(*store)->mutex);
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
    xt_mutex_destroy(&store->mutex);
    free(store);
}

static void drain_shards(exectime_store *store)
{
    /* In this order, so that a curve always sees the change or the news. */
    xt_store_changed(store);
    atomic_store(&store->shards_have_news, false);
    for (xt_feeder *shard = store->shards; shard; shard = shard->next) {
        xt_mutex_lock(&shard->mutex);
        exectime_status *status = shard->drain(shard);
        xt_mutex_unlock(&shard->mutex);
        /* Out of memory: the samples stay in the shard until the next try. */
        if (status)
            atomic_store(&store->shards_have_news, true);
        exectime_status_free(status);
    }
}

void xt_store_lock(exectime_store *store)
{
    xt_mutex_lock(&store->mutex);
    if (atomic_load(&store->shards_have_news) || xt_store_is_inherited(store))
        drain_shards(store);
    if (xt_store_is_inherited(store)) {
        xt_table_release(&store->unsaved);
        atomic_store(&store->fork_count, xt_fork_count());
    }
}

void xt_store_unlock(exectime_store *store)
{
    xt_mutex_unlock(&store->mutex);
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

/* In these, the whole table decides a workload's name, so that both tables give it the same. */
exectime_status *xt_store_add_runs(exectime_store *store, const xt_workload_key *given,
                                   const xt_stats *latency, uint64_t timed_runs)
{
    char room[XT_MAX_NAME_BYTES + 1];
    xt_workload_key key = xt_workloads_place(store->table.workloads, given, room);
    XT_TRY(xt_workloads_add_runs(&store->table.workloads, &key, latency, timed_runs));
    return store->file ? xt_workloads_add_runs(&store->unsaved.workloads, &key, latency, timed_runs)
                       : NULL;
}

exectime_status *xt_store_add_layer(exectime_store *store, const xt_workload_key *given,
                                    const xt_layer_key *layer, const xt_layer_stats *stats)
{
    char room[XT_MAX_NAME_BYTES + 1];
    xt_workload_key key = xt_workloads_place(store->table.workloads, given, room);
    XT_TRY(xt_workloads_add_layer(&store->table.workloads, &key, layer, stats));
    return store->file ? xt_workloads_add_layer(&store->unsaved.workloads, &key, layer, stats)
                       : NULL;
}

exectime_status *xt_store_add_metric(exectime_store *store, const xt_workload_key *given,
                                     const xt_metric_key *metric, const xt_stats *values)
{
    char room[XT_MAX_NAME_BYTES + 1];
    xt_workload_key key = xt_workloads_place(store->table.workloads, given, room);
    XT_TRY(xt_workloads_add_metric(&store->table.workloads, &key, metric, values));
    return store->file ? xt_workloads_add_metric(&store->unsaved.workloads, &key, metric, values)
                       : NULL;
}

exectime_status *xt_store_add_table(exectime_store *store, const xt_table *table)
{
    xt_store_changed(store);
    for (const xt_series *series = table->series; series; series = series->hh.next) {
        XT_TRY(xt_table_add_series(&store->table, &series->key, series));
        XT_TRY(store->file ? xt_table_add_series(&store->unsaved, &series->key, series) : NULL);
    }
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next) {
        char room[XT_MAX_NAME_BYTES + 1];
        xt_workload_key key = xt_workloads_place(store->table.workloads, &workload->key, room);
        XT_TRY(xt_workloads_add(&store->table.workloads, &key, workload));
        XT_TRY(store->file ? xt_workloads_add(&store->unsaved.workloads, &key, workload) : NULL);
    }
    return NULL;
}

exectime_status *xt_store_snapshot(exectime_store *store, xt_table *snapshot)
{
    xt_store_lock(store);
    exectime_status *status = xt_table_merge(snapshot, &store->table);
    xt_store_unlock(store);
    return status;
}

exectime_status *exectime_store_merge(exectime_store *into, exectime_store *from)
{
    if (!into || !from)
        return xt_null_argument(__func__);
    if (into == from)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a store cannot be merged into itself");
    xt_table snapshot = {0};
    exectime_status *status = xt_store_snapshot(from, &snapshot);
    if (!status) {
        xt_store_lock(into);
        status = xt_store_add_table(into, &snapshot);
        xt_store_unlock(into);
    }
    xt_table_release(&snapshot);
    return status;
}

exectime_status *exectime_store_workload_name(exectime_store *store, const char *workload,
                                              const char *model,
                                              char name[EXECTIME_MAX_NAME_BYTES + 1])
{
    if (!store || !name)
        return xt_null_argument(__func__);
    workload = workload ? workload : "";
    XT_TRY(xt_text_check(workload, XT_MAX_NAME_BYTES, "the workload's name"));
    stpcpy(name, workload);
    uint32_t id = xt_model_id(model);
    xt_store_lock(store);
    for (const xt_workload *each = store->table.workloads; each; each = each->hh.next) {
        char room[XT_MAX_NAME_BYTES + 1];
        xt_workload_key key = {workload, each->key.devices, id};
        const char *placed = xt_workloads_place(store->table.workloads, &key, room).name;
        bool is_its_own = each->key.model == id && strcmp(placed, each->key.name) == 0;
        if (is_its_own || placed != workload)
            stpcpy(name, placed);
        if (is_its_own)
            break;
    }
    xt_store_unlock(store);
    return NULL;
}
