/* What list.c hands to a format. A new format is a writer, and a line in list.c's table. */
#ifndef XT_LISTING_H
#define XT_LISTING_H

#include "analysis/shared/output.h"
#include "analysis/shared/sums.h"
#include "analysis/shared/workloads.h"

typedef enum xt_row_kind {
    XT_BY_ENTRY,
    XT_BY_OP,
    XT_BY_WORKLOAD,
    XT_BY_LAYER,
    XT_BY_KERNEL
} xt_row_kind;

typedef struct xt_listing {
    const xt_table *table;
    xt_row_kind by;
    xt_filter filter;
    bool of_workload; /* one was chosen by name, and the table has no others */
    xt_layer_choice layers;
    bool hides_wrappers;
    size_t top;                 /* SIZE_MAX for all */
    xt_workload_row *workloads; /* those on the filter's backend */
    size_t workload_count;
    xt_output output;
    size_t written; /* rows */
} xt_listing;

exectime_status *xt_write_tables(xt_listing *listing);
exectime_status *xt_write_json_records(xt_listing *listing);
exectime_status *xt_write_csv_records(xt_listing *listing);
exectime_status *xt_write_folded(xt_listing *listing);
exectime_status *xt_write_prometheus(xt_listing *listing);

/* The parts of xt_write_tables that list entries or ops, and layers, blocks or kernels. */
exectime_status *xt_write_op_table(xt_listing *listing);
exectime_status *xt_write_layer_tables(xt_listing *listing, const xt_workload_row *workload);

/* Per second; -1 where it is not known. */
typedef struct xt_rates {
    int64_t flop;
    int64_t bytes;
} xt_rates;

xt_rates xt_layer_rates(const exectime_layer *layer);

/* Two cells: GFLOP/s and GB/s. */
void xt_add_rate_cells(xt_text_table *cells, xt_rates rates);

/* An entry, or the sum of an op's entries. */
typedef struct xt_op_row {
    xt_row row;
    const xt_device_total *whole;
    xt_rates rates;
    int64_t per_run_ns; /* -1 unless it is an op, and one workload ran on its device */
} xt_op_row;

typedef struct xt_op_rows {
    xt_op_row *items; /* in the order of their keys, or the heaviest first if there is a top */
    size_t count;
    xt_table layers;
    xt_table sums;
    xt_device_total *wholes;
} xt_op_rows;

/* Release them, after a failure too. */
exectime_status *xt_op_rows_of(xt_listing *listing, xt_op_rows *rows);
void xt_op_rows_release(xt_op_rows *rows);

/* For qsort: by falling self time, and then by key. */
int xt_op_row_compare_times(const void *left, const void *right);

/* A workload's layers, blocks or kernels that the listing asks for. Release them, after a failure
 * too. */
exectime_status *xt_listed_layers(xt_listing *listing, const xt_workload_row *workload,
                                  xt_layer_rows *rows);

#endif
