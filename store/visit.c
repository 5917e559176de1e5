/* Listing a store's entries and metrics. */
#include "libprofiler/base/error.h"
#include "store/rows.h"
#include "store/store.h"

#include <exectime/samples.h>

exectime_status *exectime_store_visit(exectime_store *store, exectime_entry_fn visit, void *user)
{
    if (!store || !visit)
        return xt_null_argument(__func__);
    xt_table snapshot = {0};
    xt_row *rows = NULL;
    size_t count = 0;
    exectime_status *status = xt_store_snapshot(store, &snapshot);
    if (!status)
        status = xt_table_rows(&snapshot, &rows, &count);
    for (size_t i = 0; !status && i < count; i++) {
        exectime_entry entry = xt_row_describe(rows[i]);
        status = visit(user, &entry);
    }
    free(rows);
    xt_table_release(&snapshot);
    return status;
}

static exectime_status *visit_metrics(xt_workload *workload, exectime_metric_fn visit, void *user)
{
    xt_metrics_sort(&workload->metrics);
    for (const xt_metric *metric = workload->metrics; metric; metric = metric->hh.next) {
        const xt_stats *values = &metric->values;
        XT_TRY(visit(user, &EXECTIME_STRUCT(exectime_metric_summary, .workload = workload->key.name,
                                            .devices = workload->key.devices,
                                            .name = metric->key.name, .label = metric->key.label,
                                            .op = metric->key.op, .detail = metric->key.detail,
                                            .count = values->count, .total = values->total_ns,
                                            .min = values->min_ns, .max = values->max_ns,
                                            .median = xt_stats_percentile(values, 50))));
    }
    return NULL;
}

exectime_status *exectime_store_visit_metrics(exectime_store *store, exectime_metric_fn visit,
                                              void *user)
{
    if (!store || !visit)
        return xt_null_argument(__func__);
    xt_workload *snapshot = NULL;
    xt_store_lock(store);
    exectime_status *status = xt_workloads_merge(&snapshot, store->table.workloads);
    xt_store_unlock(store);
    xt_workloads_sort(&snapshot);
    for (xt_workload *workload = snapshot; !status && workload; workload = workload->hh.next)
        status = visit_metrics(workload, visit, user);
    xt_workloads_free(&snapshot);
    return status;
}
