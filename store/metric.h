/* A workload's other figures, such as a layer's peak memory. docs/formats.md lists their names. */
#ifndef XT_METRIC_H
#define XT_METRIC_H

#include "libprofiler/base/hash.h"
#include "store/stats.h"

/* Past this many in a workload, a new one loses its label and its detail. */
#define XT_MAX_METRICS 262144
#define XT_FOLDED_LABEL "(other labels)"

/* No text is NULL. */
typedef struct xt_metric_key {
    const char *name;
    const char *label;
    const char *op;
    const char *detail;
} xt_metric_key;

/* The key of a figure of the whole workload. */
#define XT_METRIC(name) (&(xt_metric_key){name, "", "", ""})

/* A pointer to the first is the list, and NULL is an empty one. Follow hh.next to read it. */
typedef struct xt_metric {
    UT_hash_handle hh;
    xt_metric_key key;
    xt_stats values; /* never empty; in the metric's own unit, whatever the fields' names */
    char packed_key[];
} xt_metric;

/* Checks a key that is new, and changes nothing if it fails. */
exectime_status *xt_metrics_add(xt_metric **metrics, const xt_metric_key *key,
                                const xt_stats *values);

/* NULL if absent. */
xt_metric *xt_metrics_find(const xt_metric *metrics, const xt_metric_key *key);

void xt_metrics_remove(xt_metric **metrics, xt_metric *metric);
void xt_metrics_sort(xt_metric **metrics);
void xt_metrics_free(xt_metric **metrics);

#endif
