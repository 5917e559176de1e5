/* JSON and CSV: the same records, written one at a time. */
#include "analysis/listing/listing.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"

#include <inttypes.h>

#define CSV_LINE_END "\r\n"

static const char *const op_columns[] = {
    "backend",   "device",     "kind",       "op",          "to",     "to_device",
    "quantized", "size",       "shape",      "unsupported", "count",  "total_ns",
    "self_ns",   "median_ns",  "min_ns",     "max_ns",      "p90_ns", "host_ns",
    "work",      "per_run_ns", "flop_per_s", "bytes_per_s", NULL,
};
static const char *const workload_columns[] = {
    "workload", "runs",         "median_ns",    "p90_ns",      "ops_ns",       "outside_ops_ns",
    "mean_ns",  "min_ns",       "p99_ns",       "max_ns",      "timed_runs",   "folded_samples",
    "devices",  "busy",         "waited_share", "unwaited_ns", "reference_ns", "slowed",
    "means",    "skipped_runs", "peak_bytes",   "items",       NULL,
};
static const char *const layer_columns[] = {
    "workload",   "layer",       "op",
    "backend",    "device",      "count",
    "self_ns",    "median_ns",   "per_run_ns",
    "total_ns",   "work",        "bytes",
    "flop_per_s", "bytes_per_s", "devices",
    "idle_ns",    "sync_ns",     "peak_bytes",
    "repeats",    "stands_out",  "stands_out_factor",
    NULL,
};
static const char *const kernel_columns[] = {
    "workload",  "layer",      "op",      "kernel",  "count", "total_ns",
    "median_ns", "per_run_ns", "repeats", "devices", NULL,
};

typedef struct writer {
    xt_listing *listing;
    const char *const *columns; /* NULL for JSON */
    xt_json_lines lines;
} writer;

/* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. A name
 * that begins with an apostrophe gets one too, so that a reader can always take one off. */
static void write_csv_text(const char *text, FILE *stream)
{
    char first = text[strspn(text, " ")];
    bool guarded = first && strchr("=+-@\t\r\n'", first);
    bool quoted = guarded || strpbrk(text, "\",;\t\r\n");
    fprintf(stream, "%s%s", quoted ? "\"" : "", guarded ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            putc('"', stream);
        putc(*text, stream);
    }
    fputs(quoted ? "\"" : "", stream);
}

static void write_csv_line(const char *const *columns, const json_object *record, FILE *stream)
{
    for (const char *const *column = columns; *column; column++) {
        json_object *value = json_object_object_get(record, *column);
        if (json_object_is_type(value, json_type_string))
            write_csv_text(json_object_get_string(value), stream);
        else if (json_object_is_type(value, json_type_boolean))
            fputs(json_object_get_boolean(value) ? "true" : "false", stream);
        else if (json_object_is_type(value, json_type_double))
            fputs(json_object_get_userdata(value), stream); /* as xt_json_fraction wrote it */
        else if (value)
            fprintf(stream, "%" PRId64, json_object_get_int64(value));
        fputs(column[1] ? "," : CSV_LINE_END, stream);
    }
}

/* Releases the record. False if writing more is of no use. */
static bool write_record(writer *self, json_object *record)
{
    xt_output *output = &self->listing->output;
    if (!self->columns) {
        xt_json_lines_add(&self->lines, record);
    } else if (record) {
        write_csv_line(self->columns, record, output->stream);
        json_object_put(record);
    } else {
        output->out_of_memory = true;
    }
    return !xt_output_failed(output);
}

static void put_rates(json_object **record, xt_rates rates)
{
    xt_json_put_known(record, "flop_per_s", rates.flop);
    xt_json_put_known(record, "bytes_per_s", rates.bytes);
}

static json_object *op_record(const xt_op_row *row, bool summed)
{
    exectime_entry entry = xt_row_describe(row->row);
    json_object *record = xt_entry_to_json(&entry, summed);
    xt_json_put_known(&record, "per_run_ns", row->per_run_ns);
    put_rates(&record, row->rates);
    return record;
}

static exectime_status *write_ops(writer *self)
{
    xt_op_rows rows;
    exectime_status *status = xt_op_rows_of(self->listing, &rows);
    for (size_t i = 0; !status && i < rows.count; i++)
        if (!write_record(self, op_record(&rows.items[i], self->listing->by == XT_BY_OP)))
            break;
    xt_op_rows_release(&rows);
    return status;
}

static json_object *kernel_record(const exectime_workload *workload, const xt_layer_row *row)
{
    json_object *record = json_object_new_object();
    xt_json_put_text(&record, "workload", workload->name);
    xt_json_put_text(&record, "layer", row->layer.label);
    xt_json_put_text(&record, "op", row->layer.op);
    xt_json_put_text(&record, "kernel", row->kernel);
    xt_json_put_integer(&record, "count", (int64_t)row->layer.count);
    xt_json_put_integer(&record, "total_ns", row->layer.total_ns);
    xt_json_put_integer(&record, "median_ns", row->layer.median_ns);
    xt_json_put_known(&record, "per_run_ns", row->layer.per_run_ns);
    xt_json_put_integer(&record, "repeats", (int64_t)row->repeats);
    xt_json_put_text(&record, "devices", workload->devices);
    return record;
}

static json_object *kernels_json(const xt_workload *workload, const xt_layer_row *row)
{
    json_object *array = json_object_new_array();
    for (const xt_kernel_link *link = row->kernels; link; link = link->next) {
        const xt_metric *metric = link->metric;
        if (strcmp(metric->key.op, row->layer.op) != 0)
            continue;
        json_object *object = json_object_new_object();
        xt_json_put_text(&object, "name", metric->key.detail);
        xt_json_put_known(&object, "per_run_ns", xt_per_run_ns(workload, metric->values.total_ns));
        xt_json_put_integer(&object, "count", (int64_t)metric->values.count);
        xt_json_put(&array, NULL, object);
    }
    return array;
}

/* Only what there is, as most layers have none of it. */
static void put_extras(json_object **record, const xt_workload *workload, const xt_layer_row *row)
{
    if (row->idle_ns > 0)
        xt_json_put_integer(record, "idle_ns", xt_ns_from_double(row->idle_ns));
    if (row->sync_ns > 0)
        xt_json_put_integer(record, "sync_ns", xt_ns_from_double(row->sync_ns));
    if (row->peak_bytes)
        xt_json_put_integer(record, "peak_bytes", row->peak_bytes);
    if (row->kernels)
        xt_json_put(record, "kernels", kernels_json(workload, row));
    if (row->odd_label) {
        xt_json_put_text(record, "stands_out", row->odd_label);
        xt_json_put(record, "stands_out_factor", xt_json_fraction(row->odd_factor));
    }
}

static json_object *layer_record(const xt_listing *listing, const xt_workload_row *about,
                                 const xt_layer_row *row)
{
    const exectime_workload *workload = &about->about;
    const exectime_layer *layer = &row->layer;
    if (listing->by == XT_BY_KERNEL)
        return kernel_record(workload, row);
    json_object *record = json_object_new_object();
    xt_json_put_text(&record, "workload", workload->name);
    xt_json_put_text(&record, "layer", layer->label);
    xt_json_put_text(&record, "op", layer->op);
    xt_json_put_text(&record, "backend", layer->backend);
    xt_json_put_text(&record, "device", layer->device);
    xt_json_put_integer(&record, "count", (int64_t)layer->count);
    xt_json_put_integer(&record, "self_ns", layer->self_ns);
    xt_json_put_integer(&record, "median_ns", layer->median_ns);
    xt_json_put_known(&record, "per_run_ns", layer->per_run_ns);
    xt_json_put_integer(&record, "total_ns", layer->total_ns);
    xt_json_put_known(&record, "work", layer->work ? (int64_t)layer->work : -1);
    xt_json_put_integer(&record, "bytes", (int64_t)layer->bytes);
    put_rates(&record, xt_layer_rates(layer));
    xt_json_put_text(&record, "devices", workload->devices);
    if (listing->layers.fold)
        xt_json_put_integer(&record, "repeats", (int64_t)row->repeats);
    put_extras(&record, about->source, row);
    return record;
}

static exectime_status *write_layers(writer *self, const xt_workload_row *workload)
{
    xt_layer_rows rows;
    exectime_status *status = xt_listed_layers(self->listing, workload, &rows);
    for (size_t i = 0; !status && i < rows.count; i++)
        if (!write_record(self, layer_record(self->listing, workload, &rows.items[i])))
            break;
    xt_layer_rows_release(&rows);
    return status;
}

static exectime_status *write_records(writer *self)
{
    xt_listing *listing = self->listing;
    if (listing->by == XT_BY_ENTRY || listing->by == XT_BY_OP)
        return write_ops(self);
    for (size_t i = 0; i < listing->workload_count && !xt_output_failed(&listing->output); i++) {
        if (listing->by != XT_BY_WORKLOAD)
            XT_TRY(write_layers(self, &listing->workloads[i]));
        else
            listing->written += write_record(self, xt_workload_to_json(&listing->workloads[i]));
    }
    return NULL;
}

exectime_status *xt_write_json_records(xt_listing *listing)
{
    writer self = {listing, .lines = {.output = &listing->output}};
    XT_TRY(write_records(&self));
    xt_json_lines_end(&self.lines);
    putc('\n', listing->output.stream);
    return NULL;
}

exectime_status *xt_write_csv_records(xt_listing *listing)
{
    writer self = {listing, .columns = listing->by == XT_BY_WORKLOAD ? workload_columns
                                       : listing->by == XT_BY_LAYER  ? layer_columns
                                       : listing->by == XT_BY_KERNEL ? kernel_columns
                                                                     : op_columns};
    for (const char *const *column = self.columns; *column; column++)
        fprintf(listing->output.stream, "%s%s", *column, column[1] ? "," : CSV_LINE_END);
    return write_records(&self);
}
