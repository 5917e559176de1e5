/* Entries and ops as rows, with their rates and their time per run. */
#include "analysis/listing/listing.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <inttypes.h>

#define FLOP_PER_WORK 2 /* a multiply and an add */

static int64_t per_second(double amount, double ns)
{
    return amount > 0 && ns > 0 ? xt_ns_from_double(amount * XT_SECOND / ns + 0.5) : -1;
}

xt_rates xt_layer_rates(const exectime_layer *layer)
{
    double ns = (double)layer->total_ns;
    bool copies = layer->op && strcmp(layer->op, XT_TRANSFER_OP) == 0;
    return (xt_rates){per_second(FLOP_PER_WORK * (double)layer->work, ns),
                      per_second((double)layer->bytes / (copies ? 2 : 1), ns)};
}

/* Of one entry, or of all of a series for NULL. Entries that lack an amount do not thin it out. */
static xt_rates rates_of(const xt_series *series, const xt_entry *only)
{
    double work = 0, work_ns = 0, bytes = 0, bytes_ns = 0;
    for (const xt_entry *entry = only ? only : series->entries; entry;
         entry = only ? NULL : entry->hh.next) {
        work += (double)entry->work * (double)entry->stats.count;
        bytes += (double)entry->size * (double)entry->stats.count;
        work_ns += entry->work ? (double)entry->stats.total_ns : 0;
        bytes_ns += entry->size ? (double)entry->stats.total_ns : 0;
    }
    /* A transfer's size counts each byte twice. */
    return (xt_rates){per_second(FLOP_PER_WORK * work, work_ns),
                      per_second(bytes / (series->key.transfer ? 2 : 1), bytes_ns)};
}

/* In thousands of millions, and with no help from the locale. */
static void add_rate_cell(xt_text_table *cells, int64_t rate)
{
    int64_t hundredths = (rate / 5000000 + 1) / 2;
    int64_t tenths = (rate / 50000000 + 1) / 2;
    if (rate < 0 || !hundredths)
        xt_text_table_add(cells, "%s", rate < 0 ? "" : "<0.01");
    else if (hundredths < 1000)
        xt_text_table_add(cells, "%" PRId64 ".%02" PRId64, hundredths / 100, hundredths % 100);
    else if (tenths < 1000)
        xt_text_table_add(cells, "%" PRId64 ".%" PRId64, tenths / 10, tenths % 10);
    else
        xt_text_table_add(cells, "%" PRId64, (rate / 500000000 + 1) / 2);
}

void xt_add_rate_cells(xt_text_table *cells, xt_rates rates)
{
    add_rate_cell(cells, rates.flop);
    add_rate_cell(cells, rates.bytes);
}

static double self_ns_of(const xt_table *table, xt_series_key key, bool quantized)
{
    key.quantized = quantized;
    const xt_series *series = xt_table_find(table, &key);
    double ns = 0;
    for (const xt_entry *entry = series ? series->entries : NULL; entry; entry = entry->hh.next)
        ns += (double)entry->stats.self_ns;
    return ns;
}

/* From the layers, as entries may also hold samples from outside any run. Layers do not say
 * whether they were quantized, so an op's two forms share its time as their entries do. */
static int64_t op_per_run_ns(const xt_op_rows *rows, const xt_op_row *op)
{
    xt_series_key key = op->row.series->key;
    key.quantized = false;
    if (!op->row.entry || !op->whole->workload || !xt_table_find(&rows->layers, &key))
        return -1;
    double both = self_ns_of(&rows->sums, key, false) + self_ns_of(&rows->sums, key, true);
    double part = both > 0 ? (double)op->row.entry->stats.self_ns / both : 0;
    return xt_per_run_ns(op->whole->workload,
                         xt_ns_from_double(part * self_ns_of(&rows->layers, key, false)));
}

int xt_op_row_compare_totals(const void *left, const void *right)
{
    const xt_row *a = &((const xt_op_row *)left)->row;
    const xt_row *b = &((const xt_op_row *)right)->row;
    int64_t a_ns = a->entry ? a->entry->stats.total_ns : -1;
    int64_t b_ns = b->entry ? b->entry->stats.total_ns : -1;
    int order = (a_ns < b_ns) - (a_ns > b_ns);
    return order ? order : xt_row_compare_keys(a, b);
}

static bool is_listed(const xt_listing *listing, const xt_op_rows *rows, xt_series_key key)
{
    key.quantized = false;
    return xt_filter_matches(&listing->filter, &key) &&
           (!listing->of_workload || xt_table_find(&rows->layers, &key));
}

static void add_row(const xt_listing *listing, const xt_table *entries, xt_row row,
                    xt_op_rows *rows)
{
    xt_op_row *item = &rows->items[rows->count++];
    *item = (xt_op_row){row, xt_device_total_of(rows->wholes, row.series), .per_run_ns = -1};
    if (listing->by == XT_BY_ENTRY) {
        item->rates = rates_of(row.series, row.entry);
    } else {
        item->rates = rates_of(xt_table_find(entries, &row.series->key), NULL);
        item->per_run_ns = op_per_run_ns(rows, item);
    }
}

exectime_status *xt_op_rows_of(xt_listing *listing, xt_op_rows *rows)
{
    *rows = (xt_op_rows){0};
    bool summed = listing->by != XT_BY_ENTRY;
    if (summed || listing->of_workload)
        XT_TRY(xt_table_of_layers(listing->table, &rows->layers));
    if (!summed && listing->of_workload)
        xt_output_note(&listing->output, "these are the entries of the ops that the workload ran; "
                                         "other workloads may have added to them");
    const xt_table *entries = summed && listing->of_workload ? &rows->layers : listing->table;
    if (summed)
        XT_TRY(xt_table_sum_by_op(entries, &rows->sums));
    XT_TRY(xt_device_totals_new(entries, listing->table->workloads, &rows->wholes));

    xt_row *all;
    size_t count;
    XT_TRY(xt_table_rows(summed ? &rows->sums : entries, &all, &count));
    rows->items = calloc(count + 1, sizeof *rows->items);
    for (size_t i = 0; rows->items && i < count; i++)
        if (is_listed(listing, rows, all[i].series->key))
            add_row(listing, entries, all[i], rows);
    free(all);
    if (!rows->items)
        return xt_no_memory();
    if (listing->top != SIZE_MAX)
        qsort(rows->items, rows->count, sizeof *rows->items, xt_op_row_compare_totals);
    rows->count = rows->count < listing->top ? rows->count : listing->top;
    listing->written += rows->count;
    return NULL;
}

void xt_op_rows_release(xt_op_rows *rows)
{
    free(rows->items);
    xt_table_release(&rows->layers);
    xt_table_release(&rows->sums);
    xt_device_totals_free(rows->wholes);
}
