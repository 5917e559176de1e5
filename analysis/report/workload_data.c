/* The report's workloads. One array has them all: an object for each workload, followed by a row
 * for each of its blocks and then for each of its layers. */
#include "analysis/report/workload_data.h"

#include "analysis/blocks/twins.h"
#include "analysis/report/data.h"
#include "analysis/shared/op_kinds.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"

enum { MOST_SLOWED = 1000, MOST_ROWS = 200 };

static json_object *histogram_json(const xt_stats *latency)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < latency->times.length; i++) {
        const xt_bucket *bucket = &latency->times.buckets[i];
        int64_t ns = xt_bucket_middle_ns(bucket->index);
        ns = ns < latency->min_ns ? latency->min_ns : ns > latency->max_ns ? latency->max_ns : ns;
        xt_json_put(&array, NULL, xt_report_numbers((int64_t[]){ns, (int64_t)bucket->count}, 2));
    }
    return array;
}

static json_object *slowed_json(const xt_run_change *change, bool blocks)
{
    const xt_slowed_list *list = blocks ? &change->parts.blocks : &change->parts.layers;
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < list->count && i < MOST_SLOWED; i++)
        xt_json_put(&array, NULL, xt_slowed_layer_to_json(change, &list->items[i], blocks));
    return array;
}

static json_object *remarks_json(const xt_workload_row *row)
{
    json_object *array = json_object_new_array();
    char text[XT_REMARK_SIZE];
    for (xt_remark remark = 0; remark < XT_REMARKS; remark++)
        if (xt_workload_remark(row, remark, text))
            xt_json_put_text(&array, NULL, text);
    return array;
}

static json_object *row_json(const xt_layer_row *row)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "layer", row->layer.label);
    xt_json_put_text(&object, "op", row->layer.op);
    xt_json_put_text(&object, "kernel", row->kernel);
    xt_json_put_integer(&object, "ns", xt_ns_from_double(row->per_run_ns));
    xt_json_put_integer(&object, "idle_ns", xt_ns_from_double(row->idle_ns));
    xt_json_put_integer(&object, "sync_ns", xt_ns_from_double(row->sync_ns));
    xt_json_put_integer(&object, "peak_bytes", row->peak_bytes);
    xt_json_put_text(&object, "stands_out", row->odd_label);
    xt_json_put(&object, "factor", xt_json_fraction(row->odd_factor));
    return object;
}

/* The first of the folded layers that have more to show than their time, or else of the kernels. */
static json_object *notable_json(const xt_workload *workload, bool kernels)
{
    const xt_layer_choice choice = {.fold = true, .waits = true};
    xt_layer_rows rows;
    exectime_status *status =
        (kernels ? xt_kernel_rows_of : xt_layer_rows_of)(workload, &choice, &rows);
    json_object *array = status ? NULL : json_object_new_array();
    for (size_t i = 0, count = 0; array && i < rows.count && count < MOST_ROWS; i++) {
        const xt_layer_row *row = &rows.items[i];
        if (kernels || row->odd_label || row->idle_ns + row->sync_ns > 0 || row->peak_bytes) {
            xt_json_put(&array, NULL, row_json(row));
            count++;
        }
    }
    exectime_status_free(status);
    xt_layer_rows_release(&rows);
    return array;
}

static json_object *workload_json(const xt_workload_row *row, const xt_run_change *change,
                                  const xt_blocks *tree)
{
    json_object *object = xt_workload_to_json(row);
    xt_json_put(&object, "histogram", histogram_json(xt_workload_latency(row->source)));
    xt_json_put(&object, "remarks", remarks_json(row));
    xt_json_put(&object, "notable", notable_json(row->source, false));
    xt_json_put(&object, "kernels", notable_json(row->source, true));
    xt_json_put_integer(&object, "block_count", (int64_t)tree->count);
    xt_json_put_integer(&object, "layer_count", HASH_COUNT(row->source->layers));
    if (change) {
        xt_json_put(&object, "change", xt_run_change_to_json(change));
        xt_json_put(&object, "old_histogram",
                    histogram_json(xt_workload_latency(change->before->source)));
        xt_json_put(&object, "slowed_blocks", slowed_json(change, true));
        xt_json_put(&object, "slowed_layers", slowed_json(change, false));
    }
    return object;
}

/* Twins' names are cut at the same separator as the block's. */
static const char *last_part(const char *name, const xt_block *block)
{
    const char *cut = block->parent ? strrchr(name, block->label[block->start]) : NULL;
    return cut ? cut : name;
}

/* Its parent; its part of the label, with the separator; the same for its twins together, or null
 * if it has none; then its change, if that is known. */
static json_object *block_json(const xt_block *block, const xt_family *twins,
                               const xt_layer_sum *sums)
{
    size_t start = block->parent ? block->parent->length : 0;
    json_object *row = json_object_new_array();
    xt_json_put_integer(&row, NULL, block->parent ? (int64_t)block->parent->index : -1);
    xt_json_put(&row, NULL,
                json_object_new_string_len(block->label + start, (int)(block->length - start)));
    xt_json_put_text(&row, NULL, twins->count > 1 ? last_part(twins->name, block) : NULL);
    if (sums) {
        xt_time_change time = xt_layer_sum_change(&sums[block->index]);
        xt_json_put_integer(&row, NULL, xt_ns_from_double(time.old_ns));
        xt_json_put_integer(&row, NULL, xt_ns_from_double(time.new_ns));
        xt_json_put_integer(&row, NULL, xt_ns_from_double(time.noise_ns));
    }
    return row;
}

/* The block is NULL for ops without a label. */
static json_object *layer_json(const xt_workload *workload, const xt_layer *layer,
                               const xt_block *block, bool one_device)
{
    const xt_stats *times = &layer->stats.times;
    bool own = xt_has_own_amounts(times->self_ns, times->total_ns);
    const int64_t numbers[] = {block ? (int64_t)block->index : -1,
                               (int64_t)times->count,
                               times->self_ns,
                               times->total_ns,
                               own && xt_op_computes(layer->key.op) ? (int64_t)layer->stats.work
                                                                    : 0,
                               own ? (int64_t)layer->stats.bytes : 0,
                               xt_stats_percentile(times, 50),
                               (int64_t)xt_layer_timed_runs(workload, layer)};
    json_object *row = xt_report_numbers(numbers, XT_LENGTH(numbers));
    xt_json_put_text(&row, NULL, layer->key.op);
    xt_json_put_text(&row, NULL, layer->key.backend);
    if (!one_device)
        xt_json_put_text(&row, NULL, layer->key.device);
    return row;
}

static exectime_status *find_block(xt_blocks *tree, const xt_layer *layer, xt_block **block)
{
    *block = NULL;
    return layer->key.label[0] ? xt_blocks_add(tree, layer->key.label, 0, 0, block) : NULL;
}

static exectime_status *write_blocks(xt_blocks *tree, const xt_layer_sum *sums,
                                     xt_json_lines *lines)
{
    xt_twin *twins;
    if (!XT_ARENA_NEW(&tree->arena, twins, tree->count))
        return xt_no_memory();
    for (const xt_block *block = tree->first; block; block = block->hh.next)
        if (!(twins[block->index].label = xt_block_name(tree, block)))
            return xt_no_memory();
    xt_family *families;
    size_t count;
    XT_TRY(xt_fold(twins, tree->count, &tree->arena, &families, &count));
    for (const xt_block *block = tree->first; block; block = block->hh.next)
        xt_json_lines_add(lines, block_json(block, &families[twins[block->index].family], sums));
    return NULL;
}

static exectime_status *write_with_tree(const xt_workload_row *row, const xt_run_change *change,
                                        xt_blocks *tree, xt_json_lines *lines)
{
    xt_block *found;
    for (const xt_layer *layer = row->source->layers; layer; layer = layer->hh.next)
        XT_TRY(find_block(tree, layer, &found));
    xt_json_lines_add(lines, workload_json(row, change, tree));
    XT_TRY(write_blocks(tree, change ? change->parts.whole : NULL, lines));
    bool one_device = xt_devices_count(row->about.devices) < 2;
    for (const xt_layer *layer = row->source->layers; layer; layer = layer->hh.next) {
        XT_TRY(find_block(tree, layer, &found));
        xt_json_lines_add(lines, layer_json(row->source, layer, found, one_device));
    }
    return NULL;
}

/* A comparison's tree has all labels already, and its sums go by that tree's indices. */
static exectime_status *write_workload(const xt_workload_row *row, xt_run_change *change,
                                       xt_json_lines *lines)
{
    xt_blocks own = {0};
    exectime_status *status = write_with_tree(
        row, change, change && change->parts.whole ? &change->parts.tree : &own, lines);
    xt_blocks_release(&own);
    return status;
}

exectime_status *xt_report_write_workloads(const xt_table *table, xt_diff *diff, xt_output *output)
{
    xt_json_lines lines = xt_report_begin_data(output, "workloads");
    xt_workload_row *rows = NULL;
    size_t count = 0;
    exectime_status *status = diff ? NULL : xt_workload_rows(table, &rows, &count);
    for (size_t i = 0; !status && i < count; i++)
        status = write_workload(&rows[i], NULL, &lines);
    free(rows);
    for (size_t i = 0; !status && diff && i < diff->run_count; i++) {
        xt_run_change *change = &diff->runs[i];
        if (!change->after)
            continue;
        xt_workload_row shown = xt_workload_row_of(change->after->source);
        status = write_workload(&shown, change->before ? change : NULL, &lines);
    }
    xt_report_end_data(&lines);
    return status;
}
