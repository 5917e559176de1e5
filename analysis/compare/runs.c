/* Pairing the workloads of two tables, judging their runs, and the verdict on the whole. */
#include "analysis/compare/diff.h"
#include "analysis/shared/sums.h"
#include "libprofiler/base/error.h"

typedef struct span {
    const xt_workload_row *rows;
    size_t count;
} span;

/* Takes the rows of this name from the front. */
static span take_named(span *rest, const char *name)
{
    span named = {rest->rows, 0};
    while (named.count < rest->count && strcmp(rest->rows[named.count].about.name, name) == 0)
        named.count++;
    *rest = (span){rest->rows + named.count, rest->count - named.count};
    return named;
}

static const xt_workload_row *take_first(span *rest)
{
    rest->count--;
    return rest->rows++;
}

static int which_is_first(span before, span after)
{
    if (!before.count || !after.count)
        return before.count ? -1 : 1;
    return xt_workload_key_compare(&before.rows->source->key, &after.rows->source->key);
}

/* Of the devices of `one`, how many `other` has and how many it lacks. */
typedef struct overlap {
    size_t shared;
    size_t lacking;
} overlap;

static overlap overlap_of(const xt_workload_row *one, const xt_workload_row *other)
{
    overlap found = {0};
    xt_device each;
    for (const char *rest = one->about.devices; (rest = xt_devices_next(rest, &each));) {
        if (xt_devices_have(other->about.devices, xt_device_join(each.id, each.name).text))
            found.shared++;
        else
            found.lacking++;
    }
    return found;
}

/* When an op changes backend, so may the workload's devices. Joins the two that are then left over
 * among these changes. */
static void pair_left_over(xt_run_change *first, xt_run_change *end)
{
    xt_run_change *gone = NULL, *come = NULL;
    size_t left_over = 0;
    for (xt_run_change *change = first; change < end; change++) {
        gone = change->after ? gone : change;
        come = change->before ? come : change;
        left_over += !change->before || !change->after;
    }
    if (left_over != 2 || !gone || !come || !overlap_of(gone->before, come->after).shared)
        return;
    come->before = gone->before;
    gone->before = NULL;
}

/* A new workload that has all of an old one's devices is that one, joined by more. */
static void pair_joined(xt_run_change *come, xt_run_change *first, const xt_run_change *end)
{
    xt_run_change *nearest = NULL;
    size_t most = 0;
    for (xt_run_change *change = first; change < end; change++) {
        overlap found = change->before ? overlap_of(change->before, come->after) : (overlap){0};
        if (!found.lacking && found.shared > most) {
            most = found.shared;
            nearest = change;
        }
    }
    if (!nearest)
        return;
    come->before = nearest->before;
    if (!nearest->after)
        nearest->before = NULL;
}

/* One on each side are a pair, whatever their keys. */
static void pair_by_key(span before, span after, xt_diff *diff)
{
    xt_run_change *first = diff->runs + diff->run_count;
    bool alone = before.count == 1 && after.count == 1;
    while (before.count || after.count) {
        int order = alone ? 0 : which_is_first(before, after);
        xt_run_change *change = &diff->runs[diff->run_count++];
        change->before = order <= 0 ? take_first(&before) : NULL;
        change->after = order >= 0 ? take_first(&after) : NULL;
    }
    xt_run_change *end = diff->runs + diff->run_count;
    pair_left_over(first, end);
    for (xt_run_change *change = first; change < end; change++)
        if (change->after && !change->before)
            pair_joined(change, first, end);
    diff->run_count = (size_t)(first - diff->runs);
    for (const xt_run_change *change = first; change < end; change++)
        if (change->before || change->after)
            diff->runs[diff->run_count++] = *change;
}

static exectime_status *pair_workloads(const xt_table *old_table, const xt_table *new_table,
                                       xt_diff *diff)
{
    span before, after;
    XT_TRY(xt_workload_rows(old_table, &diff->workloads[0], &before.count));
    XT_TRY(xt_workload_rows(new_table, &diff->workloads[1], &after.count));
    before.rows = diff->workloads[0];
    after.rows = diff->workloads[1];
    if (!(diff->runs = calloc(before.count + after.count + 1, sizeof *diff->runs)))
        return xt_no_memory();
    if (before.count == 1 && after.count == 1) {
        pair_by_key(before, after, diff);
        return NULL;
    }
    while (before.count || after.count) {
        const char *name = (which_is_first(before, after) < 0 ? before : after).rows->about.name;
        pair_by_key(take_named(&before, name), take_named(&after, name), diff);
    }
    return NULL;
}

static xt_change_kind judge_latency(xt_run_change *change, double factor)
{
    const xt_stats *before = &change->before->source->latency;
    const xt_stats *after = &change->after->source->latency;
    if (before->count < XT_COMPARE_MIN_SAMPLES || after->count < XT_COMPARE_MIN_SAMPLES)
        return XT_UNJUDGED;
    xt_time_change median = xt_median_change(before, after);
    if (xt_is_slower(median, factor))
        return XT_REGRESSION;
    const xt_layer_sum means = {.sides = {xt_capped_mean(before), xt_capped_mean(after)}};
    change->slow_tail = xt_is_slower(xt_layer_sum_change(&means), factor);
    if (change->slow_tail)
        return XT_REGRESSION;
    return xt_is_faster(median, factor) ? XT_IMPROVEMENT : XT_UNCHANGED;
}

static uint64_t mean_bytes(const xt_layer *layer)
{
    return layer->stats.bytes / layer->stats.times.count;
}

static bool has_other_layers(const xt_workload *before, const xt_workload *after)
{
    for (const xt_layer *layer = after->layers; layer; layer = layer->hh.next) {
        const xt_layer *old = xt_workload_find_layer(before, &layer->key);
        if (!old || mean_bytes(old) != mean_bytes(layer))
            return true;
    }
    return HASH_COUNT(before->layers) != HASH_COUNT(after->layers);
}

/* Another data type, graph or device makes some parts slower on the way to a faster whole. Only
 * where a workload has no layers must the entries, which all workloads share, tell of that. */
static bool is_a_good_trade(const xt_diff *diff, const xt_run_change *change)
{
    const xt_workload *before = change->before->source, *after = change->after->source;
    if (change->kind != XT_IMPROVEMENT)
        return false;
    if (strcmp(before->key.devices, after->key.devices) != 0)
        return true;
    return before->layers || after->layers
               ? has_other_layers(before, after)
               : diff->entries.counts[XT_ADDED] || diff->entries.counts[XT_REMOVED];
}

static exectime_status *judge_workload(const xt_diff *diff, xt_run_change *change)
{
    if (!change->before || !change->after) {
        change->kind = change->after ? XT_ADDED : XT_REMOVED;
        return NULL;
    }
    double factor = 1 + diff->threshold_percent / 100;
    change->kind = judge_latency(change, factor);
    XT_TRY(xt_compare_layers(change->before->source, change->after->source, factor,
                             change->kind == XT_REGRESSION, &change->parts));
    change->traded = is_a_good_trade(diff, change);
    change->fails = change->kind == XT_REGRESSION || (change->parts.regressed && !change->traded);
    return NULL;
}

/* Too few runs to call it a regression are also too few to call it none. */
static bool looks_slower(const xt_diff *diff, const xt_run_change *change)
{
    return change->kind == XT_UNJUDGED && change->before->about.runs &&
           (double)change->after->about.median_ns >
               (double)change->before->about.median_ns * (1 + diff->threshold_percent / 100);
}

/* Runs account for added and rare entries, which may also be another workload's. */
static bool fail_beside_runs(const xt_comparison *entries)
{
    return entries->counts[XT_REGRESSION] || entries->slower_overall;
}

/* Entries do not say whose they are, so they are made anew from the workloads with no excuse. */
static exectime_status *judge_untraded_entries(xt_diff *diff)
{
    xt_table before = {0}, after = {0};
    xt_comparison entries = {0};
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < diff->run_count; i++) {
        const xt_run_change *change = &diff->runs[i];
        if (change->before && change->after && !change->traded &&
            !(status = xt_table_add_layers(&before, change->before->source)))
            status = xt_table_add_layers(&after, change->after->source);
    }
    if (!status)
        status = xt_compare(&before, &after, diff->threshold_percent, &entries);
    diff->entries_fail = fail_beside_runs(&entries);
    xt_comparison_release(&entries);
    xt_table_release(&before);
    xt_table_release(&after);
    return status;
}

static exectime_status *reach_verdict(xt_diff *diff)
{
    bool fails = false, doubtful = false, traded = false;
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        if (!change->before || !change->after)
            continue;
        diff->by_runs |= change->kind != XT_UNJUDGED;
        fails |= change->fails;
        doubtful |= looks_slower(diff, change);
        traded |= change->traded;
    }
    const xt_comparison *entries = &diff->entries;
    diff->entries_fail =
        diff->by_runs ? fail_beside_runs(entries) : entries->verdict == EXECTIME_VERDICT_REGRESSION;
    if (diff->entries_fail && traded)
        XT_TRY(judge_untraded_entries(diff));
    if (fails || diff->entries_fail)
        diff->verdict = EXECTIME_VERDICT_REGRESSION;
    else if (doubtful)
        diff->verdict = EXECTIME_VERDICT_TOO_FEW_SAMPLES;
    else
        diff->verdict = diff->by_runs ? EXECTIME_VERDICT_PASS : entries->verdict;
    return NULL;
}

exectime_status *xt_diff_tables(const xt_table *old_table, const xt_table *new_table,
                                const double *threshold_percent, bool of_workload, xt_diff *diff)
{
    *diff = (xt_diff){.threshold_percent =
                          threshold_percent ? *threshold_percent : XT_DEFAULT_THRESHOLD_PERCENT};
    if (!(diff->threshold_percent >= 0))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the threshold must be 0 or more");
    XT_TRY(pair_workloads(old_table, new_table, diff));
    if (of_workload) {
        XT_TRY(xt_table_of_layers(old_table, &diff->layers[0]));
        XT_TRY(xt_table_of_layers(new_table, &diff->layers[1]));
        old_table = &diff->layers[0];
        new_table = &diff->layers[1];
    }
    XT_TRY(xt_compare(old_table, new_table, diff->threshold_percent, &diff->entries));
    for (size_t i = 0; i < diff->run_count; i++)
        XT_TRY(judge_workload(diff, &diff->runs[i]));
    return reach_verdict(diff);
}

void xt_diff_release(xt_diff *diff)
{
    for (size_t i = 0; i < diff->run_count; i++)
        xt_layer_changes_release(&diff->runs[i].parts);
    free(diff->runs);
    xt_comparison_release(&diff->entries);
    for (size_t side = 0; side < 2; side++) {
        free(diff->workloads[side]);
        xt_table_release(&diff->layers[side]);
    }
    *diff = (xt_diff){0};
}
