#include "importers/onnxruntime/runs.h"

#include "importers/onnxruntime/nesting.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <stdlib.h>
#include <string.h>

/* A server may start a thread for each run. Past this many, those between runs are forgotten. */
#define MAX_IDLE_THREADS 1024

/* An op with subgraphs. In a profile that was sorted by time its children are yet to come, so it
 * waits for the first op that lies outside it. */
typedef struct open_parent {
    xt_key key; /* owns its backend, name and shape */
    uint64_t work;
    xt_ort_span span;
    int64_t device_ns;
    int64_t children_ns;
} open_parent;

/* A thread that ends no run of its own is a worker of the parallel executor, and its ops belong to
 * the runs of others. Until the file ends, any thread may prove not to be one. */
typedef struct xt_ort_thread {
    UT_hash_handle hh;
    xt_ort_thread_id id;
    xt_ort_nesting nesting;
    open_parent *parents; /* the outermost first */
    size_t parent_count;
    size_t parent_capacity;
    xt_table during_warmup; /* waiting since before another thread's warm-up run ended */
    xt_table waiting;
    bool has_ended_a_run;
    xt_ort_span last_run;
} thread;

static void drop_parent(thread *own)
{
    const xt_key *key = &own->parents[--own->parent_count].key;
    free((char *)key->series.backend);
    free((char *)key->series.name);
    free((char *)key->shape);
}

static void free_thread(thread *own)
{
    while (own->parent_count)
        drop_parent(own);
    free(own->parents);
    xt_ort_nesting_release(&own->nesting);
    xt_table_release(&own->during_warmup);
    xt_table_release(&own->waiting);
    free(own);
}

static thread *find_thread(xt_ort_runs *runs, const xt_ort_thread_id *id)
{
    thread *own;
    HASH_FIND(hh, runs->threads, id, sizeof *id, own);
    if (own || !(own = calloc(1, sizeof *own)))
        return own;
    own->id = *id;
    HASH_ADD(hh, runs->threads, id, sizeof own->id, own);
    return XT_HASH_KEEP(own);
}

static bool could_be_warmup(const xt_ort_runs *runs, int64_t start_ns)
{
    return runs->dropped + runs->held_count < runs->warmup ||
           (runs->held_count && start_ns < runs->held[runs->held_count - 1].span.start_ns);
}

static xt_table *table_for(xt_ort_runs *runs, thread *own, const xt_ort_span *op)
{
    if (!own->has_ended_a_run)
        return runs->warmup ? &own->waiting : &runs->kept;
    if (op->start_ns < own->last_run.start_ns || op->start_ns >= own->last_run.end_ns)
        return could_be_warmup(runs, own->last_run.end_ns) ? &own->waiting : &runs->kept;
    /* A tool that sorts a trace by time puts a run's event before its ops. */
    for (size_t i = 0; i < runs->held_count; i++)
        if (memcmp(&runs->held[i].span, &own->last_run, sizeof own->last_run) == 0)
            return &runs->held[i].samples;
    return &runs->kept;
}

static xt_sample sample_of(const xt_ort_span *span, int64_t device_ns, int64_t children_ns)
{
    int64_t host_ns = span->end_ns - span->start_ns;
    if (device_ns >= 0)
        return (xt_sample){device_ns, device_ns, host_ns};
    return (xt_sample){host_ns, children_ns < host_ns ? host_ns - children_ns : 0, host_ns};
}

/* A start and a duration are each cut to microseconds, so a child can seem to end late. */
static bool contains(const xt_ort_span *parent, const xt_ort_span *op)
{
    if (op->start_ns == parent->start_ns)
        return op->end_ns < parent->end_ns;
    return op->start_ns > parent->start_ns && op->start_ns < parent->end_ns &&
           op->end_ns - XT_MICROSECOND <= parent->end_ns;
}

/* Stores the parents that `next` lies outside of, or all if it is NULL. */
static exectime_status *close_parents(xt_ort_runs *runs, thread *own, const xt_ort_span *next)
{
    for (; own->parent_count; drop_parent(own)) {
        const open_parent *last = &own->parents[own->parent_count - 1];
        if (next && contains(&last->span, next))
            break;
        xt_sample sample = sample_of(&last->span, last->device_ns, last->children_ns);
        XT_TRY(xt_table_add_sample(table_for(runs, own, &last->span), &last->key, last->work,
                                   &sample));
    }
    return NULL;
}

static exectime_status *keep_open(thread *own, open_parent parent)
{
    XT_TRY(XT_RESERVE(own->parents, own->parent_capacity, own->parent_count + 1));
    xt_key *key = &parent.key;
    key->series.backend = strdup(key->series.backend);
    key->series.name = strdup(key->series.name);
    key->shape = strdup(key->shape);
    own->parents[own->parent_count++] = parent;
    return key->series.backend && key->series.name && key->shape ? NULL : xt_no_memory();
}

exectime_status *xt_ort_runs_add_op(xt_ort_runs *runs, xt_ort_key *key, const xt_ort_span *span,
                                    int64_t device_ns)
{
    thread *own = find_thread(runs, &span->on);
    if (!own)
        return xt_no_memory();
    int64_t children_ns;
    XT_TRY(xt_ort_nesting_add(&own->nesting, span, &children_ns));
    XT_TRY(close_parents(runs, own, span));
    if (own->parent_count) {
        open_parent *parent = &own->parents[own->parent_count - 1];
        if (span->start_ns == parent->span.start_ns)
            children_ns = 0; /* it was the parent that seemed to be inside */
        parent->children_ns = xt_add_ns(parent->children_ns, span->end_ns - span->start_ns);
    }
    xt_sample sample = sample_of(span, device_ns, children_ns);
    xt_table *table = table_for(runs, own, span);
    const xt_series_key *series = &key->key.series;
    xt_layer_key layer = {key->label, series->transfer ? XT_TRANSFER_OP : series->name,
                          series->backend, ""};
    XT_TRY(xt_workloads_add_sample(&table->workloads, &(xt_workload_key){"", ""}, &layer, &sample,
                                   key->work, key->key.size));
    if (key->has_subgraphs)
        return keep_open(own, (open_parent){key->key, key->work, *span, device_ns, children_ns});
    return table == &runs->kept ? xt_stats_add(&key->batch, &sample)
                                : xt_table_add_sample(table, &key->key, key->work, &sample);
}

/* Takes the samples. The run that began last makes way if the warm-up is then too long. */
static exectime_status *hold_run(xt_ort_runs *runs, const xt_ort_span *span, xt_table *samples)
{
    xt_ort_held_run *held = runs->held;
    size_t at = runs->held_count++;
    for (; at && held[at - 1].span.start_ns > span->start_ns; at--)
        held[at] = held[at - 1];
    held[at] = (xt_ort_held_run){*span, *samples};
    *samples = (xt_table){0};
    if (runs->dropped + runs->held_count > runs->warmup)
        return xt_table_move(&runs->kept, &held[--runs->held_count].samples);
    if (runs->held_count > XT_ORT_MAX_HELD_RUNS) {
        xt_table_release(&held->samples);
        memmove(held, held + 1, --runs->held_count * sizeof *held);
        runs->dropped++;
    }
    return NULL;
}

static exectime_status *set_workers_aside(xt_ort_runs *runs)
{
    for (thread *other = runs->threads; other; other = other->hh.next) {
        if (other->has_ended_a_run)
            continue;
        XT_TRY(close_parents(runs, other, NULL));
        XT_TRY(xt_table_move(&other->during_warmup, &other->waiting));
    }
    return NULL;
}

exectime_status *xt_ort_runs_end_run(xt_ort_runs *runs, const xt_ort_span *span)
{
    thread *own = find_thread(runs, &span->on);
    if (!own)
        return xt_no_memory();
    XT_TRY(close_parents(runs, own, NULL));
    own->has_ended_a_run = true;
    own->last_run = *span;
    xt_ort_nesting_release(&own->nesting);
    XT_TRY(xt_table_move(&own->waiting, &own->during_warmup));
    XT_TRY(xt_workloads_add_run(&own->waiting.workloads, &(xt_workload_key){"", ""},
                                span->end_ns - span->start_ns, true));
    if (runs->ended++ < runs->warmup)
        XT_TRY(set_workers_aside(runs));
    XT_TRY(could_be_warmup(runs, span->start_ns) ? hold_run(runs, span, &own->waiting)
                                                 : xt_table_move(&runs->kept, &own->waiting));
    if (HASH_COUNT(runs->threads) > MAX_IDLE_THREADS) {
        HASH_DEL(runs->threads, own);
        free_thread(own);
    }
    return NULL;
}

exectime_status *xt_ort_runs_finish(xt_ort_runs *runs, bool or_warmup)
{
    for (thread *own = runs->threads; own; own = own->hh.next)
        XT_TRY(close_parents(runs, own, NULL));
    for (thread *own = runs->threads; own; own = own->hh.next)
        XT_TRY(xt_table_move(runs->ended < runs->warmup ? &own->during_warmup : &runs->kept,
                             &own->waiting));
    if (runs->kept.series || !or_warmup)
        return NULL;
    for (thread *own = runs->threads; own; own = own->hh.next)
        XT_TRY(xt_table_move(&runs->kept, &own->during_warmup));
    for (size_t i = 0; i < runs->held_count; i++)
        XT_TRY(xt_table_move(&runs->kept, &runs->held[i].samples));
    return NULL;
}

void xt_ort_runs_release(xt_ort_runs *runs)
{
    XT_HASH_FREE(runs->threads, free_thread);
    while (runs->held_count)
        xt_table_release(&runs->held[--runs->held_count].samples);
    xt_table_release(&runs->kept);
}
