/* What got slower or faster between two stores: runs, layers and entries. docs/diff.md gives the
 * rules. */
#ifndef XT_DIFF_H
#define XT_DIFF_H

#include "analysis/align/side_by_side.h"
#include "analysis/compare/layer_changes.h"
#include "analysis/shared/output.h"
#include "analysis/shared/workloads.h"

typedef struct xt_run_change {
    const xt_workload_row *before; /* NULL on the side that lacks it */
    const xt_workload_row *after;
    xt_latency_change latency;
    bool fails;       /* by its latency, its ops, a block, a layer or a kind of op */
    bool slower_kind; /* of op, over all its layers */
    xt_layer_changes parts;
    xt_side_by_side blocks;
} xt_run_change;

static inline const char *xt_run_change_name(const xt_run_change *change)
{
    return change->after    ? change->after->about.name
           : change->before ? change->before->about.name
                            : "";
}

/* It points into both tables. */
typedef struct xt_diff {
    exectime_verdict verdict;
    double threshold_percent;
    bool by_runs;        /* some workload has enough runs on both sides */
    bool replaced;       /* one workload went while another came */
    bool entries_fail;   /* the entries alone make it a regression */
    xt_run_change *runs; /* by name */
    size_t run_count;
    xt_comparison entries;
    xt_workload_row *workloads[2];
    xt_table layers[2]; /* these stand in for entries if a workload was chosen */
} xt_diff;

/* Fills diff->workloads and diff->runs. */
exectime_status *xt_pair_workloads(const xt_table *old_table, const xt_table *new_table,
                                   xt_diff *diff);

/* A NULL threshold is the default. `of_workload` says that the tables' workloads were chosen, so
 * that their entries hold others' time too. Release it, after a failure too. */
exectime_status *xt_diff_tables(const xt_table *old_table, const xt_table *new_table,
                                const double *threshold_percent, bool of_workload, xt_diff *diff);
void xt_diff_release(xt_diff *diff);

/* Such as "2.3 times faster", "+2%" or "slow tail". */
xt_short_text xt_run_change_text(const xt_run_change *change);

/* Such as "+30%"; empty without an old time or a new one. */
xt_short_text xt_growth_text(double old_ns, double new_ns);

void xt_write_diff_table(const xt_diff *diff, xt_output *output);
void xt_write_diff_json(const xt_diff *diff, xt_output *output);

/* Parts of that JSON, which the report has too. NULL without memory. */
json_object *xt_change_to_json(const xt_change *change);
json_object *xt_run_change_to_json(const xt_run_change *change);
json_object *xt_slowed_layer_to_json(const xt_run_change *change, const xt_slowed_layer *layer,
                                     bool block);

const char *xt_verdict_name(exectime_verdict verdict);
const char *xt_change_kind_name(xt_change_kind kind);

#endif
