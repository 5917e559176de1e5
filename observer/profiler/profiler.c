/* The profile observer: its public calls, and what it does for each site, run and op. */
#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "observer/profiler/samples.h"
#include "observer/spans/fast_ops.h"
#include "observer/spans/run_end.h"

struct exectime_profiler {
    xt_sampler sampler; /* first, so that a run's tracker leads to the profiler */
    atomic_bool disabled;
};

typedef struct profiled_site {
    xt_subject subject;
    xt_span_pool *pool;
    xt_warmup warmup;
} profiled_site;

static xt_catalog *catalog_of(const xt_run *run)
{
    return &((xt_sampler *)run->tracker)->catalog;
}

static exectime_status *prepare(void *user, const exectime_site_info *info, void **site)
{
    xt_catalog *catalog = &((exectime_profiler *)user)->sampler.catalog;
    xt_node *node;
    xt_subject subject;
    XT_TRY(xt_catalog_find(catalog, info, &node, &subject));
    xt_catalog_pair(catalog, &subject);
    profiled_site *made = xt_calloc_lines(sizeof *made);
    if (!made)
        return xt_no_memory();
    made->subject = subject;
    made->pool = node->pool;
    xt_warmup_init(&made->warmup, catalog);
    *site = made;
    return NULL;
}

static void *run_begin(void *user)
{
    exectime_profiler *profiler = user;
    if (atomic_load_explicit(&profiler->disabled, memory_order_relaxed))
        return NULL;
    return xt_sampler_run_begin(&profiler->sampler);
}

static inline bool is_known_warm(const xt_run *run, const xt_warmup *warmup)
{
    return XT_LIKELY(run->number > atomic_load_explicit(&warmup->last_run, memory_order_relaxed));
}

static inline bool is_warm(xt_run *run, xt_warmup *warmup)
{
    if (is_known_warm(run, warmup) || !xt_warmup_includes(warmup, catalog_of(run), run->number))
        return true;
    run->is_partial = true;
    return false;
}

/* Not inline, so that the fast path saves no registers for it. */
__attribute__((noinline)) static void *begin_any(xt_run *run, xt_span *previous,
                                                 profiled_site *site)
{
    bool is_wanted = is_warm(run, &site->warmup);
    return previous ? xt_op_next(run, previous, site->pool, &site->subject, is_wanted)
                    : xt_op_begin(run, site->pool, &site->subject, is_wanted);
}

static void *op_begin(void *run, void *opaque_site)
{
    profiled_site *site = opaque_site;
    xt_span *span = is_known_warm(run, &site->warmup)
                        ? xt_fast_op_begin(run, site->pool, &site->subject)
                        : NULL;
    return XT_LIKELY(span) ? span : begin_any(run, NULL, site);
}

static void op_end(void *run, void *token)
{
    if (!xt_fast_op_end(run, token))
        xt_op_end(run, token);
}

static void *op_next(void *run, void *token, void *opaque_site)
{
    profiled_site *site = opaque_site;
    if (is_known_warm(run, &site->warmup) &&
        xt_fast_op_next(run, token, site->pool, &site->subject))
        return token;
    return begin_any(run, token, site);
}

static exectime_status *op_begin_unprepared(void *run, exectime_backend *backend,
                                            const exectime_op *op, void **token)
{
    exectime_site_info info = {.op = op, .backend = backend, .timed_by = backend};
    xt_node *node;
    xt_subject subject;
    XT_TRY(xt_error_within(xt_catalog_find(catalog_of(run), &info, &node, &subject), "op %.*s",
                           XT_MAX_NAME_BYTES, op->name));
    bool is_wanted = is_warm(run, &node->warmup);
    xt_span *span = is_wanted ? xt_fast_op_begin(run, node->pool, &subject) : NULL;
    *token = span ? span : xt_op_begin(run, node->pool, &subject, is_wanted);
    return NULL;
}

static void release_site(void *user, void *site)
{
    (void)user;
    free(site);
}

static void destroy(void *profiler)
{
    xt_sampler_release(profiler);
    free(profiler);
}

static const exectime_observer_vtable profiler_vtable = {
    .struct_size = sizeof profiler_vtable,
    .prepare = prepare,
    .run_begin = run_begin,
    .op_begin = op_begin,
    .op_end = op_end,
    .run_end = xt_run_end,
    .op_credit = xt_op_credit,
    .release = release_site,
    .destroy = destroy,
    .op_cancel = xt_op_cancel,
    .run_cancel = xt_run_cancel,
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
    if (own.workload)
        XT_TRY(xt_text_check(own.workload, XT_MAX_NAME_BYTES, "the workload's name"));
    exectime_profiler *made = xt_calloc_lines(sizeof *made);
    if (!made)
        return xt_no_memory();
    xt_counter_set_up();
    xt_sampler *sampler = &made->sampler;
    sampler->turns.every = own.sample_every;
    sampler->without_latency = own.without_latency;
    xt_tracker_init(&sampler->tracker, &xt_sampler_client, own.max_pending);
    xt_catalog_init(&sampler->catalog, store, &sampler->tracker.pools, &own);
    exectime_status *status =
        exectime_observer_new(&profiler_vtable, made, &sampler->catalog.observer);
    if (status) {
        destroy(made);
        return status;
    }
    sampler->catalog.observer->extras =
        (xt_observer_extras){xt_tracker_note_foreign_site, op_next, op_begin_unprepared};
    *profiler = made;
    return NULL;
}

void exectime_profiler_free(exectime_profiler *profiler)
{
    exectime_observer_free(exectime_profiler_observer(profiler));
}

exectime_observer *exectime_profiler_observer(exectime_profiler *profiler)
{
    return profiler ? profiler->sampler.catalog.observer : NULL;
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
    xt_sampler_add_skipped_runs(&profiler->sampler);
    size_t unfinished = xt_pending_wait(&profiler->sampler.tracker.pending, timeout_ns);
    if (unfinished)
        return xt_error(EXECTIME_ERROR_TIMEOUT,
                        "the flush timed out with samples still waiting for their device (%zu)",
                        unfinished);
    return xt_losses_report(&profiler->sampler.tracker.losses, "samples were left out");
}

exectime_status *exectime_profiler_get_counts(exectime_profiler *profiler,
                                              exectime_profiler_counts *counts)
{
    if (!profiler || !counts)
        return xt_null_argument(__func__);
    xt_sampler *sampler = &profiler->sampler;
    exectime_profiler_counts own = {
        .struct_size = sizeof own,
        .recorded = sampler->added,
        .pending = sampler->tracker.pending.count,
        .dropped = xt_losses_total(&sampler->tracker.losses, XT_DROPPED),
        .untrusted = xt_losses_total(&sampler->tracker.losses, XT_UNTRUSTED),
        .folded_shapes = sampler->folded_shapes,
        .folded_labels = sampler->folded_labels,
        .open_runs = sampler->tracker.runs.open_count,
    };
    return XT_SIZED_WRITE(counts, own, "exectime_profiler_counts");
}
