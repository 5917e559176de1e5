/* The tables for people: the workloads' latency first, and then their layers or the ops. */
#include "analysis/listing/listing.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <inttypes.h>

static void add_time(xt_text_table *cells, int64_t ns)
{
    xt_text_table_add(cells, "%s", xt_known_duration_text(ns).text);
}

static void write_workloads(xt_listing *listing)
{
    static const xt_column columns[] = {{"Workload", XT_LEFT},     {"Runs", XT_RIGHT},
                                        {"Median", XT_RIGHT},      {"p90", XT_RIGHT},
                                        {"Mean", XT_RIGHT},        {"In ops", XT_RIGHT},
                                        {"Outside ops", XT_RIGHT}, {"Devices", XT_LEFT}};
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < listing->workload_count; i++) {
        const xt_workload_row *row = &listing->workloads[i];
        size_t length = strlen(row->about.devices);
        xt_text_table_add(&cells, "%s", xt_workload_title(row->about.name));
        xt_text_table_add(&cells, "%" PRIu64, row->about.runs);
        add_time(&cells, row->about.median_ns);
        xt_text_table_style(&cells, XT_BOLD);
        add_time(&cells, row->about.p90_ns);
        add_time(&cells, row->about.mean_ns);
        add_time(&cells, row->about.ops_ns);
        add_time(&cells, row->outside_ns);
        length -= length && row->about.devices[length - 1] == '@';
        xt_text_table_add(&cells, "%.*s", (int)length, row->about.devices);
        xt_text_table_style(&cells, XT_DIM);
    }
    xt_output_table(&listing->output, &cells);
}

static void add_layer(const xt_listing *listing, const xt_workload_row *workload,
                      const exectime_layer *layer, xt_text_table *cells)
{
    bool whole_labels = listing->depth == XT_WHOLE_LABELS;
    add_time(cells, layer->per_run_ns);
    add_time(cells, layer->per_run_ns < 0 ? layer->self_ns : -1);
    xt_text_table_add(cells, "%s",
                      xt_share_text((double)layer->self_ns, (double)workload->self_ns).text);
    xt_text_table_style(cells, layer->self_ns >= workload->self_ns / 10 ? XT_BOLD : XT_PLAIN);
    xt_text_table_add(cells, "%" PRIu64, layer->count);
    add_time(cells, whole_labels ? layer->median_ns : -1);
    xt_add_rate_cells(cells, xt_layer_rates(layer));
    bool named = xt_devices_count(workload->about.devices) > 1 && layer->backend && layer->device;
    xt_text_table_add(cells, "%s",
                      named ? xt_name_backend(listing->table, layer->backend, layer->device).text
                            : "");
    xt_text_table_add(cells, "%s", whole_labels ? layer->op : "");
    xt_text_table_add(cells, "%s", layer->label);
}

static void write_remarks(xt_output *output, const xt_workload_row *workload)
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

static exectime_status *write_layers(xt_listing *listing, const xt_workload_row *workload)
{
    const xt_column columns[] = {
        {"Per run", XT_RIGHT}, {"Self", XT_RIGHT},
        {"Share", XT_RIGHT},   {"Count", XT_RIGHT},
        {"Median", XT_RIGHT},  {"GFLOP/s", XT_RIGHT},
        {"GB/s", XT_RIGHT},    {"Backend", XT_LEFT},
        {"Op", XT_LEFT},       {listing->depth == XT_WHOLE_LABELS ? "Layer" : "Block", XT_LEFT}};
    xt_layer_rows rows;
    exectime_status *status = xt_listed_layers(listing, workload, &rows);
    if (!status && (rows.count || workload->unlabelled_ns)) {
        putc('\n', listing->output.stream);
        if (listing->workload_count > 1)
            xt_output_line(&listing->output, "%s on %s:", xt_workload_title(workload->about.name),
                           workload->about.devices);
        xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
        for (size_t i = 0; i < rows.count; i++)
            add_layer(listing, workload, &rows.items[i], &cells);
        xt_output_table(&listing->output, &cells);
        write_remarks(&listing->output, workload);
    }
    xt_layer_rows_release(&rows);
    return status;
}

exectime_status *xt_write_tables(xt_listing *listing)
{
    const xt_table *table = listing->table;
    bool of_ops = listing->by == XT_BY_ENTRY || listing->by == XT_BY_OP;
    if (!table->workloads && (!table->series || !of_ops))
        fputs(table->series ? "The store has entries, but no runs or layers.\n"
                            : "The store is empty.\n",
              listing->output.stream);
    write_workloads(listing);
    if (of_ops)
        return xt_write_op_table(listing);
    if (listing->by == XT_BY_WORKLOAD)
        listing->written = listing->workload_count;
    for (size_t i = 0; listing->by == XT_BY_LAYER && i < listing->workload_count; i++)
        XT_TRY(write_layers(listing, &listing->workloads[i]));
    return NULL;
}
