#include "analysis/compare/layer_changes.h"

#include "libprofiler/base/error.h"

#include <math.h>

enum { OLD, NEW };

xt_time_change xt_layer_sum_change(const xt_layer_sum *sum)
{
    return xt_estimate_change(sum->sides[OLD], sum->sides[NEW]);
}

/* Only a slow tail is looked for in the means, where a stall would be blamed on the layer that it
 * happened to hit. */
static xt_estimate per_run(const xt_workload *workload, const xt_stalls *stalls,
                           const xt_layer *layer, const xt_latency_change *run)
{
    if (run->busy)
        return xt_quiet_time(workload, stalls, layer);
    if (!run->slow_tail)
        return xt_ranked_time(workload, layer, XT_MEDIAN_RUN);
    xt_estimate mean = xt_capped_mean(&layer->stats.times);
    double calls = xt_layer_per_run(workload, layer).calls;
    return (xt_estimate){mean.ns * calls, mean.noise_ns * calls};
}

/* Noise adds up in full, because a slow run is slow in all of its layers at once. */
static void add_estimate(xt_estimate *sum, xt_estimate part)
{
    sum->ns += part.ns;
    sum->noise_ns += part.noise_ns;
}

static void add_sum(xt_layer_sum *sum, const xt_layer_sum *part)
{
    add_estimate(&sum->sides[OLD], part->sides[OLD]);
    add_estimate(&sum->sides[NEW], part->sides[NEW]);
    sum->removed_ns += part->removed_ns;
}

/* A label weighs its old time if it has one, so that a slowdown does not redraw the blocks. */
static exectime_status *add_labels(xt_blocks *tree, const xt_workload *workload,
                                   const xt_latency_change *run)
{
    const xt_stalls stalls = xt_stalls_of(workload);
    size_t known = tree->count;
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        if (!layer->key.label[0])
            continue;
        xt_block *block;
        XT_TRY(xt_blocks_add(tree, layer->key.label, 0, 0, &block));
        if (block->index >= known)
            XT_TRY(xt_blocks_add(tree, layer->key.label, 0,
                                 per_run(workload, &stalls, layer, run).ns, &block));
    }
    return NULL;
}

static exectime_status *add_times(xt_layer_changes *changes, const xt_workload *workload,
                                  const xt_latency_change *run, int side)
{
    const xt_stalls stalls = xt_stalls_of(workload);
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        xt_block *block = NULL;
        if (layer->key.label[0])
            XT_TRY(xt_blocks_add(&changes->tree, layer->key.label, 0, 0, &block));
        xt_layer_sum *sum = block ? &changes->own[block->index] : &changes->all;
        add_estimate(&sum->sides[side], per_run(workload, &stalls, layer, run));
    }
    return NULL;
}

static exectime_status *sum_tree(const xt_workload *before, const xt_workload *after,
                                 const xt_latency_change *run, xt_layer_changes *changes)
{
    xt_blocks *tree = &changes->tree;
    XT_TRY(add_labels(tree, before, run));
    XT_TRY(add_labels(tree, after, run));
    if (!XT_ARENA_NEW(&tree->arena, changes->own, tree->count) ||
        !XT_ARENA_NEW(&tree->arena, changes->whole, tree->count))
        return xt_no_memory();
    XT_TRY(add_times(changes, before, run, OLD));
    XT_TRY(add_times(changes, after, run, NEW));
    double unpaired_ns = 0;
    for (const xt_block *block = tree->first; block; block = block->hh.next) {
        xt_layer_sum *own = &changes->own[block->index];
        if (own->sides[OLD].ns <= 0 || own->sides[NEW].ns <= 0)
            own->removed_ns = own->sides[OLD].ns - own->sides[NEW].ns;
        unpaired_ns += fmax(own->removed_ns, 0);
        for (const xt_block *around = block; around; around = around->parent)
            add_sum(&changes->whole[around->index], own);
        add_sum(&changes->all, own);
    }
    changes->relabelled = unpaired_ns > changes->all.sides[OLD].ns / 2;
    return NULL;
}

static bool loses_share(const xt_layer_changes *changes, xt_time_change time, double share)
{
    return time.new_ns - time.old_ns >= share * changes->all.sides[OLD].ns;
}

/* What is new may only have been renamed, and what grew may have taken in layers that went from
 * elsewhere, as in a fusion. Those are left to the verdict on the whole. */
static bool is_regression(const xt_layer_changes *changes, const xt_layer_sum *sum,
                          const xt_latency_change *run, double factor)
{
    xt_time_change time = xt_layer_sum_change(sum), all = xt_layer_sum_change(&changes->all);
    /* It must stand out from the rest, which a slower machine moves too. */
    if (all.old_ns > 2 * time.old_ns)
        factor *= fmax(1, (all.new_ns - time.new_ns) / (all.old_ns - time.old_ns));
    time.new_ns -= fmax(0, changes->all.removed_ns - sum->removed_ns);
    return time.old_ns > 0 && xt_is_slower(time, factor * run->unsteadiness) &&
           loses_share(changes, time, XT_FAILING_SHARE) &&
           xt_run_bears_out(run, time.new_ns - time.old_ns);
}

static exectime_status *list_slowed(xt_layer_changes *changes, xt_slowed_list *list,
                                    const xt_block *block, const xt_layer_sum *sum,
                                    const xt_latency_change *run, double factor)
{
    const char *label = xt_block_name(&changes->tree, block);
    list->items[list->count++] = (xt_slowed_layer){label, xt_layer_sum_change(sum)};
    changes->regressed |= is_regression(changes, sum, run, factor);
    return label ? NULL : xt_no_memory();
}

int xt_slowed_layer_compare(const void *left, const void *right)
{
    const xt_slowed_layer *a = left;
    const xt_slowed_layer *b = right;
    double a_ns = a->time.new_ns - a->time.old_ns;
    double b_ns = b->time.new_ns - b->time.old_ns;
    int order = (a_ns < b_ns) - (a_ns > b_ns);
    return order ? order : strcmp(a->label, b->label);
}

/* A new label is not blamed where as much time went under old ones. */
static bool is_worth_listing(const xt_layer_changes *changes, xt_time_change time)
{
    const xt_time_change net = {.new_ns = -changes->all.removed_ns};
    return loses_share(changes, time, XT_LEAST_SHARE) &&
           (time.old_ns > 0 || loses_share(changes, net, XT_LEAST_SHARE));
}

static exectime_status *find_slowed(xt_layer_changes *changes, const xt_latency_change *run,
                                    double factor)
{
    bool all_slower = run->kind == XT_REGRESSION || changes->ops_slower;
    xt_blocks *tree = &changes->tree;
    bool *listed; /* by index, as a block */
    if (!XT_ARENA_NEW(&tree->arena, changes->layers.items, tree->count) ||
        !XT_ARENA_NEW(&tree->arena, changes->blocks.items, tree->count) ||
        !XT_ARENA_NEW(&tree->arena, listed, tree->count))
        return xt_no_memory();
    for (const xt_block *block = tree->first; block; block = block->hh.next) {
        const xt_block *around = xt_main_block(tree, block);
        const xt_layer_sum *sum = &changes->whole[around->index];
        xt_time_change time = xt_layer_sum_change(sum);
        if (around != block && !listed[around->index] && xt_is_slower(time, factor) &&
            (all_slower || is_worth_listing(changes, time))) {
            listed[around->index] = true;
            XT_TRY(list_slowed(changes, &changes->blocks, around, sum, run, factor));
        }
        sum = &changes->own[block->index];
        time = xt_layer_sum_change(sum);
        if (xt_is_slower(time, factor) &&
            (all_slower || listed[around->index] || is_worth_listing(changes, time)))
            XT_TRY(list_slowed(changes, &changes->layers, block, sum, run, factor));
    }
    qsort(changes->layers.items, changes->layers.count, sizeof(xt_slowed_layer),
          xt_slowed_layer_compare);
    qsort(changes->blocks.items, changes->blocks.count, sizeof(xt_slowed_layer),
          xt_slowed_layer_compare);
    return NULL;
}

exectime_status *xt_compare_layers(const xt_workload *before, const xt_workload *after,
                                   const xt_latency_change *run, double factor,
                                   xt_layer_changes *changes)
{
    *changes = (xt_layer_changes){0};
    if (!before->timed_runs || !before->layers || !after->timed_runs || !after->layers)
        return NULL;
    XT_TRY(sum_tree(before, after, run, changes));
    xt_time_change all = xt_layer_sum_change(&changes->all);
    changes->ops_slower = xt_is_slower(all, factor * run->unsteadiness * fmax(1, run->slowdown)) &&
                          xt_run_bears_out(run, all.new_ns - all.old_ns);
    XT_TRY(find_slowed(changes, run, factor));
    changes->regressed &= !changes->relabelled;
    /* Where the machine or new labels had a hand in it, only a regression is blamed on layers. */
    if ((run->gauged || run->busy || changes->relabelled) && run->kind != XT_REGRESSION &&
        !changes->regressed && !changes->ops_slower)
        changes->layers.count = changes->blocks.count = 0;
    return NULL;
}

void xt_layer_changes_release(xt_layer_changes *changes)
{
    xt_blocks_release(&changes->tree);
    *changes = (xt_layer_changes){0};
}
