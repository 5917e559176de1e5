#include "analysis/shared/layer_metrics.h"

#include "libprofiler/base/error.h"

#include <math.h>

/* Idle time is odd past this many times what other modules have for as many ops, and this share of
 * all idle time. */
#define ODD_IDLE_FACTOR 3
#define ODD_IDLE_SHARE 0.005

static bool is_named(const xt_metric *metric, const char *name)
{
    return strcmp(metric->key.name, name) == 0;
}

typedef struct label_owner {
    xt_layer_row *heaviest;
    const xt_kernel_link *kernels;
    double calls;
} label_owner;

static exectime_status *add_metric(const xt_workload *workload, const xt_metric *metric,
                                   label_owner *owner, xt_layer_rows *rows)
{
    if (is_named(metric, "kernel")) {
        xt_kernel_link *link;
        if (!XT_ARENA_NEW(&rows->blocks.arena, link, 1))
            return xt_no_memory();
        *link = (xt_kernel_link){metric, owner->kernels};
        owner->kernels = link;
        return NULL;
    }
    if (!is_named(metric, "idle") && !is_named(metric, "sync") && !is_named(metric, "peak_bytes"))
        return NULL;
    if (!owner->heaviest) {
        owner->heaviest = &rows->items[rows->count++];
        *owner->heaviest = (xt_layer_row){
            EXECTIME_STRUCT(exectime_layer, .label = metric->key.label), .repeats = 1};
    }
    xt_layer_row *row = owner->heaviest;
    if (is_named(metric, "peak_bytes"))
        row->peak_bytes = metric->values.max_ns;
    else
        *(is_named(metric, "idle") ? &row->idle_ns : &row->sync_ns) +=
            (double)metric->values.total_ns / fmax(1, (double)workload->timed_runs);
    return NULL;
}

static void find_odd_idle_times(label_owner *owners, size_t count)
{
    double all_calls = 0, all_idle_ns = 0;
    for (size_t i = 0; i < count; i++) {
        all_calls += owners[i].calls;
        all_idle_ns += owners[i].heaviest ? owners[i].heaviest->idle_ns : 0;
    }
    for (size_t i = 0; i < count; i++) {
        xt_layer_row *row = owners[i].heaviest;
        if (!row || owners[i].calls >= all_calls)
            continue;
        double expected_ns =
            (all_idle_ns - row->idle_ns) / (all_calls - owners[i].calls) * owners[i].calls;
        double odd_ns = row->idle_ns - ODD_IDLE_FACTOR * expected_ns;
        row->odd_idle_ns = odd_ns > ODD_IDLE_SHARE * all_idle_ns ? odd_ns : 0;
    }
}

/* A module's waits and memory go to its heaviest op. */
static exectime_status *add_metrics(const xt_workload *workload, xt_blocks *labels,
                                    xt_layer_rows *rows)
{
    xt_block *block;
    for (const xt_metric *metric = workload->metrics; metric; metric = metric->hh.next)
        if (metric->key.label[0])
            XT_TRY(xt_blocks_add(labels, metric->key.label, 0, 0, &block));
    size_t with_metrics = labels->count;
    label_owner *owners, **owner_of_row;
    if (!XT_ARENA_NEW(&labels->arena, owners, with_metrics + 1) ||
        !XT_ARENA_NEW(&labels->arena, owner_of_row, rows->count))
        return xt_no_memory();
    size_t layer_count = with_metrics ? rows->count : 0;
    for (size_t i = 0; i < layer_count; i++) {
        xt_layer_row *row = &rows->items[i];
        XT_TRY(xt_blocks_add(labels, row->layer.label, 0, 0, &block));
        label_owner *owner = &owners[block->index < with_metrics ? block->index : with_metrics];
        if (!owner->heaviest || row->per_run_ns > owner->heaviest->per_run_ns)
            owner->heaviest = row;
        owner->calls += (double)row->layer.count;
        owner_of_row[i] = owner;
    }
    for (const xt_metric *metric = workload->metrics; metric; metric = metric->hh.next) {
        if (!metric->key.label[0])
            continue;
        XT_TRY(xt_blocks_add(labels, metric->key.label, 0, 0, &block));
        XT_TRY(add_metric(workload, metric, &owners[block->index], rows));
    }
    for (size_t i = 0; i < layer_count; i++)
        rows->items[i].kernels = owner_of_row[i]->kernels;
    find_odd_idle_times(owners, with_metrics + 1);
    return NULL;
}

exectime_status *xt_add_layer_metrics(const xt_workload *workload, xt_layer_rows *rows)
{
    xt_blocks labels = {0};
    exectime_status *status = add_metrics(workload, &labels, rows);
    xt_blocks_release(&labels);
    return status;
}
