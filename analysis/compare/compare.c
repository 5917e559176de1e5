#include "analysis/compare/compare.h"

#include "analysis/compare/pairing.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

#include <math.h>
#include <stdlib.h>

/* Beside this many judged entries, one rare entry is only noted, whatever its time. */
#define MANY_ENTRIES 3

/* The self time of one entry or of several, and how far noise could have moved it. */
typedef struct tally {
    double old_ns;
    double new_ns;
    double noise_squared;
} tally;

typedef struct rules {
    double factor;
    double least_ns;
} rules;

static const xt_stats *stats_of(xt_row row)
{
    return &row.entry->stats;
}

/* For an entry that both sides have. */
static tally tally_of(const xt_change *change)
{
    xt_time_change median = xt_median_change(stats_of(change->old_row), stats_of(change->new_row));
    double count = (double)stats_of(change->new_row)->count;
    return (tally){median.old_ns * count, median.new_ns * count, pow(median.noise_ns * count, 2)};
}

static double self_ns(xt_row row, int64_t median_ns)
{
    if (!row.entry)
        return 0;
    return (double)median_ns * xt_self_share(stats_of(row)) * (double)stats_of(row)->count;
}

static bool can_be_judged(const xt_change *change)
{
    return change->old_row.entry && change->new_row.entry &&
           stats_of(change->old_row)->count >= XT_COMPARE_MIN_SAMPLES &&
           stats_of(change->new_row)->count >= XT_COMPARE_MIN_SAMPLES;
}

static tally tally_all(const xt_change *changes, size_t count)
{
    tally sum = {0};
    for (size_t i = 0; i < count; i++) {
        if (!can_be_judged(&changes[i]))
            continue;
        tally part = tally_of(&changes[i]);
        sum.old_ns += part.old_ns;
        sum.new_ns += part.new_ns;
        sum.noise_squared += part.noise_squared;
    }
    return sum;
}

static xt_change_kind direction(double old_ns, double new_ns, const rules *by)
{
    if (new_ns > old_ns * by->factor)
        return XT_REGRESSION;
    return old_ns > new_ns * by->factor ? XT_IMPROVEMENT : XT_UNCHANGED;
}

static xt_change_kind judge(tally sum, const rules *by)
{
    xt_change_kind kind = direction(sum.old_ns, sum.new_ns, by);
    double moved = fabs(sum.new_ns - sum.old_ns);
    if (kind == XT_UNCHANGED || moved * moved <= sum.noise_squared)
        return XT_UNCHANGED;
    return moved >= by->least_ns ? kind : XT_MINOR;
}

/* A parent has changed only if both its whole time and its self time have. */
static xt_change_kind own_direction(const xt_change *change, const rules *by)
{
    xt_change_kind kind = direction((double)change->old_ns, (double)change->new_ns, by);
    tally self = tally_of(change);
    return direction(self.old_ns, self.new_ns, by) == kind ? kind : XT_UNCHANGED;
}

/* A group's verdict passes to those of its entries that are themselves past the threshold. */
static void judge_group(xt_change *changes, size_t count, const rules *by)
{
    xt_change_kind kind = judge(tally_all(changes, count), by);
    if (kind == XT_UNCHANGED || (kind == XT_MINOR && count > 1))
        return;
    for (xt_change *change = changes; change < changes + count; change++) {
        if (!can_be_judged(change) || (change->kind != XT_UNCHANGED && change->kind != XT_MINOR))
            continue;
        xt_change_kind own = own_direction(change, by);
        if (own == kind || (kind == XT_MINOR && own != XT_UNCHANGED))
            change->kind = kind;
    }
}

static bool same_op(const xt_series *a, const xt_series *b)
{
    return a == b;
}

static bool same_backend(const xt_series *a, const xt_series *b)
{
    return strcmp(a->key.backend, b->key.backend) == 0 && strcmp(a->key.device, b->key.device) == 0;
}

/* How many changes belong with the first. */
static size_t group_length(const xt_change *changes, size_t count,
                           bool (*together)(const xt_series *, const xt_series *))
{
    size_t length = 1;
    while (length < count &&
           together(xt_change_row(changes).series, xt_change_row(&changes[length]).series))
        length++;
    return length;
}

/* Against its own total, or a slow backend would hide all that happens on a fast one. */
static void judge_backend(xt_change *changes, size_t count, double factor, double least_share)
{
    rules by = {factor, least_share * tally_all(changes, count).old_ns};
    for (size_t i = 0; i < count; i++)
        judge_group(&changes[i], 1, &by);
    for (size_t first = 0, length; first < count; first += length) {
        length = group_length(changes + first, count - first, same_op);
        judge_group(changes + first, length, &by);
    }
    judge_group(changes, count, &by);
}

static int64_t signed_ns(double ns)
{
    return ns < 0 ? -xt_ns_from_double(-ns) : xt_ns_from_double(ns);
}

static void describe(xt_change *change)
{
    xt_row before = change->old_row;
    xt_row after = change->new_row;
    change->old_ns = before.entry ? xt_stats_percentile(stats_of(before), 50) : -1;
    change->new_ns = after.entry ? xt_stats_percentile(stats_of(after), 50) : -1;
    if (before.entry && after.entry) {
        tally own = tally_of(change);
        change->lost_ns = signed_ns(own.new_ns - own.old_ns);
        change->kind = can_be_judged(change) ? XT_UNCHANGED : XT_UNJUDGED;
    } else {
        change->lost_ns =
            signed_ns(self_ns(after, change->new_ns) - self_ns(before, change->old_ns));
        change->kind = !before.series ? XT_ADDED : !after.series ? XT_REMOVED : XT_UNCHANGED;
    }
}

/* An op that changed backend, size or shape is one entry removed and another added. The stores may
 * hold different numbers of runs, so removed time is scaled as the judged entries' counts are. */
static void count_added_and_removed(xt_comparison *comparison, tally whole, const rules *by)
{
    double judged_ns = 0, added_ns = 0, removed_ns = 0;
    for (size_t i = 0; i < comparison->change_count; i++) {
        const xt_change *change = &comparison->changes[i];
        xt_row row = change->new_row.entry ? change->new_row : change->old_row;
        bool often = row.entry && stats_of(row)->count >= XT_COMPARE_MIN_SAMPLES;
        if (can_be_judged(change))
            judged_ns += self_ns(change->old_row, change->old_ns);
        else if (often && change->kind == XT_ADDED)
            added_ns += self_ns(row, change->new_ns);
        else if (change->kind == XT_REMOVED)
            removed_ns += self_ns(row, change->old_ns);
    }
    if (judged_ns <= 0)
        return;
    removed_ns *= whole.old_ns / judged_ns;
    comparison->added_ns = xt_ns_from_double(added_ns);
    comparison->removed_ns = xt_ns_from_double(removed_ns);
    whole.old_ns += removed_ns;
    whole.new_ns += added_ns;
    comparison->slower_with_added = added_ns > 0 && judge(whole, by) == XT_REGRESSION;
}

/* An added entry may be a removed one under another key, and is then no one-off. */
static bool is_rare(const xt_comparison *comparison, const xt_change *change)
{
    return change->kind == XT_UNJUDGED ||
           (change->kind == XT_ADDED && change->new_row.entry && !comparison->counts[XT_REMOVED] &&
            stats_of(change->new_row)->count < XT_COMPARE_MIN_SAMPLES);
}

/* What was judged cannot vouch for a run that spent most of its time elsewhere. */
static void reach_verdict(xt_comparison *comparison)
{
    size_t judged = 0;
    double unjudged_ns = 0;
    double heaviest_rare_ns = 0;
    for (size_t i = 0; i < comparison->change_count; i++) {
        const xt_change *change = &comparison->changes[i];
        double ns = self_ns(change->new_row, change->new_ns);
        if (can_be_judged(change))
            judged++;
        else
            unjudged_ns += ns;
        if (is_rare(comparison, change))
            heaviest_rare_ns = fmax(heaviest_rare_ns, ns);
    }
    comparison->unjudged_ns = xt_ns_from_double(unjudged_ns);
    if (judged >= MANY_ENTRIES)
        unjudged_ns -= heaviest_rare_ns;

    if (comparison->counts[XT_REGRESSION] || comparison->slower_overall ||
        comparison->slower_with_added)
        comparison->verdict = EXECTIME_VERDICT_REGRESSION;
    else if (!judged && !comparison->counts[XT_UNJUDGED])
        comparison->verdict = EXECTIME_VERDICT_NOTHING_IN_COMMON;
    else if (!judged || xt_ns_from_double(unjudged_ns) > comparison->new_total_ns)
        comparison->verdict = EXECTIME_VERDICT_TOO_FEW_SAMPLES;
    else
        comparison->verdict = EXECTIME_VERDICT_PASS;
}

static int compare_changes(const void *left, const void *right)
{
    const xt_change *a = left;
    const xt_change *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (llabs(a->lost_ns) != llabs(b->lost_ns))
        return llabs(a->lost_ns) > llabs(b->lost_ns) ? -1 : 1;
    xt_row one = xt_change_row(a);
    xt_row other = xt_change_row(b);
    return xt_row_compare_keys(&one, &other);
}

exectime_status *xt_compare(const xt_table *old_table, const xt_table *new_table, double factor,
                            double least_share, xt_comparison *comparison)
{
    *comparison = (xt_comparison){0};
    XT_TRY(xt_pair_rows(old_table, new_table, comparison));
    xt_change *changes = comparison->changes;
    size_t count = comparison->change_count;
    for (size_t i = 0; i < count; i++)
        describe(&changes[i]);

    tally whole = tally_all(changes, count);
    rules by = {factor, least_share * whole.old_ns};
    for (size_t first = 0, length; first < count; first += length) {
        length = group_length(changes + first, count - first, same_backend);
        judge_backend(changes + first, length, factor, least_share);
    }
    judge_group(changes, count, &by);

    comparison->old_total_ns = xt_ns_from_double(whole.old_ns);
    comparison->new_total_ns = xt_ns_from_double(whole.new_ns);
    comparison->slower_overall = judge(whole, &by) == XT_REGRESSION;
    count_added_and_removed(comparison, whole, &by);
    for (size_t i = 0; i < count; i++)
        comparison->counts[changes[i].kind]++;
    reach_verdict(comparison);
    qsort(changes, count, sizeof *changes, compare_changes);
    return NULL;
}

void xt_comparison_release(xt_comparison *comparison)
{
    free(comparison->changes);
    free(comparison->device_changes);
    *comparison = (xt_comparison){0};
}
