/* Judging each pair of workloads, and the verdict on the whole. */
#include "analysis/compare/diff.h"
#include "analysis/shared/sums.h"
#include "libprofiler/base/error.h"

static double factor_of(const xt_diff *diff)
{
    return 1 + diff->threshold_percent / 100;
}

/* Runs account for added and rare entries, which may also be another workload's. */
static bool fail_beside_runs(const xt_comparison *entries)
{
    return entries->counts[XT_REGRESSION] || entries->slower_overall;
}

/* Entries do not say whose they are, so they are made anew from the workload's layers. */
static exectime_status *judge_kinds_of_op(const xt_diff *diff, xt_run_change *change)
{
    const xt_latency_change *run = &change->latency;
    double factor = factor_of(diff) * run->unsteadiness *
                    (run->gauged ? fmax(1, run->new_ns / run->old_ns) : 1);
    xt_table before = {0}, after = {0};
    xt_comparison entries = {0};
    exectime_status *status = xt_table_add_layers(&before, change->before->source);
    if (!status)
        status = xt_table_add_layers(&after, change->after->source);
    if (!status)
        status = xt_compare(&before, &after, factor,
                            run->gauged ? XT_FAILING_SHARE : XT_LEAST_SHARE, &entries);
    double lost_ns = 0;
    for (size_t i = 0; !status && i < entries.counts[XT_REGRESSION]; i++)
        lost_ns += (double)entries.changes[i].lost_ns;
    change->slower_kind =
        !status && fail_beside_runs(&entries) &&
        xt_run_bears_out(run, lost_ns / fmax(1, (double)change->after->about.timed_runs));
    xt_comparison_release(&entries);
    xt_table_release(&before);
    xt_table_release(&after);
    return status;
}

/* Whether its samples may have moved the entries without that being a regression. */
static bool unsettles_entries(const xt_run_change *change)
{
    const xt_latency_change *run = &change->latency;
    return run->gauged || run->busy || run->too_noisy || run->kind == XT_IMPROVEMENT;
}

static exectime_status *judge_workload(const xt_diff *diff, xt_run_change *change)
{
    if (!change->before || !change->after) {
        change->latency = (xt_latency_change){
            .kind = change->after ? XT_ADDED : XT_REMOVED,
            .old_ns = change->before ? (double)change->before->about.median_ns : -1,
            .new_ns = change->after ? (double)change->after->about.median_ns : -1};
        return NULL;
    }
    const xt_workload *before = change->before->source, *after = change->after->source;
    change->latency = xt_judge_latency(before, after, factor_of(diff));
    XT_TRY(xt_compare_layers(before, after, &change->latency, factor_of(diff), &change->parts));
    /* A faster whole may have slower parts, as an int8 model's conversions are. */
    change->fails = change->latency.kind == XT_REGRESSION ||
                    (change->latency.kind != XT_IMPROVEMENT &&
                     (change->parts.regressed || change->parts.ops_slower));
    return xt_side_by_side_of(before, after, &change->blocks);
}

/* Too few runs to call it a regression are also too few to call it none. */
static bool looks_slower(const xt_diff *diff, const xt_run_change *change)
{
    const xt_latency_change *run = &change->latency;
    return run->kind == XT_UNJUDGED && !run->too_noisy && run->old_ns >= 0 &&
           run->new_ns > run->old_ns * factor_of(diff);
}

/* What the workloads say, together. */
typedef struct findings {
    bool fails, too_noisy, too_few, gone, come, unsettled;
    bool moved; /* some workload fails, is faster, or has entries that can be taken as they are */
} findings;

static findings sum_up(xt_diff *diff)
{
    findings found = {0};
    for (const xt_run_change *change = diff->runs; change < diff->runs + diff->run_count;
         change++) {
        found.gone |= !change->after && change->latency.old_ns >= 0;
        found.come |= !change->before && change->latency.new_ns >= 0;
        if (!change->before || !change->after)
            continue;
        const xt_latency_change *run = &change->latency;
        diff->by_runs |= run->kind != XT_UNJUDGED || run->too_noisy;
        found.fails |= change->fails;
        found.too_noisy |= run->too_noisy;
        found.too_few |= looks_slower(diff, change);
        found.unsettled |= unsettles_entries(change);
        found.moved |= change->fails || run->kind == XT_IMPROVEMENT || !unsettles_entries(change);
    }
    return found;
}

static exectime_status *reach_verdict(const xt_table *old_table, const xt_table *new_table,
                                      xt_diff *diff)
{
    bool unsettled = sum_up(diff).unsettled;
    for (xt_run_change *change = diff->runs; unsettled && change < diff->runs + diff->run_count;
         change++) {
        if (change->before && change->after && !change->fails && !change->latency.busy &&
            change->latency.kind != XT_IMPROVEMENT)
            XT_TRY(judge_kinds_of_op(diff, change));
        change->fails |= change->slower_kind;
    }
    findings found = sum_up(diff);
    const xt_comparison *entries = &diff->entries;
    XT_TRY(xt_compare(old_table, new_table, unsettled && !found.moved ? INFINITY : factor_of(diff),
                      XT_LEAST_SHARE, &diff->entries));
    diff->entries_fail =
        !unsettled && (diff->by_runs ? fail_beside_runs(entries)
                                     : entries->verdict == EXECTIME_VERDICT_REGRESSION);
    diff->replaced = found.gone && found.come;
    if (found.fails || diff->entries_fail)
        diff->verdict = EXECTIME_VERDICT_REGRESSION;
    else if (found.too_noisy)
        diff->verdict = EXECTIME_VERDICT_TOO_NOISY;
    else if (diff->replaced)
        diff->verdict = EXECTIME_VERDICT_NOTHING_IN_COMMON;
    else if (found.too_few || (unsettled && !diff->by_runs))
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
    XT_TRY(xt_pair_workloads(old_table, new_table, diff));
    if (of_workload) {
        XT_TRY(xt_table_of_layers(old_table, &diff->layers[0]));
        XT_TRY(xt_table_of_layers(new_table, &diff->layers[1]));
        old_table = &diff->layers[0];
        new_table = &diff->layers[1];
    }
    for (size_t i = 0; i < diff->run_count; i++)
        XT_TRY(judge_workload(diff, &diff->runs[i]));
    return reach_verdict(old_table, new_table, diff);
}

void xt_diff_release(xt_diff *diff)
{
    for (size_t i = 0; i < diff->run_count; i++) {
        xt_layer_changes_release(&diff->runs[i].parts);
        xt_side_by_side_release(&diff->runs[i].blocks);
    }
    free(diff->runs);
    xt_comparison_release(&diff->entries);
    for (size_t side = 0; side < 2; side++) {
        free(diff->workloads[side]);
        xt_table_release(&diff->layers[side]);
    }
    *diff = (xt_diff){0};
}
