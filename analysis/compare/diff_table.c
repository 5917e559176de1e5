/* A comparison for people: latency, the blocks and layers to blame, entries, and the verdict last.
 */
#include "analysis/compare/diff.h"
#include "analysis/shared/key_text.h"
#include "libprofiler/base/array.h"

#include <inttypes.h>

/* Of each kind. JSON has them all. */
enum { MOST_ENTRIES = 20, MOST_ENTRIES_BESIDE_RUNS = 5, MOST_LAYERS = 10 };

/* Of the time that a run lost. */
#define LEAST_BLAME 0.05

static const struct {
    const char *title; /* NULL for no table */
    xt_style style;
} kinds[XT_CHANGE_KINDS] = {
    [XT_REGRESSION] = {"Slower", XT_RED},
    [XT_IMPROVEMENT] = {"Faster", XT_GREEN},
    [XT_ADDED] = {"Added", XT_PLAIN},
    [XT_REMOVED] = {"Removed", XT_PLAIN},
    [XT_UNJUDGED] = {"Too few samples to judge", XT_DIM},
};

xt_short_text xt_growth_text(double old_ns, double new_ns)
{
    xt_short_text growth = {""};
    if (old_ns > 0 && new_ns >= 0)
        snprintf(growth.text, sizeof growth.text, "%+.0f%%", 100 * (new_ns - old_ns) / old_ns);
    return growth;
}

xt_short_text xt_run_change_text(const xt_run_change *change)
{
    if (!change->before || !change->after)
        return change->after ? (xt_short_text){"added"} : (xt_short_text){"removed"};
    const xt_latency_change *run = &change->latency;
    if (run->kind == XT_UNJUDGED)
        return run->too_noisy ? (xt_short_text){"too noisy"} : (xt_short_text){"not judged"};
    if (run->slow_tail || run->by_machine)
        return run->slow_tail ? (xt_short_text){"slow tail"}
                              : (xt_short_text){"the machine's speed"};
    double ratio = fmax(run->new_ns / run->old_ns, run->old_ns / run->new_ns);
    if (run->kind == XT_UNCHANGED || ratio < 1.15 || !(ratio < 1e8))
        return xt_growth_text(run->old_ns, run->new_ns);
    unsigned tenths = (unsigned)(10 * ratio + 0.5);
    xt_short_text result;
    snprintf(result.text, sizeof result.text, "%u.%u times %s", tenths / 10, tenths % 10,
             run->new_ns > run->old_ns ? "slower" : "faster");
    return result;
}

static void end_table(xt_output *output, xt_text_table *cells, size_t count, size_t most)
{
    xt_output_table(output, cells);
    if (count > most)
        xt_output_line(output, "and %zu more, which --format json lists", count - most);
    putc('\n', output->stream);
}

static void add_time(xt_text_table *cells, int64_t ns)
{
    xt_text_table_add(cells, "%s", xt_known_duration_text(ns).text);
}

static bool shares_its_name(const xt_diff *diff, const xt_run_change *change)
{
    const char *name = xt_run_change_name(change);
    return (change > diff->runs && strcmp(name, xt_run_change_name(change - 1)) == 0) ||
           (change + 1 < diff->runs + diff->run_count &&
            strcmp(name, xt_run_change_name(change + 1)) == 0);
}

static void write_workloads(const xt_diff *diff, xt_output *output)
{
    static const xt_column columns[] = {
        {"Workload", XT_LEFT}, {"Old", XT_RIGHT},     {"New", XT_RIGHT},  {"Change", XT_LEFT},
        {"Old p90", XT_RIGHT}, {"New p90", XT_RIGHT}, {"Runs", XT_RIGHT}, {"Devices", XT_LEFT}};
    static const exectime_workload absent = {.median_ns = -1, .p90_ns = -1};
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        const exectime_workload *before = change->before ? &change->before->about : &absent;
        const exectime_workload *after = change->after ? &change->after->about : &absent;
        if (!before->runs && !after->runs)
            continue;
        bool renamed = before->name && after->name && strcmp(before->name, after->name) != 0;
        xt_text_table_add(&cells, "%s%s%s", renamed ? xt_workload_title(before->name) : "",
                          renamed ? " → " : "", xt_workload_title(xt_run_change_name(change)));
        add_time(&cells, (int64_t)change->latency.old_ns);
        add_time(&cells, (int64_t)change->latency.new_ns);
        xt_text_table_add(&cells, "%s", xt_run_change_text(change).text);
        xt_text_table_style(&cells, kinds[change->latency.kind].style);
        /* On a busy machine it would tell of the waits alone. */
        add_time(&cells, change->latency.busy ? -1 : before->p90_ns);
        add_time(&cells, change->latency.busy ? -1 : after->p90_ns);
        xt_text_table_add(&cells, "%" PRIu64 ", %" PRIu64, before->runs, after->runs);
        xt_text_table_add(&cells, "%s",
                          shares_its_name(diff, change) ? (after->name ? after : before)->devices
                                                        : "");
    }
    if (cells.cell_count || cells.out_of_memory)
        end_table(output, &cells, 0, 0);
}

static void write_slowed(const xt_diff *diff, const xt_run_change *change, bool blocks,
                         xt_output *output)
{
    const xt_slowed_list *list = blocks ? &change->parts.blocks : &change->parts.layers;
    if (!list->count || change->parts.relabelled)
        return;
    const xt_column columns[] = {{"Old", XT_RIGHT},
                                 {"New", XT_RIGHT},
                                 {"Change", XT_RIGHT},
                                 {"Lost per run", XT_RIGHT},
                                 {blocks ? "Block" : "Layer", XT_LEFT}};
    bool several = diff->run_count > 1, twin = shares_its_name(diff, change);
    xt_output_line(output, "Slower %s%s%s%s%s (%zu):", blocks ? "blocks" : "layers",
                   several ? " of " : "",
                   several ? xt_workload_title(change->after->about.name) : "", twin ? " on " : "",
                   twin ? change->after->about.devices : "", list->count);
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    for (size_t i = 0; i < list->count && i < MOST_LAYERS; i++) {
        xt_time_change time = list->items[i].time;
        add_time(&cells, time.old_ns > 0 ? xt_ns_from_double(time.old_ns) : -1);
        add_time(&cells, xt_ns_from_double(time.new_ns));
        xt_text_table_add(&cells, "%s",
                          time.old_ns > 0 ? xt_growth_text(time.old_ns, time.new_ns).text : "new");
        xt_text_table_style(&cells, XT_RED);
        add_time(&cells, xt_ns_from_double(time.new_ns - time.old_ns));
        xt_text_table_add(&cells, "%s", list->items[i].label);
    }
    end_table(output, &cells, list->count, MOST_LAYERS);
}

static void add_median(xt_text_table *cells, xt_row row, int64_t ns)
{
    const char *none = row.series ? "unsupported" : "";
    xt_text_table_add(cells, "%s", row.entry ? xt_duration_text(ns).text : none);
}

static bool is_gain(const xt_change *change)
{
    return change->kind == XT_IMPROVEMENT || change->kind == XT_REMOVED;
}

static void add_entry(xt_text_table *cells, const xt_change *change, bool with_device)
{
    exectime_entry entry = xt_row_describe(xt_change_row(change));
    xt_text_table_add(cells, "%s",
                      xt_device_label(entry.backend, with_device ? entry.device : NULL).text);
    xt_text_table_add(cells, "%s%s%s", entry.op ? "" : "-> ", entry.op ? entry.op : entry.to,
                      entry.quantized ? " (quantized)" : "");
    xt_text_table_add(cells, "%s", entry.count ? xt_size_text(entry.size).text : "");
    add_median(cells, change->old_row, change->old_ns);
    add_median(cells, change->new_row, change->new_ns);
    xt_text_table_add(cells, "%s",
                      xt_growth_text((double)change->old_ns, (double)change->new_ns).text);
    xt_text_table_style(cells, kinds[change->kind].style);
    xt_text_table_add(
        cells, "%s",
        entry.count ? xt_duration_text(is_gain(change) ? -change->lost_ns : change->lost_ns).text
                    : "");
    xt_text_table_add(cells, "%s", entry.shape ? entry.shape : "");
}

static void write_entries(const xt_diff *diff, const xt_change *changes, size_t count,
                          xt_output *output)
{
    static const char *const titles[2][2] = {{"Time lost", "Lost in all runs"},
                                             {"Time gained", "Gained in all runs"}};
    const xt_column columns[] = {{"Backend", XT_LEFT},
                                 {"Op", XT_LEFT},
                                 {"Size", XT_RIGHT},
                                 {"Old", XT_RIGHT},
                                 {"New", XT_RIGHT},
                                 {"Change", XT_RIGHT},
                                 {titles[is_gain(changes)][diff->by_runs], XT_RIGHT},
                                 {"Shape", XT_LEFT}};
    size_t most = diff->by_runs ? MOST_ENTRIES_BESIDE_RUNS : MOST_ENTRIES;
    xt_text_table cells = {.columns = columns, .column_count = XT_LENGTH(columns)};
    xt_output_line(output, "%s%s (%zu):", kinds[changes->kind].title,
                   diff->by_runs && changes->kind != XT_UNJUDGED ? " entries" : "", count);
    for (size_t i = 0; i < count && i < most; i++)
        add_entry(&cells, &changes[i], !diff->by_runs || diff->run_count > 1);
    end_table(output, &cells, count, most);
}

static void write_entry_totals(const xt_comparison *found, xt_output *output)
{
    xt_output_line(
        output, "The entries that were judged took %s, and now take %s: %s",
        xt_duration_text(found->old_total_ns).text, xt_duration_text(found->new_total_ns).text,
        found->old_total_ns
            ? xt_growth_text((double)found->old_total_ns, (double)found->new_total_ns).text
            : "-");
    int64_t old_ns = xt_add_ns(found->old_total_ns, found->removed_ns);
    int64_t new_ns = xt_add_ns(found->new_total_ns, found->added_ns);
    if (found->added_ns || found->removed_ns)
        xt_output_line(output,
                       "With those that were added and removed, it was %s, and now is %s: %s",
                       xt_duration_text(old_ns).text, xt_duration_text(new_ns).text,
                       xt_growth_text((double)old_ns, (double)new_ns).text);
    if (found->counts[XT_MINOR])
        xt_output_line(
            output,
            "Changed, but by under 1%% of their backend's time: %zu (--format json lists them)",
            found->counts[XT_MINOR]);
}

/* The block that lost the most, unless one layer lost more. NULL if none slowed. */
static const xt_slowed_layer *most_to_blame(const xt_layer_changes *parts)
{
    const xt_slowed_layer *block = parts->blocks.count ? parts->blocks.items : NULL;
    const xt_slowed_layer *layer = parts->layers.count ? parts->layers.items : NULL;
    if (!block || !layer)
        return block ? block : layer;
    bool inside = strncmp(layer->label, block->label, strlen(block->label)) == 0;
    return inside || xt_slowed_layer_compare(block, layer) <= 0 ? block : layer;
}

/* Where the labels differ, only the aligned blocks can say which lost the most. */
static xt_slowed_layer worst_part(const xt_run_change *change)
{
    const xt_slowed_layer *listed = change->parts.relabelled ? NULL : most_to_blame(&change->parts);
    xt_slowed_layer worst = listed ? *listed : (xt_slowed_layer){0};
    for (size_t i = 0; change->parts.relabelled && i < change->blocks.count; i++) {
        const xt_aligned *block = &change->blocks.blocks[i];
        xt_slowed_layer part = {block->name, {block->ns[XT_OLD_SIDE], block->ns[XT_NEW_SIDE], 0}};
        if (part.time.old_ns > 0 &&
            part.time.new_ns - part.time.old_ns > worst.time.new_ns - worst.time.old_ns)
            worst = part;
    }
    return worst;
}

static xt_short_text time_text(double ns)
{
    return xt_duration_text(xt_ns_from_double(ns));
}

/* Naming the worst part would mislead where it explains next to nothing. */
static void write_blame(const xt_run_change *change, xt_output *output)
{
    const xt_latency_change *run = &change->latency;
    bool run_is_slower = run->kind == XT_REGRESSION && !run->slow_tail;
    xt_slowed_layer worst = worst_part(change);
    double worst_ns = worst.time.new_ns - worst.time.old_ns;
    xt_time_change ops = xt_layer_sum_change(&change->parts.all);
    if (worst.label && (!run_is_slower || worst_ns >= LEAST_BLAME * (run->new_ns - run->old_ns)))
        xt_output_line(output, "%s loses the most: %s a run.", worst.label,
                       time_text(worst_ns).text);
    else if (change->parts.whole && run_is_slower)
        xt_output_line(output,
                       "No one block or layer explains it. Its ops took %s, and now take %s.",
                       time_text(ops.old_ns).text, time_text(ops.new_ns).text);
}

static void write_workload_verdict(const xt_diff *diff, const xt_run_change *change,
                                   xt_output *output)
{
    const exectime_workload *before = &change->before->about;
    const exectime_workload *after = &change->after->about;
    const xt_latency_change *run = &change->latency;
    const char *start = change->fails ? "Regression: " : "";
    const char *name = after->name[0]  ? after->name
                       : change->fails ? "the workload"
                                       : "The workload";
    if (run->slow_tail)
        xt_output_line(output, "%s%s has a slow tail: the mean of its runs was %s, and now is %s.",
                       start, name, xt_duration_text(before->mean_ns).text,
                       xt_duration_text(after->mean_ns).text);
    else if (change->fails && run->kind != XT_REGRESSION)
        xt_output_line(output, "%s%s of %s got more than %g%% slower.", start,
                       change->parts.ops_slower ? "the ops"
                       : change->slower_kind    ? "a kind of op"
                                                : "a part",
                       name, diff->threshold_percent);
    else if (before->name[0] && after->name[0] && strcmp(before->name, after->name) != 0)
        xt_output_line(output, "%s%s took %s a run, and %s takes %s: %s.", start, before->name,
                       time_text(run->old_ns).text, name, time_text(run->new_ns).text,
                       xt_run_change_text(change).text);
    else
        xt_output_line(output, "%s%s took %s a run, and now takes %s: %s.", start, name,
                       time_text(run->old_ns).text, time_text(run->new_ns).text,
                       xt_run_change_text(change).text);
    if (change->fails)
        write_blame(change, output);
}

static void write_verdict(const xt_diff *diff, xt_output *output)
{
    const xt_comparison *found = &diff->entries;
    double threshold = diff->threshold_percent;
    if (diff->verdict != EXECTIME_VERDICT_PASS && diff->verdict != EXECTIME_VERDICT_REGRESSION) {
        xt_output_line(output,
                       diff->verdict == EXECTIME_VERDICT_TOO_NOISY
                           ? "No verdict: too noisy. Race the two with \"exectime compare\"."
                           : "No verdict.");
        return;
    }
    if (!diff->by_runs && found->new_total_ns)
        write_entry_totals(found, output);
    bool explained = false;
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        if (change->fails || change->latency.kind == XT_IMPROVEMENT)
            write_workload_verdict(diff, change, output);
        explained |= change->fails;
    }
    if (explained)
        return;
    if (!diff->entries_fail)
        xt_output_line(output, "No regression past %g%%.", threshold);
    else if (found->slower_overall || !found->counts[XT_REGRESSION])
        xt_output_line(output, "Regression: the whole run is more than %g%% slower.", threshold);
    else
        xt_output_line(output, "Regression: %zu %s more than %g%% slower.",
                       found->counts[XT_REGRESSION],
                       found->counts[XT_REGRESSION] == 1 ? "entry is" : "entries are", threshold);
}

/* Of one unchanged model, the blocks would show only noise. */
static bool write_blocks(const xt_diff *diff, const xt_run_change *change, xt_output *output)
{
    if (!change->blocks.count ||
        !(change->fails || change->latency.kind == XT_IMPROVEMENT || change->parts.relabelled ||
          change->parts.all.removed_ns != 0 ||
          strcmp(change->before->about.devices, change->after->about.devices) != 0))
        return false;
    if (diff->run_count > 1)
        xt_output_line(output, "%s:", xt_workload_title(xt_run_change_name(change)));
    xt_side_by_side_write(&change->blocks, NULL, output);
    putc('\n', output->stream);
    return true;
}

void xt_write_diff_table(const xt_diff *diff, xt_output *output)
{
    write_workloads(diff, output);
    bool by_blocks = false;
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        bool aligned = write_blocks(diff, change, output);
        if (!aligned)
            write_slowed(diff, change, true, output);
        write_slowed(diff, change, false, output);
        by_blocks |= aligned;
    }
    /* Blocks say more than the shapes that came and went. */
    const xt_change *changes = diff->entries.changes;
    for (size_t kind = 0; kind < XT_CHANGE_KINDS; changes += diff->entries.counts[kind++])
        if (diff->entries.counts[kind] && kinds[kind].title &&
            (!by_blocks || kind == XT_REGRESSION || kind == XT_IMPROVEMENT))
            write_entries(diff, changes, diff->entries.counts[kind], output);
    write_verdict(diff, output);
}
