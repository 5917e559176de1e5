#include "analysis/shared/layer_rows.h"

#include "analysis/blocks/twins.h"
#include "analysis/shared/layer_metrics.h"
#include "analysis/shared/op_kinds.h"
#include "analysis/shared/typical.h"
#include "libprofiler/base/error.h"

#include <math.h>

/* A twin stands out if it takes this many times their median, and loses this share of the run. */
#define ODD_FACTOR 1.5
#define ODD_SHARE 0.005

static exectime_layer describe(const xt_layer_key *key, const xt_stats *times)
{
    return EXECTIME_STRUCT(exectime_layer, .label = key->label, .op = key->op,
                           .backend = key->backend, .device = key->device, .count = times->count,
                           .total_ns = times->total_ns, .self_ns = times->self_ns,
                           .median_ns = xt_stats_percentile(times, 50));
}

static xt_layer_row row_of(const xt_workload *workload, const xt_stalls *stalls,
                           const xt_layer *layer)
{
    const xt_stats *times = &layer->stats.times;
    xt_layer_row row = {describe(&layer->key, times), xt_layer_per_run(workload, layer).self_ns,
                        xt_quiet_self_ns(workload, stalls, layer), .repeats = 1};
    row.layer.work = layer->stats.work;
    row.layer.bytes = layer->stats.bytes;
    return row;
}

static const char *if_same(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0 ? text : NULL;
}

/* All but the label and the median. `sum` starts as all zero. */
static void add_row(xt_layer_row *sum, const xt_layer_row *row)
{
    exectime_layer *into = &sum->layer;
    const exectime_layer *layer = &row->layer;
    if (layer->count) {
        into->op = into->count ? if_same(into->op, layer->op) : layer->op;
        into->backend = into->count ? if_same(into->backend, layer->backend) : layer->backend;
        into->device = into->count ? if_same(into->device, layer->device) : layer->device;
    }
    into->struct_size = sizeof *into;
    into->count = xt_add_count(into->count, layer->count);
    into->work = xt_add_count(into->work, layer->work);
    into->bytes = xt_add_count(into->bytes, layer->bytes);
    into->total_ns = xt_add_ns(into->total_ns, layer->total_ns);
    into->self_ns = xt_add_ns(into->self_ns, layer->self_ns);
    sum->per_run_ns += row->per_run_ns;
    sum->quiet_ns += row->quiet_ns;
    sum->idle_ns += row->idle_ns;
    sum->odd_idle_ns += row->odd_idle_ns;
    sum->sync_ns += row->sync_ns;
    sum->peak_bytes = row->peak_bytes > sum->peak_bytes ? row->peak_bytes : sum->peak_bytes;
}

/* A block's total and median are sums of self times, so that nested layers count once. */
static void add_to_block(xt_layer_row *block, xt_layer_row row)
{
    exectime_layer *layer = &row.layer;
    double own = layer->total_ns ? (double)layer->self_ns / (double)layer->total_ns : 1;
    layer->total_ns = layer->self_ns;
    layer->work = layer->op && xt_op_computes(layer->op) ? layer->work : 0;
    add_row(block, &row);
    block->layer.median_ns =
        xt_add_ns(block->layer.median_ns, xt_ns_from_double(own * (double)layer->median_ns));
    block->repeats = 1;
}

/* Adds each layer to the row of its place; one without a place is left out. */
static exectime_status *sum_places(xt_layer_rows *rows, const xt_block *const *places,
                                   xt_layer_row **sums, size_t *count)
{
    xt_blocks *blocks = &rows->blocks;
    size_t *positions; /* of each block's row, from 1 */
    if (!XT_ARENA_NEW(&blocks->arena, positions, blocks->count))
        return xt_no_memory();
    size_t layer_count = rows->count, found = 0;
    for (size_t i = 0; i < layer_count; i++)
        if (places[i] && !positions[places[i]->index])
            positions[places[i]->index] = ++found;
    xt_layer_row *made;
    if (!XT_ARENA_NEW(&blocks->arena, made, found))
        return xt_no_memory();
    for (size_t i = 0; i < layer_count; i++) {
        if (!places[i])
            continue;
        xt_layer_row *sum = &made[positions[places[i]->index] - 1];
        add_to_block(sum, rows->items[i]);
        sum->within = rows->items[i].within;
        if (!sum->layer.label && !(sum->layer.label = xt_block_name(blocks, places[i])))
            return xt_no_memory();
    }
    *sums = made;
    *count = found;
    return NULL;
}

static void note_if_odd(xt_layer_row *sum, const xt_layer_row *twin, double median_ns,
                        double all_ns)
{
    if (median_ns <= 0 || !xt_has_own_amounts(twin->layer.self_ns, twin->layer.total_ns) ||
        twin->quiet_ns < ODD_FACTOR * median_ns || twin->quiet_ns - median_ns < ODD_SHARE * all_ns)
        return;
    sum->odd_count++;
    if (twin->quiet_ns / median_ns > sum->odd_factor) {
        sum->odd_factor = twin->quiet_ns / median_ns;
        sum->odd_label = twin->layer.label;
    }
}

/* Replaces the rows by their families. Each old row's `within` then names its family. */
static exectime_status *fold(xt_layer_row **rows, size_t *count, bool by_op, xt_arena *arena)
{
    xt_layer_row *single = *rows, *sums;
    xt_twin *twins;
    if (!XT_ARENA_NEW(arena, twins, *count))
        return xt_no_memory();
    double all_ns = 0;
    for (size_t i = 0; i < *count; i++) {
        const exectime_layer *layer = &single[i].layer;
        twins[i] = (xt_twin){layer->label, {single[i].within}, .value = single[i].quiet_ns};
        if (by_op) {
            twins[i].kinds[0] = layer->op;
            twins[i].kinds[1] = single[i].kernel ? single[i].kernel : layer->backend;
            twins[i].kinds[2] = layer->device;
        }
        all_ns += single[i].quiet_ns;
    }
    xt_family *families;
    size_t family_count;
    XT_TRY(xt_fold(twins, *count, arena, &families, &family_count));
    if (!XT_ARENA_NEW(arena, sums, family_count))
        return xt_no_memory();
    for (size_t i = 0; i < *count; i++) {
        const xt_family *family = &families[twins[i].family];
        xt_layer_row *sum = &sums[twins[i].family];
        add_row(sum, &single[i]);
        note_if_odd(sum, &single[i], family->median, all_ns);
        sum->layer.label = family->name;
        sum->layer.median_ns += single[i].layer.median_ns / (int64_t)family->count;
        sum->repeats = family->count;
        sum->kernel = single[i].kernel;
        sum->kernels = family->count == 1 ? single[i].kernels : NULL;
        sum->within = single[i].within;
        single[i].within = family->name;
    }
    *rows = sums;
    *count = family_count;
    return NULL;
}

/* The blocks are unfolded yet, and in the order that their layers came. */
static exectime_status *fold_with_parts(xt_layer_rows *rows, const xt_block **leaves,
                                        const xt_block **places, xt_layer_row **blocks,
                                        size_t *count)
{
    xt_arena *arena = &rows->blocks.arena;
    const xt_layer_row *unfolded = *blocks;
    const char **families; /* by a block's index */
    if (!XT_ARENA_NEW(arena, families, rows->blocks.count))
        return xt_no_memory();
    XT_TRY(fold(blocks, count, false, arena));
    for (size_t i = 0; i < rows->count; i++) {
        const char **family = &families[places[i]->index];
        *family = *family ? *family : unfolded++->within;
        rows->items[i].within = *family;
        while (leaves[i] && leaves[i]->parent != places[i])
            leaves[i] = leaves[i]->parent;
    }
    XT_TRY(sum_places(rows, leaves, &rows->parts, &rows->part_count));
    return fold(&rows->parts, &rows->part_count, false, arena);
}

static exectime_status *roll_up(xt_layer_rows *rows, const xt_layer_choice *choice)
{
    xt_blocks *tree = &rows->blocks;
    const xt_block **leaves, **places;
    if (!XT_ARENA_NEW(&tree->arena, leaves, rows->count) ||
        !XT_ARENA_NEW(&tree->arena, places, rows->count))
        return xt_no_memory();
    for (size_t i = 0; i < rows->count; i++) {
        xt_block *leaf;
        XT_TRY(xt_blocks_add(tree, rows->items[i].layer.label, choice->depth,
                             (double)rows->items[i].layer.self_ns, &leaf));
        leaves[i] = leaf;
    }
    for (size_t i = 0; i < rows->count; i++)
        places[i] = choice->depth == XT_MAIN_BLOCKS ? xt_main_block(tree, leaves[i]) : leaves[i];
    xt_layer_row *blocks;
    size_t count;
    XT_TRY(sum_places(rows, places, &blocks, &count));
    if (choice->fold)
        XT_TRY(fold_with_parts(rows, leaves, places, &blocks, &count));
    rows->items = blocks;
    rows->count = count;
    return NULL;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_rows(const void *left, const void *right)
{
    const xt_layer_row *a = left;
    const xt_layer_row *b = right;
    double a_ns = a->per_run_ns + a->odd_idle_ns, b_ns = b->per_run_ns + b->odd_idle_ns;
    int order = (a_ns < b_ns) - (a_ns > b_ns);
    order = order ? order : strcmp(a->layer.label, b->layer.label);
    order = order ? order : compare_texts(a->layer.op, b->layer.op);
    order = order ? order : compare_texts(a->kernel, b->kernel);
    order = order ? order : compare_texts(a->layer.backend, b->layer.backend);
    return order ? order : compare_texts(a->layer.device, b->layer.device);
}

static void finish(const xt_workload *workload, xt_layer_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rows[i].layer.per_run_ns =
            workload->timed_runs ? xt_ns_from_double(rows[i].per_run_ns) : -1;
    if (count)
        qsort(rows, count, sizeof *rows, compare_rows);
}

exectime_status *xt_layer_rows_of(const xt_workload *workload, const xt_layer_choice *choice,
                                  xt_layer_rows *rows)
{
    *rows = (xt_layer_rows){0};
    bool waits = choice->waits && !choice->filter.backend && !choice->filter.op;
    size_t most = HASH_COUNT(workload->layers) + (waits ? HASH_COUNT(workload->metrics) : 0);
    if (!XT_ARENA_NEW(&rows->blocks.arena, rows->items, most))
        return xt_no_memory();
    xt_stalls stalls = xt_stalls_of(workload);
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next)
        if (layer->key.label[0] && xt_filter_matches_layer(&choice->filter, &layer->key))
            rows->items[rows->count++] = row_of(workload, &stalls, layer);
    XT_TRY(waits ? xt_add_layer_metrics(workload, rows) : NULL);
    if (choice->depth != XT_WHOLE_LABELS)
        XT_TRY(roll_up(rows, choice));
    else if (choice->fold)
        XT_TRY(fold(&rows->items, &rows->count, true, &rows->blocks.arena));
    finish(workload, rows->items, rows->count);
    finish(workload, rows->parts, rows->part_count);
    return NULL;
}

exectime_status *xt_kernel_rows_of(const xt_workload *workload, const xt_layer_choice *choice,
                                   xt_layer_rows *rows)
{
    *rows = (xt_layer_rows){0};
    if (!XT_ARENA_NEW(&rows->blocks.arena, rows->items, HASH_COUNT(workload->metrics)))
        return xt_no_memory();
    for (const xt_metric *metric = workload->metrics; metric; metric = metric->hh.next) {
        const xt_metric_key *key = &metric->key;
        if (strcmp(key->name, "kernel") != 0 ||
            (choice->filter.op && !if_same(choice->filter.op, key->op)))
            continue;
        xt_layer_row *row = &rows->items[rows->count++];
        *row = (xt_layer_row){
            describe(&(xt_layer_key){.label = key->label, .op = key->op}, &metric->values),
            (double)metric->values.total_ns / fmax(1, (double)workload->timed_runs),
            .kernel = key->detail, .repeats = 1};
        row->layer.self_ns = row->layer.total_ns;
    }
    if (choice->fold)
        XT_TRY(fold(&rows->items, &rows->count, true, &rows->blocks.arena));
    finish(workload, rows->items, rows->count);
    return NULL;
}

void xt_layer_rows_release(xt_layer_rows *rows)
{
    xt_blocks_release(&rows->blocks);
    *rows = (xt_layer_rows){0};
}
