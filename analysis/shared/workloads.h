/* Workloads and their layers as rows. */
#ifndef XT_WORKLOAD_ROWS_H
#define XT_WORKLOAD_ROWS_H

#include "analysis/blocks/blocks.h"
#include "store/table.h"

#include <exectime/analysis.h>

#include <json.h>

/* A copy of a store with only the workloads of this name, or all for NULL. Nothing else has it, so
 * its table needs no lock. For exectime_store_free. */
exectime_status *xt_private_copy(exectime_store *store, const char *workload,
                                 exectime_store **copy);

typedef struct xt_workload_row {
    const xt_workload *source;
    exectime_workload about;
    int64_t self_ns; /* of all its ops, in all runs */
    int64_t unlabelled_ns;
    uint64_t folded_samples; /* of the labels past the cap */
    int64_t outside_ns;      /* the mean of a run that is in no op; -1 if unknown */
} xt_workload_row;

/* By name and devices: an array for free(), valid until the table changes. */
exectime_status *xt_workload_rows(const xt_table *table, xt_workload_row **rows, size_t *count);

json_object *xt_workload_to_json(const xt_workload_row *row);

/* -1 if the workload's runs are not known. */
int64_t xt_per_run_ns(const xt_workload *workload, int64_t total_ns);

/* Depths that are no number of parts. */
#define XT_WHOLE_LABELS 0
#define XT_MAIN_BLOCKS SIZE_MAX

/* For a block, the op, backend and device are NULL unless its layers agree on them. */
typedef struct xt_layer_rows {
    exectime_layer *items; /* the heaviest first */
    size_t count;
    xt_blocks blocks;
} xt_layer_rows;

/* Those with a label that match the filter. Release them, after a failure too. */
exectime_status *xt_layer_rows_of(const xt_workload *workload, const xt_filter *filter,
                                  size_t depth, xt_layer_rows *rows);
void xt_layer_rows_release(xt_layer_rows *rows);

#endif
