/* The tables of a workload's layers, blocks and kernels. */
#include "analysis/listing/listing.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <inttypes.h>

enum { MOST_PARTS = 6, MOST_ODD_TWINS = 2, KERNELS_UNDER_LAYERS = 5 };

/* A repeated block with this share shows its parts that have a tenth of that. */
#define OPENED_SHARE 0.1

static void add_time(xt_text_table *cells, double ns, bool shown)
{
    xt_text_table_add(cells, "%s", shown ? xt_duration_text(xt_ns_from_double(ns)).text : "");
}

/* Per run, Self, Share and Repeats. */
static void add_times(const xt_workload_row *workload, const xt_layer_row *row,
                      xt_text_table *cells)
{
    const exectime_layer *layer = &row->layer;
    add_time(cells, row->per_run_ns, layer->count && layer->per_run_ns >= 0);
    add_time(cells, row->per_run_ns, layer->count && layer->per_run_ns < 0);
    xt_text_table_add(cells, "%s",
                      layer->count ? xt_share_text(row->per_run_ns, workload->ops_ns).text : "");
    xt_text_table_style(cells, row->per_run_ns >= workload->ops_ns / 10 ? XT_BOLD : XT_PLAIN);
    xt_text_table_add(cells, "%.0zu", row->repeats > 1 ? row->repeats : 0);
}

static void add_layer(const xt_listing *listing, const xt_workload_row *workload,
                      const xt_layer_row *row, xt_text_table *cells)
{
    const exectime_layer *layer = &row->layer;
    bool is_op = listing->layers.depth == XT_WHOLE_LABELS && layer->count;
    add_times(workload, row, cells);
    add_time(cells, row->idle_ns, row->idle_ns >= 1);
    add_time(cells, row->sync_ns, row->sync_ns >= 1);
    xt_text_table_add(cells, "%s",
                      row->peak_bytes ? xt_size_text((uint64_t)row->peak_bytes).text : "");
    xt_text_table_add(cells, "%" PRIu64, layer->count);
    add_time(cells, (double)layer->median_ns, is_op);
    xt_add_rate_cells(cells, xt_layer_rates(layer));
    bool named = xt_devices_count(workload->about.devices) > 1 && layer->backend && layer->device;
    xt_text_table_add(cells, "%s",
                      named ? xt_name_backend(listing->table, layer->backend, layer->device).text
                            : "");
    xt_text_table_add(cells, "%s", is_op ? layer->op : "");
    xt_text_table_add(cells, "%s%s", row->within ? "  " : "", layer->label);
}

static void add_parts(const xt_listing *listing, const xt_workload_row *workload,
                      const xt_layer_rows *rows, const xt_layer_row *block, xt_text_table *cells)
{
    double least_ns = OPENED_SHARE * workload->ops_ns;
    if (block->repeats < 2 || block->per_run_ns < least_ns)
        return;
    const xt_layer_row *part = rows->parts;
    for (size_t shown = 0, i = 0; i < rows->part_count && shown < MOST_PARTS; i++) {
        if (part[i].within != block->layer.label || part[i].per_run_ns < least_ns / 10)
            continue;
        add_layer(listing, workload, &part[i], cells);
        shown++;
    }
}

static void write_odd_twins(xt_output *output, const xt_layer_rows *rows)
{
    const char *last = "";
    for (size_t shown = 0, i = 0; i < rows->count && shown < MOST_ODD_TWINS; i++) {
        const xt_layer_row *row = &rows->items[i];
        if (!row->odd_count || strcmp(row->odd_label, last) == 0)
            continue;
        char others[64] = "";
        if (row->odd_count > 1)
            snprintf(others, sizeof others, " %zu of the %zu stand out.", row->odd_count,
                     row->repeats);
        xt_output_line(output, "%s stands out: it takes %s the time of its twins.%s",
                       row->odd_label, xt_factor_text(row->odd_factor).text, others);
        last = row->odd_label;
        shown++;
    }
}

static void write_what_is_missing(xt_output *output, const xt_workload_row *workload)
{
    if (workload->unlabelled_ns)
        xt_output_line(
            output, "Ops without a label take %s of the time in ops.",
            xt_share_text((double)workload->unlabelled_ns, (double)workload->self_ns).text);
    if (workload->folded_samples)
        xt_output_line(output,
                       "\"%s\" has the %" PRIu64
                       " sample%s whose labels came after the first %d layers.",
                       XT_FOLDED_LABEL, workload->folded_samples,
                       xt_plural(workload->folded_samples), XT_MAX_LAYERS);
}

static void write_heading(xt_listing *listing, const xt_workload_row *workload)
{
    putc('\n', listing->output.stream);
    if (listing->workload_count > 1)
        xt_output_line(&listing->output, "%s on %s:", xt_workload_title(workload->about.name),
                       workload->about.devices);
}

static void write_layers(xt_listing *listing, const xt_workload_row *workload,
                         const xt_layer_rows *rows)
{
    const xt_column columns[] = {
        {"Per run", XT_RIGHT},
        {"Self", XT_RIGHT},
        {"Share", XT_RIGHT},
        {"Repeats", XT_RIGHT},
        {"Idle", XT_RIGHT},
        {"Sync", XT_RIGHT},
        {"Peak memory", XT_RIGHT_OPTIONAL},
        {"Count", XT_RIGHT_OPTIONAL},
        {"Median", XT_RIGHT_OPTIONAL},
        {"GFLOP/s", XT_RIGHT_OPTIONAL},
        {"GB/s", XT_RIGHT_OPTIONAL},
        {"Backend", XT_LEFT},
        {"Op", XT_LEFT},
        {listing->layers.depth == XT_WHOLE_LABELS ? "Layer" : "Block", XT_LEFT}};
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < rows->count; i++) {
        add_layer(listing, workload, &rows->items[i], &cells);
        add_parts(listing, workload, rows, &rows->items[i], &cells);
    }
    write_heading(listing, workload);
    xt_output_table(&listing->output, &cells);
    write_odd_twins(&listing->output, rows);
    write_what_is_missing(&listing->output, workload);
}

static void write_kernels(xt_listing *listing, const xt_workload_row *workload,
                          const xt_layer_rows *rows, size_t most)
{
    static const xt_column columns[] = {{"Per run", XT_RIGHT},        {"Self", XT_RIGHT},
                                        {"Share", XT_RIGHT},          {"Repeats", XT_RIGHT},
                                        {"Count", XT_RIGHT_OPTIONAL}, {"Op", XT_LEFT_OPTIONAL},
                                        {"Layer", XT_LEFT},           {"Kernel", XT_LEFT}};
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (const xt_layer_row *row = rows->items; row < rows->items + rows->count && most--; row++) {
        add_times(workload, row, &cells);
        xt_text_table_add(&cells, "%" PRIu64, row->layer.count);
        xt_text_table_add(&cells, "%s", row->layer.op);
        xt_text_table_add(&cells, "%s", row->layer.label);
        xt_text_table_add(&cells, "%s", row->kernel);
    }
    xt_output_table(&listing->output, &cells);
}

static exectime_status *write_heaviest_kernels(xt_listing *listing, const xt_workload_row *workload)
{
    xt_layer_rows rows;
    exectime_status *status = xt_kernel_rows_of(workload->source, &listing->layers, &rows);
    if (!status && rows.count) {
        putc('\n', listing->output.stream);
        write_kernels(listing, workload, &rows, KERNELS_UNDER_LAYERS);
    }
    xt_layer_rows_release(&rows);
    return status;
}

exectime_status *xt_write_layer_tables(xt_listing *listing, const xt_workload_row *workload)
{
    xt_layer_rows rows;
    exectime_status *status = xt_listed_layers(listing, workload, &rows);
    if (!status && listing->by == XT_BY_KERNEL && rows.count) {
        write_heading(listing, workload);
        write_kernels(listing, workload, &rows, SIZE_MAX);
    } else if (!status && listing->by == XT_BY_LAYER && (rows.count || workload->unlabelled_ns)) {
        write_layers(listing, workload, &rows);
        if (listing->layers.depth == XT_WHOLE_LABELS && !listing->filter.backend)
            status = write_heaviest_kernels(listing, workload);
    }
    xt_layer_rows_release(&rows);
    return status;
}
