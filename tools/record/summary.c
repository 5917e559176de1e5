#include "tools/record/summary.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/base/text_table.h"
#include "store/folding.h"
#include "tools/cli/cli.h"
#include "tools/record/environment.h"

#include <inttypes.h>
#include <stdlib.h>

#define SHOWN_ROWS 5

/* One kernel, or one direction of transfer, at all its sizes. */
typedef struct summary_row {
    const xt_series_key *key;
    uint64_t count;
    int64_t total_ns;
} summary_row;

static int by_series(const void *a, const void *b)
{
    return xt_series_key_compare(((const summary_row *)a)->key, ((const summary_row *)b)->key);
}

static int by_falling_time(const void *a, const void *b)
{
    int64_t left = ((const summary_row *)a)->total_ns;
    int64_t right = ((const summary_row *)b)->total_ns;
    return left == right ? by_series(a, b) : (left < right) - (left > right);
}

/* Returns how many rows there are. */
static size_t rank(const record_groups *groups, summary_row *rows)
{
    size_t count = 0;
    for (const record_group *group = groups->all; group; group = group->hh.next)
        if (group->count)
            rows[count++] = (summary_row){&group->key.series, group->count, group->total_ns};
    qsort(rows, count, sizeof *rows, by_series);
    size_t merged = 0;
    for (size_t i = 0; i < count; i++) {
        if (!merged || by_series(&rows[merged - 1], &rows[i]) != 0) {
            rows[merged++] = rows[i];
            continue;
        }
        rows[merged - 1].count += rows[i].count;
        rows[merged - 1].total_ns = xt_add_ns(rows[merged - 1].total_ns, rows[i].total_ns);
    }
    qsort(rows, merged, sizeof *rows, by_falling_time);
    return merged;
}

static void print_total(const char *what, uint64_t count, int64_t ns)
{
    if (count)
        cli_note("%" PRIu64 " %s%s in %s", count, what, cli_plural(count),
                 xt_duration_text(ns).text);
}

static void print_times(const record_intake *intake)
{
    const uint64_t *counts = intake->counts;
    const int64_t *ns = intake->total_ns;
    int64_t transfer_ns =
        xt_add_ns(xt_add_ns(ns[RECORD_TO_DEVICE], ns[RECORD_TO_HOST]), ns[RECORD_BETWEEN_DEVICES]);
    print_total("kernel", counts[RECORD_KERNEL], ns[RECORD_KERNEL]);
    print_total("transfer",
                counts[RECORD_TO_DEVICE] + counts[RECORD_TO_HOST] + counts[RECORD_BETWEEN_DEVICES],
                transfer_ns);
    print_total("other command", counts[RECORD_OTHER], ns[RECORD_OTHER]);

    static const xt_column columns[] = {{"Command", XT_LEFT},
                                        {"Share", XT_RIGHT},
                                        {"Time", XT_RIGHT},
                                        {"Calls", XT_RIGHT_OPTIONAL}};
    xt_text_table table = {.columns = columns, .column_count = XT_LENGTH(columns)};
    summary_row *rows = calloc(HASH_COUNT(intake->groups.all), sizeof *rows);
    size_t count = rows ? rank(&intake->groups, rows) : 0;
    double whole = (double)ns[RECORD_KERNEL] + (double)ns[RECORD_OTHER] + (double)transfer_ns;
    for (size_t i = 0; i < count && i < SHOWN_ROWS; i++) {
        const xt_series_key *key = rows[i].key;
        xt_text_table_add(&table, "%s%s%s", key->transfer ? key->backend : "",
                          key->transfer ? " → " : "", key->name);
        xt_text_table_add(&table, "%s", xt_share_text((double)rows[i].total_ns, whole).text);
        xt_text_table_add(&table, "%s", xt_duration_text(rows[i].total_ns).text);
        xt_text_table_add(&table, "%" PRIu64, rows[i].count);
    }
    free(rows);
    cli_fail(xt_text_table_print(&table, stderr, false));
    if (counts[RECORD_KERNEL] && !ns[RECORD_KERNEL])
        cli_warn("every kernel took 0 ns: this driver's stamps do not seem to work");
}

static void explain_no_kernel(const record_channel *channel)
{
    const record_channel_note *furthest = NULL;
    bool is_blind = false;
    for (size_t i = 0; i < RECORD_MAX_NOTES; i++) {
        const record_channel_note *note = &channel->notes[i];
        if (note->count && note->kind >= (furthest ? furthest->kind : RECORD_SAW_DEVICE))
            furthest = note;
        is_blind |= note->count && note->kind == RECORD_CANNOT_SEE;
    }
    if (is_blind) /* print_losses says why */
        cli_warn("no kernel was recorded");
    else if (channel->launches || channel->received_bytes)
        cli_warn("no kernel was recorded: the program launched none that could be timed");
    else if (furthest)
        cli_warn("no kernel was recorded: %.*s", RECORD_NOTE_BYTES, furthest->text);
    else
        record_explain_silence();
}

static void warn_untimed(uint64_t count, const char *cause)
{
    cli_warn("%" PRIu64 " command%s could not be timed: %s %.*s", count, cli_plural(count),
             count == 1 ? "it" : "they", RECORD_NOTE_BYTES, cause);
}

static void print_losses(const record_intake *intake, const record_channel *channel)
{
    uint64_t settled = intake->refused;
    for (size_t kind = 0; kind < XT_LENGTH(intake->counts); kind++)
        settled += intake->counts[kind];
    for (size_t i = 0; i < RECORD_MAX_NOTES; i++) {
        const record_channel_note *note = &channel->notes[i];
        if (note->count && note->kind == RECORD_UNTIMED) {
            warn_untimed(note->count, note->text);
            settled += note->count;
        } else if (note->count && note->kind == RECORD_WARNING) {
            cli_warn("%.*s", RECORD_NOTE_BYTES, note->text);
        } else if (note->count && note->kind == RECORD_CANNOT_SEE) {
            cli_warn("a device went unrecorded: %.*s", RECORD_NOTE_BYTES, note->text);
        }
    }
    uint64_t launches = channel->launches;
    if (launches > settled)
        warn_untimed(launches - settled,
                     "had not finished, or had not been collected, when the program ended");

    if (intake->refused)
        cli_warn("%" PRIu64 " sample%s could not be kept: %s", intake->refused,
                 cli_plural(intake->refused), exectime_status_message(intake->first_refusal));
    if (intake->groups.folded)
        cli_warn("past %d different sizes and shapes, %" PRIu64 " sample%s lost the shape and had "
                 "the size rounded down by under 2%%",
                 XT_MAX_SHAPES, intake->groups.folded, cli_plural(intake->groups.folded));
}

void record_print_summary(const record_intake *intake, const xt_workload *recorded,
                          const record_channel *channel, bool left_processes)
{
    if (intake->groups.all)
        print_times(intake);
    if (recorded && recorded->latency.count)
        cli_note("%" PRIu64 " run%s, with a median of %s", recorded->latency.count,
                 cli_plural(recorded->latency.count),
                 xt_duration_text(xt_stats_percentile(&recorded->latency, 50)).text);
    if (left_processes)
        cli_warn("the command ended but left processes running, and recording ends with the "
                 "command. If it turns itself into a daemon, keep it in the foreground; in a "
                 "script, end with \"wait\"");
    else if (!intake->counts[RECORD_KERNEL])
        explain_no_kernel(channel);
    print_losses(intake, channel);
}
