/* Entries and ops as rows, with their rates and their time per run. */
#include "analysis/listing/listing.h"
#include "analysis/shared/op_kinds.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#define FLOP_PER_WORK 2 /* a multiply and an add */

static int64_t per_second(double amount, double ns)
{
    return amount > 0 && ns > 0 ? xt_ns_from_double(amount * XT_SECOND / ns + 0.5) : -1;
}

xt_rates xt_layer_rates(const exectime_layer *layer)
{
    double ns = xt_has_own_amounts(layer->self_ns, layer->total_ns) ? (double)layer->total_ns : 0;
    double work = !layer->op || xt_op_computes(layer->op) ? (double)layer->work : 0;
    bool copies = layer->op && strcmp(layer->op, XT_TRANSFER_OP) == 0;
    return (xt_rates){per_second(FLOP_PER_WORK * work, ns),
                      per_second((double)layer->bytes / (copies ? 2 : 1), ns)};
}

/* Of one entry, or of all of a series for NULL. Entries that lack an amount do not thin it out. */
static xt_rates rates_of(const xt_series *series, const xt_entry *only)
{
    double work = 0, work_ns = 0, bytes = 0, bytes_ns = 0;
    for (const xt_entry *entry = only ? only : series->entries; entry;
         entry = only ? NULL : entry->hh.next) {
        work += (double)entry->work * (double)entry->stats.count;
        bytes += (double)xt_entry_bytes(entry) * (double)entry->stats.count;
        work_ns += entry->work ? (double)entry->stats.total_ns : 0;
        bytes_ns += xt_entry_bytes(entry) ? (double)entry->stats.total_ns : 0;
    }
    /* A transfer's size counts each byte twice. */
    bool copies = series->key.transfer || strcmp(series->key.name, XT_TRANSFER_OP) == 0;
    return (xt_rates){
        per_second(xt_op_computes(series->key.name) ? FLOP_PER_WORK * work : 0, work_ns),
        per_second(bytes / (copies ? 2 : 1), bytes_ns)};
}

static void add_rate_cell(xt_text_table *cells, int64_t rate)
{
    double giga = (double)rate / 1e9;
    xt_text_table_add(cells, "%s",
                      rate < 0       ? ""
                      : giga < 0.005 ? "<0.01"
                                     : xt_number_text(giga).text);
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
    const xt_layer of_op = {.key = {"", key.name, key.backend, key.device}};
    uint64_t runs = xt_layer_timed_runs(op->whole->workload, &of_op);
    return runs ? xt_ns_from_double(part * self_ns_of(&rows->layers, key, false)) / (int64_t)runs
                : -1;
}

int xt_op_row_compare_times(const void *left, const void *right)
{
    const xt_row *a = &((const xt_op_row *)left)->row;
    const xt_row *b = &((const xt_op_row *)right)->row;
    int64_t a_ns = a->entry ? a->entry->stats.self_ns : -1;
    int64_t b_ns = b->entry ? b->entry->stats.self_ns : -1;
    int order = (a_ns < b_ns) - (a_ns > b_ns);
    return order ? order : xt_row_compare_keys(a, b);
}

static bool is_listed(const xt_listing *listing, const xt_op_rows *rows, xt_series_key key)
{
    key.quantized = false;
    return xt_filter_matches(&listing->filter, &key) &&
           (!listing->of_workload || xt_table_find(&rows->layers, &key));
}

static uint64_t count_of(const xt_series *series)
{
    uint64_t count = 0;
    for (const xt_entry *entry = series ? series->entries : NULL; entry; entry = entry->hh.next)
        count = xt_add_count(count, entry->stats.count);
    return count;
}

/* A wrapper's layers lack the work of the ops inside it, which only its real entries have. Those
 * serve wherever no other workload has added to them. */
static xt_rates op_rates(const xt_listing *listing, const xt_table *entries, xt_row row)
{
    const xt_series *real = xt_table_find(listing->table, &row.series->key);
    const xt_series *chosen = xt_table_find(entries, &row.series->key);
    if (!row.entry)
        return (xt_rates){-1, -1};
    if (real && count_of(real) == count_of(chosen))
        return rates_of(real, NULL);
    const xt_stats *sum = &row.entry->stats;
    return xt_has_own_amounts(sum->self_ns, sum->total_ns) ? rates_of(chosen, NULL)
                                                           : (xt_rates){-1, -1};
}

static void add_row(const xt_listing *listing, const xt_table *entries, xt_row row,
                    xt_op_rows *rows)
{
    const xt_device_total *whole = xt_device_total_of(rows->wholes, row.series);
    if (listing->hides_wrappers && row.entry &&
        xt_is_idle_wrapper((double)row.entry->stats.self_ns, (double)row.entry->stats.total_ns,
                           whole->self_ns))
        return;
    xt_op_row *item = &rows->items[rows->count++];
    *item = (xt_op_row){row, whole, .per_run_ns = -1};
    if (listing->by == XT_BY_ENTRY) {
        item->rates = rates_of(row.series, row.entry);
    } else {
        item->rates = op_rates(listing, entries, row);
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
        qsort(rows->items, rows->count, sizeof *rows->items, xt_op_row_compare_times);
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
