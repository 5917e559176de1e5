/* Where the time goes: a table's sums by op, and its wholes for shares. */
#ifndef XT_SUMS_H
#define XT_SUMS_H

#include "store/rows.h"

/* Adds to `sums` each series of `table` as one entry, of size 0 and with no shape. */
exectime_status *xt_table_sum_by_op(const xt_table *table, xt_table *sums);

/* Adds to `entries` each layer of the table's workloads, as an entry of its mean size and with no
 * shape. Real entries do not say which workload they came from. */
exectime_status *xt_table_of_layers(const xt_table *table, xt_table *entries);
exectime_status *xt_table_add_layers(xt_table *entries, const xt_workload *workload);

/* What a share is a part of: the ops of one device, or the transfers between two, both ways. Two
 * backends that ran the same network are alternatives, so the sum of both would mean nothing. */
typedef struct xt_device_total {
    UT_hash_handle hh;
    xt_series_key key; /* never quantized; the name is "" for ops */
    double self_ns;
    size_t rank;                 /* from 0: ops before transfers, and then the heavier first */
    const xt_workload *workload; /* the one that ran on it; NULL if none or several did */
    bool has_workloads;
    char packed_key[];
} xt_device_total;

/* Follow hh.next from the first to list them by rank. Free them even after an error. */
exectime_status *xt_device_totals_new(const xt_table *table, const xt_workload *workloads,
                                      xt_device_total **wholes);
void xt_device_totals_free(xt_device_total *wholes);

const xt_device_total *xt_device_total_of(const xt_device_total *wholes, const xt_series *series);

#endif
