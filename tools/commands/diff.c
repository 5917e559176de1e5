/* exectime diff: what got slower or faster between two stores. */
#include "analysis/compare/compare.h"
#include "analysis/views/change_json.h"
#include "analysis/views/entry_json.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "store/store.h"
#include "tools/cli/cli.h"
#include "tools/cli/table.h"

#include <stdio.h>

/* Of each kind, in a table. JSON has them all. */
#define MAX_ROWS 20

enum { OPTION_THRESHOLD = CLI_FIRST_KEY, OPTION_FORMAT };

typedef struct settings {
    double threshold;
    bool json;
} settings;

static const struct {
    const char *field;
    const char *title; /* NULL for no table */
    cli_style style;
} kinds[XT_UNCHANGED] = {
    [XT_REGRESSION] = {"regressions", "Slower", CLI_RED},
    [XT_IMPROVEMENT] = {"improvements", "Faster", CLI_GREEN},
    [XT_ADDED] = {"added", "Added", CLI_PLAIN},
    [XT_REMOVED] = {"removed", "Removed", CLI_PLAIN},
    [XT_MINOR] = {"minor", NULL, CLI_DIM},
    [XT_UNJUDGED] = {"unjudged", "Too few samples to judge", CLI_DIM},
};

static exectime_status *on_option(void *user, int key, const char *value)
{
    settings *chosen = user;
    return key == OPTION_THRESHOLD ? cli_parse_decimal(value, &chosen->threshold)
                                   : cli_parse_format(value, &chosen->json);
}

static exectime_status *print_json(const xt_comparison *found)
{
    json_object *root = json_object_new_object();
    bool whole =
        root && !json_object_object_add(root, "verdict",
                                        json_object_new_string(xt_verdict_name(found->verdict)));
    if (whole) {
        xt_json_add_number(root, "old_total_ns", found->old_total_ns, true);
        xt_json_add_number(root, "new_total_ns", found->new_total_ns, true);
    }
    const xt_change *change = found->changes;
    for (size_t kind = 0; whole && kind < XT_LENGTH(kinds); kind++) {
        json_object *list = json_object_new_array();
        whole = list && !json_object_object_add(root, kinds[kind].field, list);
        for (size_t i = 0; whole && i < found->counts[kind]; i++) {
            json_object *item = xt_change_json(change++);
            whole = item && !json_object_array_add(list, item);
        }
    }
    if (whole)
        return cli_print_json(root);
    json_object_put(root);
    return xt_no_memory();
}

static xt_short_text growth_text(int64_t old_ns, int64_t new_ns)
{
    xt_short_text growth = {""};
    if (old_ns > 0 && new_ns >= 0)
        snprintf(growth.text, sizeof growth.text, "%+.0f%%",
                 100 * (double)(new_ns - old_ns) / (double)old_ns);
    return growth;
}

static void add_time(cli_table *table, xt_row row, int64_t ns)
{
    const char *none = row.series ? "unsupported" : "";
    cli_table_add(table, "%s", row.entry ? xt_duration_text(ns).text : none);
}

static void add_row(cli_table *table, const xt_change *change)
{
    exectime_entry entry = xt_row_describe(xt_change_row(change));
    cli_table_add(table, "%s%s%s", entry.backend, entry.device[0] ? "@" : "", entry.device);
    cli_table_add(table, "%s%s%s", entry.op ? "" : "-> ", entry.op ? entry.op : entry.to,
                  entry.quantized ? " (quantized)" : "");
    cli_table_add(table, "%s", entry.count ? xt_size_text(entry.size).text : "");
    add_time(table, change->old_row, change->old_ns);
    add_time(table, change->new_row, change->new_ns);
    cli_table_add(table, "%s", growth_text(change->old_ns, change->new_ns).text);
    cli_table_style(table, kinds[change->kind].style);
    cli_table_add(table, "%s", entry.count ? xt_duration_text(change->lost_ns).text : "");
    cli_table_add(table, "%s", entry.shape ? entry.shape : "");
}

static exectime_status *print_kind(const xt_change *changes, size_t count)
{
    static const cli_column columns[] = {{"Backend", CLI_LEFT},    {"Op", CLI_LEFT},
                                         {"Size", CLI_RIGHT},      {"Old", CLI_RIGHT},
                                         {"New", CLI_RIGHT},       {"Change", CLI_RIGHT},
                                         {"Time lost", CLI_RIGHT}, {"Shape", CLI_LEFT}};
    cli_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    cli_print("%s (%zu):", kinds[changes->kind].title, count);
    for (size_t i = 0; i < count && i < MAX_ROWS; i++)
        add_row(&table, &changes[i]);
    XT_TRY(cli_table_print(&table));
    if (count > MAX_ROWS)
        cli_print("and %zu more, which --format json lists", count - MAX_ROWS);
    cli_print("%s", "");
    return NULL;
}

static void print_summary(const xt_comparison *found, double threshold)
{
    if (found->verdict != XT_VERDICT_PASS && found->verdict != XT_VERDICT_REGRESSION) {
        cli_print("No verdict.");
        return;
    }
    cli_print(
        "The entries that were judged took %s, and now take %s: %s",
        xt_duration_text(found->old_total_ns).text, xt_duration_text(found->new_total_ns).text,
        found->old_total_ns ? growth_text(found->old_total_ns, found->new_total_ns).text : "-");
    if (found->counts[XT_MINOR])
        cli_print(
            "Changed, but by under 1%% of their backend's time: %zu (--format json lists them)",
            found->counts[XT_MINOR]);
    if (found->slower_overall)
        cli_print("Regression: the whole run is more than %g%% slower.", threshold);
    else if (found->verdict == XT_VERDICT_REGRESSION)
        cli_print("Regression: %zu %s more than %g%% slower.", found->counts[XT_REGRESSION],
                  found->counts[XT_REGRESSION] == 1 ? "entry is" : "entries are", threshold);
    else
        cli_print("No regression past %g%%.", threshold);
}

static exectime_status *print_tables(const xt_comparison *found, double threshold)
{
    const xt_change *changes = found->changes;
    for (size_t kind = 0; kind < XT_LENGTH(kinds); changes += found->counts[kind++])
        if (found->counts[kind] && kinds[kind].title)
            XT_TRY(print_kind(changes, found->counts[kind]));
    print_summary(found, threshold);
    return NULL;
}

static void note_caveats(const xt_comparison *found)
{
    for (size_t i = 0; i < found->device_change_count; i++) {
        const xt_device_change *change = &found->device_changes[i];
        cli_note("%s is compared by its id across two devices: \"%s\" and then \"%s\"",
                 change->backend, change->old_device, change->new_device);
    }
    if (found->verdict == XT_VERDICT_NOTHING_IN_COMMON)
        cli_warn("nothing can be judged: the stores have no entry in common (of one backend, op, "
                 "size and shape)");
    else if (found->verdict == XT_VERDICT_TOO_FEW_SAMPLES && found->counts[XT_ADDED])
        cli_warn("too little can be judged: %s of the new store's time is in entries that were "
                 "added or have too few samples (under %d in a store), and only %s in the others",
                 xt_duration_text(found->unjudged_ns).text, XT_COMPARE_MIN_SAMPLES,
                 xt_duration_text(found->new_total_ns).text);
    else if (found->verdict == XT_VERDICT_TOO_FEW_SAMPLES)
        cli_warn("too few samples to judge: an entry needs %d in each store, so record more runs",
                 XT_COMPARE_MIN_SAMPLES);
    else if (found->counts[XT_UNJUDGED])
        cli_note("entries with too few samples (under %d in a store) are not judged: %zu",
                 XT_COMPARE_MIN_SAMPLES, found->counts[XT_UNJUDGED]);
}

static int compare_stores(const exectime_store *before, const exectime_store *after,
                          const settings *chosen)
{
    xt_comparison found;
    exectime_status *status = xt_compare(&before->table, &after->table, chosen->threshold, &found);
    if (!status) {
        note_caveats(&found);
        status = chosen->json ? print_json(&found) : print_tables(&found, chosen->threshold);
    }
    int finding = found.verdict == XT_VERDICT_PASS ? CLI_DONE : CLI_FINDING;
    xt_comparison_release(&found);
    return status ? cli_fail(status) : finding;
}

int cli_diff(int argc, char **argv)
{
    static const cli_option options[] = {
        {"threshold", OPTION_THRESHOLD, "PERCENT", 0,
         "How much a median must grow to be a regression (default: 25)", 0},
        CLI_FORMAT_OPTION(OPTION_FORMAT),
        {0},
    };
    static const cli_command command = {
        .name = "exectime diff",
        .operands = "OLD NEW",
        .min_operands = 2,
        .max_operands = 2,
        .summary = "List what got slower or faster between two stores, by the time lost.",
        .details =
            "A change counts if it is past the threshold, beyond the spread of the samples, "
            "and at least 1% of its backend's time. The exit status is 1 for a regression, and "
            "where too little can be judged.",
        .example = "exectime diff old.db profile.db --threshold 10",
        .options = options,
        .on_option = on_option,
    };
    settings chosen = {.threshold = XT_DEFAULT_THRESHOLD_PERCENT};
    cli_operands paths = cli_parse(&command, argc, argv, &chosen);

    exectime_store *before = NULL;
    exectime_store *after = NULL;
    exectime_status *status = cli_open_read_only(paths.values[0], &before);
    if (!status)
        status = cli_open_read_only(paths.values[1], &after);
    int exit_status = status ? cli_fail(status) : compare_stores(before, after, &chosen);
    exectime_store_free(before);
    exectime_store_free(after);
    return exit_status;
}
