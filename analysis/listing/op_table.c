/* The table of ops or entries: by device and by self time, with their shares. */
#include "analysis/listing/listing.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/array.h"

#include <inttypes.h>

static const xt_column columns[] = {
    {"Backend", XT_LEFT},
    {"Op", XT_LEFT},
    {"Size", XT_RIGHT},
    {"Per run", XT_RIGHT},
    {"Total", XT_RIGHT},
    {"Self", XT_RIGHT_OPTIONAL},
    {"Share", XT_RIGHT},
    {"Count", XT_RIGHT_OPTIONAL},
    {"Median", XT_RIGHT},
    {"p90", XT_RIGHT_OPTIONAL},
    {"GFLOP/s", XT_RIGHT_OPTIONAL},
    {"GB/s", XT_RIGHT_OPTIONAL},
    {"", XT_LEFT},
    {"Shape", XT_LEFT},
};

static int compare_ranks(const void *left, const void *right)
{
    const xt_op_row *a = left;
    const xt_op_row *b = right;
    if (a->whole != b->whole)
        return a->whole->rank < b->whole->rank ? -1 : 1;
    return xt_op_row_compare_times(a, b);
}

static void add_if(xt_text_table *cells, bool shown, xt_short_text value)
{
    xt_text_table_add(cells, "%s", shown ? value.text : "");
}

static void add_row(const xt_listing *listing, const xt_op_row *row, bool nested,
                    xt_text_table *cells)
{
    exectime_entry entry = xt_row_describe(row->row);
    const char *quantized = entry.quantized ? " (quantized)" : "";
    bool timed = entry.count;
    xt_text_table_add(cells, "%s",
                      xt_name_backend(listing->table, entry.backend, entry.device).text);
    if (entry.op)
        xt_text_table_add(cells, "%s%s", entry.op, quantized);
    else
        xt_text_table_add(cells, "→ %s%s",
                          xt_name_backend(listing->table, entry.to, entry.to_device).text,
                          quantized);
    add_if(cells, timed && listing->by == XT_BY_ENTRY, xt_size_text(entry.size));
    add_if(cells, timed, xt_known_duration_text(row->per_run_ns));
    add_if(cells, timed, xt_duration_text(entry.total_ns));
    add_if(cells, timed && nested, xt_duration_text(entry.self_ns));
    add_if(cells, timed, xt_share_text((double)entry.self_ns, row->whole->self_ns));
    xt_text_table_style(cells,
                        (double)entry.self_ns * 10 >= row->whole->self_ns ? XT_BOLD : XT_PLAIN);
    xt_text_table_add(cells, "%" PRIu64, entry.count);
    add_if(cells, timed, xt_duration_text(entry.median_ns));
    add_if(cells, timed, xt_duration_text(entry.p90_ns));
    xt_add_rate_cells(cells, row->rates);
    xt_text_table_add(cells, "%s", entry.unsupported ? "unsupported" : "");
    xt_text_table_style(cells, XT_YELLOW);
    xt_text_table_add(cells, "%s", entry.shape ? entry.shape : "");
    xt_text_table_style(cells, XT_DIM);
}

static bool begins_whole(const xt_op_rows *rows, size_t at)
{
    return !at || rows->items[at].whole != rows->items[at - 1].whole;
}

static void write_rows(xt_listing *listing, const xt_op_rows *rows)
{
    bool nested = false; /* so self times say something that totals do not */
    for (size_t i = 0; i < rows->count; i++) {
        const xt_entry *entry = rows->items[i].row.entry;
        nested |= entry && entry->stats.self_ns != entry->stats.total_ns;
    }
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t blank = 0; i && begins_whole(rows, i) && blank < XT_LENGTH(columns); blank++)
            xt_text_table_add(&cells, "%s", "");
        add_row(listing, &rows->items[i], nested, &cells);
    }
    xt_output_table(&listing->output, &cells);
}

static void write_wholes(xt_listing *listing, const xt_op_rows *rows)
{
    static const xt_column legend[] = {
        {"Shares are of", XT_LEFT}, {"Time", XT_RIGHT}, {"Device", XT_LEFT}};
    xt_text_table cells = {.columns = legend, .column_count = XT_LENGTH(legend)};
    bool mixed = false;
    for (size_t i = 0; i < rows->count; i++) {
        if (!begins_whole(rows, i))
            continue;
        const xt_device_total *whole = rows->items[i].whole;
        const xt_series_key *key = &whole->key;
        xt_device_text backend = xt_name_backend(listing->table, key->backend, key->device);
        if (key->transfer)
            xt_text_table_add(&cells, "transfers %s ↔ %s", backend.text,
                              xt_name_backend(listing->table, key->name, key->to_device).text);
        else
            xt_text_table_add(&cells, "all ops on %s", backend.text);
        xt_text_table_add(&cells, "%s", xt_duration_text(xt_ns_from_double(whole->self_ns)).text);
        xt_text_table_add(&cells, "%s", key->transfer ? "" : key->device);
        mixed |= whole->has_workloads && !whole->workload;
    }
    putc('\n', listing->output.stream);
    xt_output_table(&listing->output, &cells);
    if (mixed && listing->by == XT_BY_OP && !listing->of_workload)
        fputs(
            "\nSeveral workloads are added up. Choose one with --workload for its time per run.\n",
            listing->output.stream);
}

exectime_status *xt_write_op_table(xt_listing *listing)
{
    xt_op_rows rows;
    exectime_status *status = xt_op_rows_of(listing, &rows);
    if (!status && rows.count) {
        qsort(rows.items, rows.count, sizeof *rows.items, compare_ranks);
        fputs(listing->workload_count ? "\n" : "", listing->output.stream);
        write_rows(listing, &rows);
        write_wholes(listing, &rows);
    }
    xt_op_rows_release(&rows);
    return status;
}
