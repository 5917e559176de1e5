/* exectime-dump */
#include "analysis/views/listing.h"
#include "analysis/views/summary.h"
#include "importers/onert/onert.h"
#include "libprofiler/base/error.h"
#include "store/store.h"
#include "tools/cli/cli.h"
#include "tools/cli/inventory.h"
#include "tools/cli/ranking.h"

enum { FORMAT = CLI_FIRST_KEY, BACKEND, OP, TOP, BY };
enum { TABLE, CSV, JSON, ONERT };
enum { BY_OP, BY_ENTRY, BY_DEFAULT };

typedef struct dump {
    size_t format;
    size_t by;
    xt_filter filter;
    uint64_t top; /* 0 for all */
} dump;

static exectime_status *on_option(void *user, int key, const char *value)
{
    static const char *const formats[] = {"table", "csv", "json", "onert", NULL};
    static const char *const groupings[] = {"op", "entry", NULL};
    dump *self = user;
    switch (key) {
    case FORMAT:
        return cli_parse_choice(value, formats, &self->format);
    case BACKEND:
        XT_TRY(cli_set_once(&self->filter.backend, value));
        return cli_check_backend(value);
    case OP:
        XT_TRY(cli_set_once(&self->filter.op, value));
        return xt_name_check(value, "the op's name");
    case TOP:
        return cli_parse_count(value, 1, INT64_MAX, &self->top);
    default:
        return cli_parse_choice(value, groupings, &self->by);
    }
}

static exectime_status *check(void *user)
{
    dump *self = user;
    if (self->by == BY_DEFAULT)
        self->by = self->format == TABLE ? BY_OP : BY_ENTRY;
    if (self->format == ONERT && (self->by == BY_OP || self->top))
        return xt_error(
            EXECTIME_ERROR_ARGUMENT,
            "onert's format holds every size of an op, so it takes neither --by op nor --top");
    return NULL;
}

static const cli_command command = {
    .name = "exectime-dump",
    .operands = "STORE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show where the time goes, or list a store for another program.",
    .details = "A share is a row's self time over that of all ops on its device.",
    .example = "exectime-dump profile.db --backend cpu --by entry --top 10",
    .options =
        (const cli_option[]){
            {"format", FORMAT, "FORMAT", 0, "table (the default), csv, json or onert", 0},
            {"backend", BACKEND, "B", 0, "Only this backend and its transfers: ID or ID@DEVICE", 0},
            {"op", OP, "OP", 0, "Only this op", 0},
            {"top", TOP, "N", 0, "Only the N rows with the most total time", 0},
            {"by", BY, "ROW", 0,
             "op: a row for each op (the table's default); entry: for each size and shape", 0},
            {0},
        },
    .on_option = on_option,
    .check = check,
};

/* Moves the chosen rows to the front, and returns how many they are. */
static size_t choose_rows(const dump *self, xt_row *rows, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (xt_filter_matches(&self->filter, &rows[i].series->key))
            rows[kept++] = rows[i];
    if (!self->top)
        return kept;
    qsort(rows, kept, sizeof *rows, xt_row_compare_totals);
    return kept < self->top ? kept : (size_t)self->top;
}

static void on_warning(void *user, const char *message)
{
    (void)user;
    cli_warn("%s", message);
}

static exectime_status *print_listing(const dump *self, const xt_table *table,
                                      const xt_listing *listing)
{
    switch (self->format) {
    case CSV:
        return xt_listing_write_csv(listing, stdout);
    case JSON:
        return xt_listing_write_json(listing, stdout);
    case ONERT:
        return xt_onert_write(table, &self->filter, stdout, on_warning, NULL);
    default:
        return cli_print_ranking(table, listing);
    }
}

static exectime_status *print_table(const dump *self, const xt_table *table)
{
    xt_row *rows;
    size_t count;
    XT_TRY(xt_table_rows(table, &rows, &count));
    const xt_listing listing = {rows, choose_rows(self, rows, count), self->by == BY_OP};
    if (count && !listing.count) {
        cli_note("no entry matches");
        cli_note_inventory(table, self->filter.backend, false);
    } else if (!count && self->format == TABLE) {
        cli_print("The store is empty.");
    }
    exectime_status *status = print_listing(self, table, &listing);
    free(rows);
    return status;
}

int main(int argc, char **argv)
{
    dump self = {.by = BY_DEFAULT};
    const char *path = cli_parse(&command, argc, argv, &self).values[0];
    exectime_store *store = NULL;
    xt_table sums = {0};
    exectime_status *status = cli_open_read_only(path, &store);
    if (!status && self.by == BY_OP)
        status = xt_table_sum_by_op(&store->table, &sums);
    if (!status)
        status = print_table(&self, self.by == BY_OP ? &sums : &store->table);
    xt_table_release(&sums);
    exectime_store_free(store);
    return cli_fail(status);
}
