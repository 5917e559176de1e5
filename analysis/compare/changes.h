/* How each entry changed between two tables. */
#ifndef XT_CHANGES_H
#define XT_CHANGES_H

#include "store/rows.h"

#include <exectime/analysis.h>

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

/* It points into both tables, and is valid until either changes. */
typedef struct xt_comparison {
    exectime_verdict verdict;
    xt_change *changes; /* every key: by kind, then by the time lost or gained, the most first */
    size_t change_count;
    size_t counts[XT_CHANGE_KINDS];
    int64_t old_total_ns; /* of the entries that were judged, weighted as lost_ns is */
    int64_t new_total_ns;
    int64_t unjudged_ns; /* of the new side's other entries: the rare and the added */
    bool slower_overall; /* those totals are a regression in themselves */
    int64_t added_ns; /* of the entries with enough samples that one side lacks, weighted alike */
    int64_t removed_ns;
    bool slower_with_added; /* the totals are a regression once those two count */
    xt_device_change *device_changes;
    size_t device_change_count;
} xt_comparison;

#endif
