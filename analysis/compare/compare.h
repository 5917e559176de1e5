/* What got slower or faster between two tables. docs/diff.md gives the rules. */
#ifndef XT_COMPARE_H
#define XT_COMPARE_H

#include "store/rows.h"

#define XT_DEFAULT_THRESHOLD_PERCENT 25.0

/* On each side, to judge an entry: the fewest whose quartiles are not their extremes. */
#define XT_COMPARE_MIN_SAMPLES 5

/* In the order that they are listed in. */
typedef enum xt_change_kind {
    XT_REGRESSION,
    XT_IMPROVEMENT,
    XT_ADDED,
    XT_REMOVED,
    XT_MINOR,    /* clearly past the threshold, either way, but too little time to matter */
    XT_UNJUDGED, /* too few samples */
    XT_UNCHANGED,
    XT_CHANGE_KINDS
} xt_change_kind;

typedef struct xt_change {
    xt_change_kind kind;
    /* The series is NULL on the side that lacks it, and the entry for a mark of unsupported. */
    xt_row old_row;
    xt_row new_row;
    int64_t old_ns; /* the medians; -1 where there is no entry */
    int64_t new_ns;
    int64_t lost_ns; /* self time, over as many samples as the new side has; negative if gained */
} xt_change;

/* The row whose key names a change: the new one, if there is one. */
static inline xt_row xt_change_row(const xt_change *change)
{
    return change->new_row.series ? change->new_row : change->old_row;
}

/* A backend that ran on one device and then on another. */
typedef struct xt_device_change {
    const char *backend;
    const char *old_device;
    const char *new_device;
} xt_device_change;

typedef enum xt_verdict {
    XT_VERDICT_PASS,
    XT_VERDICT_REGRESSION,
    XT_VERDICT_NOTHING_IN_COMMON,
    XT_VERDICT_TOO_FEW_SAMPLES,
} xt_verdict;

/* It points into both tables, and is valid until either changes. */
typedef struct xt_comparison {
    xt_verdict verdict;
    xt_change *changes; /* every key: by kind, then by the time lost or gained, the most first */
    size_t change_count;
    size_t counts[XT_CHANGE_KINDS];
    int64_t old_total_ns; /* of the entries that were judged, weighted as lost_ns is */
    int64_t new_total_ns;
    int64_t unjudged_ns; /* of the new side's other entries: the rare and the added */
    bool slower_overall; /* those totals are a regression in themselves */
    xt_device_change *device_changes;
    size_t device_change_count;
} xt_comparison;

/* Release the comparison, after a failure too. */
exectime_status *xt_compare(const xt_table *old_table, const xt_table *new_table,
                            double threshold_percent, xt_comparison *comparison);
void xt_comparison_release(xt_comparison *comparison);

#endif
