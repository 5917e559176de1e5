#include "analysis/shared/workloads.h"

#include "analysis/shared/output.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
#include "store/store.h"

exectime_status *xt_private_copy(exectime_store *store, const char *workload, exectime_store **copy)
{
    const exectime_selection selection = {.struct_size = sizeof selection, .workload = workload};
    return exectime_store_select(store, &selection, copy);
}

int64_t xt_per_run_ns(const xt_workload *workload, int64_t total_ns)
{
    return workload->timed_runs ? total_ns / (int64_t)workload->timed_runs : -1;
}

static int64_t percentile(const xt_stats *stats, unsigned percent)
{
    return stats->count ? xt_stats_percentile(stats, percent) : -1;
}

static xt_workload_row describe_workload(const xt_workload *workload)
{
    xt_workload_row row = {.source = workload};
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next) {
        const xt_stats *times = &layer->stats.times;
        row.self_ns = xt_add_ns(row.self_ns, times->self_ns);
        if (!layer->key.label[0])
            row.unlabelled_ns = xt_add_ns(row.unlabelled_ns, times->self_ns);
        if (strcmp(layer->key.label, XT_FOLDED_LABEL) == 0)
            row.folded_samples = xt_add_count(row.folded_samples, times->count);
    }
    const xt_stats *latency = &workload->latency;
    row.about = (exectime_workload){
        .struct_size = sizeof row.about,
        .name = workload->key.name,
        .devices = workload->key.devices,
        .runs = latency->count,
        .timed_runs = workload->timed_runs,
        .median_ns = percentile(latency, 50),
        .p90_ns = percentile(latency, 90),
        .p99_ns = percentile(latency, 99),
        .min_ns = percentile(latency, 0),
        .max_ns = percentile(latency, 100),
        .mean_ns = latency->count ? latency->total_ns / (int64_t)latency->count : -1,
        .ops_ns = xt_per_run_ns(workload, row.self_ns),
    };
    /* Ops that overlap, or were timed in other runs, can add up to more than a run. */
    bool known = row.about.ops_ns >= 0 && row.about.mean_ns >= row.about.ops_ns;
    row.outside_ns = known ? row.about.mean_ns - row.about.ops_ns : -1;
    return row;
}

static int compare_workloads(const void *left, const void *right)
{
    const xt_workload_row *a = left;
    const xt_workload_row *b = right;
    return xt_workload_key_compare(&a->source->key, &b->source->key);
}

exectime_status *xt_workload_rows(const xt_table *table, xt_workload_row **rows, size_t *count)
{
    *count = 0;
    if (!(*rows = calloc(HASH_COUNT(table->workloads) + 1, sizeof **rows)))
        return xt_no_memory();
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next)
        (*rows)[(*count)++] = describe_workload(workload);
    qsort(*rows, *count, sizeof **rows, compare_workloads);
    return NULL;
}

json_object *xt_workload_to_json(const xt_workload_row *row)
{
    const exectime_workload *about = &row->about;
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "workload", about->name);
    xt_json_put_integer(&object, "runs", (int64_t)about->runs);
    xt_json_put_known(&object, "median_ns", about->median_ns);
    xt_json_put_known(&object, "p90_ns", about->p90_ns);
    xt_json_put_known(&object, "ops_ns", about->ops_ns);
    xt_json_put_known(&object, "outside_ops_ns", row->outside_ns);
    xt_json_put_known(&object, "mean_ns", about->mean_ns);
    xt_json_put_known(&object, "min_ns", about->min_ns);
    xt_json_put_known(&object, "p99_ns", about->p99_ns);
    xt_json_put_known(&object, "max_ns", about->max_ns);
    xt_json_put_integer(&object, "timed_runs", (int64_t)about->timed_runs);
    xt_json_put_integer(&object, "folded_samples", (int64_t)row->folded_samples);
    xt_json_put_text(&object, "devices", about->devices);
    return object;
}

static exectime_layer describe_layer(const xt_layer *layer)
{
    const xt_stats *times = &layer->stats.times;
    return (exectime_layer){.struct_size = sizeof(exectime_layer),
                            .label = layer->key.label,
                            .op = layer->key.op,
                            .backend = layer->key.backend,
                            .device = layer->key.device,
                            .count = times->count,
                            .work = layer->stats.work,
                            .bytes = layer->stats.bytes,
                            .total_ns = times->total_ns,
                            .self_ns = times->self_ns,
                            .median_ns = xt_stats_percentile(times, 50)};
}

static const char *if_same(const char *text, const char *other)
{
    return text && strcmp(text, other) == 0 ? text : NULL;
}

/* A block's total and median are sums of self times, so that nested layers count once. */
static void add_to_block(exectime_layer *block, const exectime_layer *layer)
{
    if (!block->count)
        *block = (exectime_layer){.struct_size = sizeof *block,
                                  .op = layer->op,
                                  .backend = layer->backend,
                                  .device = layer->device};
    block->op = if_same(block->op, layer->op);
    block->backend = if_same(block->backend, layer->backend);
    block->device = if_same(block->device, layer->device);
    block->count = xt_add_count(block->count, layer->count);
    block->work = xt_add_count(block->work, layer->work);
    block->bytes = xt_add_count(block->bytes, layer->bytes);
    block->total_ns = block->self_ns = xt_add_ns(block->self_ns, layer->self_ns);
    double own = layer->total_ns ? (double)layer->self_ns / (double)layer->total_ns : 1;
    block->median_ns =
        xt_add_ns(block->median_ns, xt_ns_from_double(own * (double)layer->median_ns));
}

static exectime_status *roll_up(xt_layer_rows *rows, size_t depth)
{
    xt_blocks *blocks = &rows->blocks;
    xt_block **places;
    if (!XT_ARENA_NEW(&blocks->arena, places, rows->count))
        return xt_no_memory();
    for (size_t i = 0; i < rows->count; i++)
        XT_TRY(xt_blocks_add(blocks, rows->items[i].label, depth, (double)rows->items[i].self_ns,
                             &places[i]));
    size_t *positions; /* of each block's row, from 1 */
    if (!XT_ARENA_NEW(&blocks->arena, positions, blocks->count))
        return xt_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const xt_block *block =
            depth == XT_MAIN_BLOCKS ? xt_main_block(blocks, places[i]) : places[i];
        exectime_layer layer = rows->items[i];
        if (!positions[block->index]) {
            rows->items[count] = (exectime_layer){0};
            positions[block->index] = ++count;
        }
        exectime_layer *row = &rows->items[positions[block->index] - 1];
        add_to_block(row, &layer);
        if (!row->label && !(row->label = xt_block_name(blocks, block)))
            return xt_no_memory();
    }
    rows->count = count;
    return NULL;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_layers(const void *left, const void *right)
{
    const exectime_layer *a = left;
    const exectime_layer *b = right;
    int order = (a->self_ns < b->self_ns) - (a->self_ns > b->self_ns);
    order = order ? order : strcmp(a->label, b->label);
    order = order ? order : compare_texts(a->op, b->op);
    order = order ? order : compare_texts(a->backend, b->backend);
    return order ? order : compare_texts(a->device, b->device);
}

exectime_status *xt_layer_rows_of(const xt_workload *workload, const xt_filter *filter,
                                  size_t depth, xt_layer_rows *rows)
{
    *rows = (xt_layer_rows){.items = calloc(HASH_COUNT(workload->layers) + 1, sizeof *rows->items)};
    if (!rows->items)
        return xt_no_memory();
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next)
        if (layer->key.label[0] && xt_filter_matches_layer(filter, &layer->key))
            rows->items[rows->count++] = describe_layer(layer);
    if (depth != XT_WHOLE_LABELS)
        XT_TRY(roll_up(rows, depth));
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i].per_run_ns = xt_per_run_ns(workload, rows->items[i].self_ns);
    qsort(rows->items, rows->count, sizeof *rows->items, compare_layers);
    return NULL;
}

void xt_layer_rows_release(xt_layer_rows *rows)
{
    free(rows->items);
    xt_blocks_release(&rows->blocks);
    *rows = (xt_layer_rows){0};
}

static exectime_status *visit_workload(const xt_workload_row *row, exectime_workload_fn visit,
                                       void *user)
{
    XT_TRY(visit(user, &row->about, NULL));
    xt_layer_rows layers;
    exectime_status *status =
        xt_layer_rows_of(row->source, &(xt_filter){0}, XT_WHOLE_LABELS, &layers);
    for (size_t i = 0; !status && i < layers.count; i++)
        status = visit(user, &row->about, &layers.items[i]);
    xt_layer_rows_release(&layers);
    return status;
}

exectime_status *exectime_store_visit_workloads(exectime_store *store, exectime_workload_fn visit,
                                                void *user)
{
    if (!store || !visit)
        return xt_null_argument(__func__);
    exectime_store *copy;
    XT_TRY(xt_private_copy(store, NULL, &copy));
    xt_workload_row *rows;
    size_t count;
    exectime_status *status = xt_workload_rows(&copy->table, &rows, &count);
    for (size_t i = 0; !status && i < count; i++)
        status = visit_workload(&rows[i], visit, user);
    free(rows);
    exectime_store_free(copy);
    return status;
}
