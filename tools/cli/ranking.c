#include "tools/cli/ranking.h"

#include "analysis/views/summary.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"
#include "tools/cli/table.h"

#include <inttypes.h>

static const cli_column columns[] = {
    {"Backend", CLI_LEFT}, {"Op", CLI_LEFT},     {"Size", CLI_RIGHT},  {"Total", CLI_RIGHT},
    {"Self", CLI_RIGHT},   {"Share", CLI_RIGHT}, {"Count", CLI_RIGHT}, {"Median", CLI_RIGHT},
    {"p90", CLI_RIGHT},    {"", CLI_LEFT},       {"Shape", CLI_LEFT},
};

typedef struct ranked_row {
    xt_row row;
    const xt_device_total *whole;
} ranked_row;

typedef struct ranking {
    const xt_table *table;
    ranked_row *rows;
    size_t count;
    bool summed;
    bool nested; /* so self times say something that totals do not */
} ranking;

static int compare_ranks(const void *left, const void *right)
{
    const ranked_row *a = left;
    const ranked_row *b = right;
    if (a->whole != b->whole)
        return a->whole->rank < b->whole->rank ? -1 : 1;
    return xt_row_compare_totals(&a->row, &b->row);
}

static void add_if(cli_table *cells, bool shown, xt_short_text value)
{
    cli_table_add(cells, "%s", shown ? value.text : "");
}

static void add_row(const ranking *self, const ranked_row *ranked, cli_table *cells)
{
    exectime_entry entry = xt_row_describe(ranked->row);
    const char *quantized = entry.quantized ? " (quantized)" : "";
    bool timed = entry.count;
    cli_table_add(cells, "%s", cli_name_backend(self->table, entry.backend, entry.device).text);
    if (entry.op)
        cli_table_add(cells, "%s%s", entry.op, quantized);
    else
        cli_table_add(cells, "→ %s%s",
                      cli_name_backend(self->table, entry.to, entry.to_device).text, quantized);
    add_if(cells, timed && !self->summed, xt_size_text(entry.size));
    add_if(cells, timed, xt_duration_text(entry.total_ns));
    add_if(cells, timed && self->nested, xt_duration_text(entry.self_ns));
    add_if(cells, timed, xt_share_text((double)entry.self_ns, ranked->whole->self_ns));
    cli_table_style(cells,
                    (double)entry.self_ns * 10 >= ranked->whole->self_ns ? CLI_BOLD : CLI_PLAIN);
    cli_table_add(cells, "%" PRIu64, entry.count);
    add_if(cells, timed, xt_duration_text(entry.median_ns));
    add_if(cells, timed, xt_duration_text(entry.p90_ns));
    cli_table_add(cells, "%s", entry.unsupported ? "unsupported" : "");
    cli_table_style(cells, CLI_YELLOW);
    cli_table_add(cells, "%s", entry.shape ? entry.shape : "");
    cli_table_style(cells, CLI_DIM);
}

static bool begins_whole(const ranking *self, size_t at)
{
    return !at || self->rows[at].whole != self->rows[at - 1].whole;
}

static exectime_status *print_rows(const ranking *self)
{
    cli_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < self->count; i++) {
        for (size_t blank = 0; i && begins_whole(self, i) && blank < XT_LENGTH(columns); blank++)
            cli_table_add(&cells, "%s", "");
        add_row(self, &self->rows[i], &cells);
    }
    return cli_table_print(&cells);
}

static exectime_status *print_wholes(const ranking *self)
{
    static const cli_column legend[] = {
        {"Shares are of", CLI_LEFT}, {"Time", CLI_RIGHT}, {"Device", CLI_LEFT}};
    cli_table cells = {.columns = legend, .column_count = XT_LENGTH(legend)};
    for (size_t i = 0; i < self->count; i++) {
        if (!begins_whole(self, i))
            continue;
        const xt_device_total *whole = self->rows[i].whole;
        const xt_series_key *key = &whole->key;
        cli_backend_name backend = cli_name_backend(self->table, key->backend, key->device);
        if (key->transfer)
            cli_table_add(&cells, "transfers %s ↔ %s", backend.text,
                          cli_name_backend(self->table, key->name, key->to_device).text);
        else
            cli_table_add(&cells, "all ops on %s", backend.text);
        cli_table_add(&cells, "%s", xt_duration_text(xt_ns_from_double(whole->self_ns)).text);
        cli_table_add(&cells, "%s", key->transfer ? "" : key->device);
    }
    putchar('\n');
    return cli_table_print(&cells);
}

static exectime_status *rank_and_print(ranking *self, const xt_row *rows,
                                       const xt_device_total *wholes)
{
    for (size_t i = 0; i < self->count; i++) {
        const xt_entry *entry = rows[i].entry;
        self->rows[i] = (ranked_row){rows[i], xt_device_total_of(wholes, rows[i].series)};
        self->nested |= entry && entry->stats.self_ns != entry->stats.total_ns;
    }
    qsort(self->rows, self->count, sizeof *self->rows, compare_ranks);
    XT_TRY(print_rows(self));
    return print_wholes(self);
}

exectime_status *cli_print_ranking(const xt_table *table, const xt_listing *listing)
{
    if (!listing->count)
        return NULL;
    ranking self = {.table = table, .count = listing->count, .summed = listing->summed};
    self.rows = calloc(self.count, sizeof *self.rows);
    xt_device_total *wholes = NULL;
    exectime_status *status = self.rows ? xt_device_totals_new(table, &wholes) : xt_no_memory();
    if (!status)
        status = rank_and_print(&self, listing->rows, wholes);
    xt_device_totals_free(wholes);
    free(self.rows);
    return status;
}
