#include "observer/profiler/profiler.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "observer/observer.h"

static void *run_begin(void *user)
{
    exectime_profiler *profiler = user;
    uint64_t every = profiler->options.sample_every;
    if (atomic_load_explicit(&profiler->disabled, memory_order_relaxed) ||
        (every > 1 && atomic_fetch_add(&profiler->run_count, 1) % every))
        return NULL;
    return xt_tracker_run_begin(&profiler->tracker);
}

/* Warm-up is timed like the rest, so that the op around it still gets a true self time. */
__attribute__((noinline)) static void *begin_in_warmup(xt_tracked_run *run, xt_profiled_site *site)
{
    bool warms_up = xt_site_warms_up((exectime_profiler *)run->tracker, site, run->number);
    return xt_tracker_op_begin(run, site->pool, warms_up ? NULL : site->key);
}

static void *op_begin(void *opaque_run, void *opaque_site)
{
    xt_tracked_run *run = opaque_run;
    xt_profiled_site *site = opaque_site;
    if (run->number <= atomic_load_explicit(&site->last_warmup_run, memory_order_relaxed))
        return begin_in_warmup(run, site);
    return xt_tracker_op_begin(run, site->pool, site->key);
}

static void record(exectime_profiler *profiler, xt_shard **shard, const xt_keyed_sample *samples,
                   size_t count)
{
    if (!*shard)
        *shard = xt_shard_new(profiler->store);
    size_t added = *shard ? xt_shard_add(*shard, samples, count) : 0;
    atomic_fetch_add_explicit(&profiler->recorded, added, memory_order_relaxed);
    for (; added < count; added++)
        xt_losses_add(&profiler->tracker.losses, XT_DROPPED, samples[added].key, xt_no_memory(),
                      NULL);
}

static void record_lane(xt_tracker *tracker, xt_lane *lane)
{
    record((exectime_profiler *)tracker, &lane->shard, lane->samples, lane->sample_count);
}

static void record_span(xt_tracker *tracker, xt_span *span)
{
    exectime_profiler *profiler = (exectime_profiler *)tracker;
    xt_keyed_sample sample = xt_span_sample(span);
    if (sample.key)
        record(profiler, &profiler->device_shard, &sample, 1);
}

static const xt_tracker_client profiler_client = {
    .span_size = sizeof(xt_span),
    .batch = XT_LANE_BATCH,
    .links_containers = true,
    .settled = record_span,
    .record = record_lane,
};

static void op_cancel(void *run, void *token)
{
    if (xt_span_own_lane(token))
        ((xt_span *)token)->key = NULL;
    xt_tracker_op_end(run, token);
}

static void release_site(void *user, void *site)
{
    (void)user;
    free(site);
}

static void destroy(void *user)
{
    exectime_profiler *profiler = user;
    xt_pending_collect(&profiler->tracker);
    xt_shard_free(profiler->device_shard);
    for (xt_lane *lane = profiler->tracker.made_lanes; lane; lane = lane->next_made)
        xt_shard_free(lane->shard);
    xt_tracker_release(&profiler->tracker);
    xt_profiler_free_keys(profiler);
    pthread_mutex_destroy(&profiler->mutex);
    free(profiler);
}

static const exectime_observer_vtable profiler_vtable = {
    .struct_size = sizeof profiler_vtable,
    .prepare = xt_profiler_prepare,
    .run_begin = run_begin,
    .op_begin = op_begin,
    .op_end = xt_tracker_op_end,
    .run_end = xt_tracker_run_end,
    .op_credit = xt_tracker_op_credit,
    .release = release_site,
    .destroy = destroy,
    .op_cancel = op_cancel,
};

exectime_status *exectime_profiler_new(exectime_store *store,
                                       const exectime_profiler_options *options,
                                       exectime_profiler **profiler)
{
    if (profiler)
        *profiler = NULL;
    if (!store || !profiler)
        return xt_null_argument(__func__);
    exectime_profiler_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_profiler_options"));
    exectime_profiler *made = calloc(1, sizeof *made);
    if (!made)
        return xt_no_memory();
    made->store = store;
    made->options = own;
    pthread_mutex_init(&made->mutex, NULL);
    xt_tracker_init(&made->tracker, &profiler_client, own.max_pending);
    exectime_status *status = exectime_observer_new(&profiler_vtable, made, &made->observer);
    if (status) {
        destroy(made);
    } else {
        made->observer->note_foreign_site = xt_tracker_note_foreign_site;
        *profiler = made;
    }
    return status;
}

void exectime_profiler_free(exectime_profiler *profiler)
{
    exectime_observer_free(exectime_profiler_observer(profiler));
}

exectime_observer *exectime_profiler_observer(exectime_profiler *profiler)
{
    return profiler ? profiler->observer : NULL;
}

void exectime_profiler_set_enabled(exectime_profiler *profiler, bool enabled)
{
    if (profiler)
        atomic_store(&profiler->disabled, !enabled);
}

exectime_status *exectime_profiler_flush(exectime_profiler *profiler, int64_t timeout_ns)
{
    if (!profiler)
        return xt_null_argument(__func__);
    if (timeout_ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "%s: timeout_ns is negative", __func__);
    size_t unfinished = xt_pending_wait(&profiler->tracker, timeout_ns);
    if (unfinished)
        return xt_error(EXECTIME_ERROR_TIMEOUT,
                        "the flush timed out with samples still waiting for their device (%zu)",
                        unfinished);
    return xt_losses_report(&profiler->tracker.losses, "samples were left out");
}

exectime_status *exectime_profiler_get_counts(exectime_profiler *profiler,
                                              exectime_profiler_counts *counts)
{
    if (!profiler || !counts)
        return xt_null_argument(__func__);
    xt_tracker_disown(&profiler->tracker);
    exectime_profiler_counts own = {
        .struct_size = sizeof own,
        .recorded = atomic_load(&profiler->recorded),
        .pending = atomic_load(&profiler->tracker.pending.count),
        .dropped = xt_losses_total(&profiler->tracker.losses, XT_DROPPED),
        .untrusted = xt_losses_total(&profiler->tracker.losses, XT_UNTRUSTED),
    };
    return XT_SIZED_WRITE(counts, own, "exectime_profiler_counts");
}
