/* Workloads as rows. */
#ifndef XT_WORKLOAD_ROWS_H
#define XT_WORKLOAD_ROWS_H

#include "analysis/shared/layer_rows.h"
#include "store/conditions.h"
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
    double ops_ns;           /* what shares are of: its ops in a mean run, or else in all runs */
    int64_t peak_bytes;      /* -1 if unknown */
    xt_conditions conditions;
} xt_workload_row;

xt_workload_row xt_workload_row_of(const xt_workload *workload);

/* By name and devices: an array for free(), valid until the table changes. */
exectime_status *xt_workload_rows(const xt_table *table, xt_workload_row **rows, size_t *count);

json_object *xt_workload_to_json(const xt_workload_row *row);

/* -1 if the workload's runs are not known. */
int64_t xt_per_run_ns(const xt_workload *workload, int64_t total_ns);

typedef enum xt_remark { XT_WAS_BUSY, XT_WAS_SLOWED, XT_HAS_MEANS, XT_REMARKS } xt_remark;
#define XT_REMARK_SIZE 256

/* Whether a reader should know this of the workload's numbers, and if so in which words. The table
 * must have had its waits left out. */
bool xt_workload_remark(const xt_workload_row *row, xt_remark remark, char text[XT_REMARK_SIZE]);

typedef struct xt_token_time {
    int64_t context; /* of up to this many tokens */
    int64_t median_ns;
    uint64_t count;
} xt_token_time;

#define XT_MOST_CONTEXTS 64

/* By rising context. Returns how many there are. */
size_t xt_token_times(const xt_workload *workload, xt_token_time times[XT_MOST_CONTEXTS]);

#endif
