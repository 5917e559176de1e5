/* Workloads, with their runs and layers. Like the table that holds them, they have no lock. */
#ifndef XT_WORKLOAD_H
#define XT_WORKLOAD_H

#include "libprofiler/base/device.h"
#include "store/key.h"
#include "store/metric.h"
#include "store/model_name.h"

/* Past this many labelled layers in a workload, new labels are folded into one layer for each op.
 */
#define XT_MAX_LAYERS 131072

static inline bool xt_is_own_label(const char *label)
{
    return label[0] && strcmp(label, XT_FOLDED_LABEL) != 0;
}

/* The op of a layer that holds transfers. */
#define XT_TRANSFER_OP "transfer"

/* One model on two sets of devices is two workloads, as their latencies must not mix. */
typedef struct xt_workload_key {
    const char *name; /* may be "" */
    const char *devices;
    uint32_t model; /* 0 if unknown; adding keeps models apart, as store/model_name.h says */
} xt_workload_key;

/* Ops without a label are kept too, under "", so that a workload's layers add up to all its ops. */
typedef struct xt_layer_key {
    const char *label;
    const char *op;
    const char *backend;
    const char *device;
} xt_layer_key;

/* The metric that counts the timed runs which an op's layers lack, as it was forgotten since. */
static inline xt_metric_key xt_forgotten_runs_of(const xt_layer_key *layer)
{
    return (xt_metric_key){"forgotten_runs", "", layer->op, layer->backend};
}

/* The metric that counts a layer's calls that gave no time, as they were cancelled or lost. */
static inline xt_metric_key xt_missed_calls_of(const xt_layer_key *layer)
{
    return (xt_metric_key){"missed_calls", layer->label, layer->op, layer->backend};
}

/* Merged over a layer's shapes, so `work` and `bytes` are sums over its samples. */
typedef struct xt_layer_stats {
    xt_stats times; /* a layer keeps neither recent samples nor a histogram of the host's times */
    uint64_t work;
    uint64_t bytes;
} xt_layer_stats;

typedef struct xt_layer {
    UT_hash_handle hh;
    xt_layer_key key;
    xt_layer_stats stats; /* never empty */
    char packed_key[];
} xt_layer;

/* A pointer to the first is the list, and NULL is an empty one. Follow hh.next to read it. */
typedef struct xt_workload {
    UT_hash_handle hh;
    xt_workload_key key;
    xt_stats latency; /* of its runs; empty where none are known */
    /* How many runs the layers' samples come from; 0 if that is not known. It differs from the
     * count of `latency` where that was measured apart, with profiling off. */
    uint64_t timed_runs;
    size_t label_count; /* of the layers that have a label of their own */
    xt_layer *layers;   /* in the order that they came */
    xt_metric *metrics;
    char packed_key[];
} xt_workload;

/* The key that these runs are, or would be, kept under. Its name may be in `room`. */
xt_workload_key xt_workloads_place(const xt_workload *workloads, const xt_workload_key *key,
                                   char room[XT_MAX_NAME_BYTES + 1]);

/* A new one is empty. */
exectime_status *xt_workloads_find_or_add(xt_workload **workloads, const xt_workload_key *given,
                                          xt_workload **found);

/* These three check a key that is new, and change nothing if they fail. */
exectime_status *xt_workloads_add_runs(xt_workload **workloads, const xt_workload_key *key,
                                       const xt_stats *latency, uint64_t timed_runs);
exectime_status *xt_workloads_add_layer(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_layer_key *layer, const xt_layer_stats *stats);
exectime_status *xt_workloads_add_metric(xt_workload **workloads, const xt_workload_key *key,
                                         const xt_metric_key *metric, const xt_stats *values);

/* The same for one sample, or for `count` equal values. */
exectime_status *xt_workloads_add_value(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_metric_key *metric, int64_t value, uint64_t count);
exectime_status *xt_workloads_add_run(xt_workload **workloads, const xt_workload_key *key,
                                      int64_t latency_ns, bool timed);
exectime_status *xt_workloads_add_sample(xt_workload **workloads, const xt_workload_key *key,
                                         const xt_layer_key *layer, const xt_sample *sample,
                                         uint64_t work, uint64_t bytes);

/* Without memory, these two may have added a part. The first adds `source` under another key. */
exectime_status *xt_workloads_add(xt_workload **workloads, const xt_workload_key *key,
                                  const xt_workload *source);
exectime_status *xt_workloads_merge(xt_workload **into, const xt_workload *from);

/* Adds all of `from` and empties it. Without memory, each sample is in exactly one of the two. */
exectime_status *xt_workloads_move(xt_workload **into, xt_workload **from);

/* NULL if absent. */
xt_workload *xt_workloads_find(const xt_workload *workloads, const xt_workload_key *key);
xt_layer *xt_workload_find_layer(const xt_workload *workload, const xt_layer_key *key);

/* How many runs the layer's samples come from; 0 if that is not known. */
uint64_t xt_layer_timed_runs(const xt_workload *workload, const xt_layer *layer);

/* A layer's calls and its mean self time, in one run. If the runs are not known, in all of them. */
typedef struct xt_per_run {
    double calls;
    double self_ns;
} xt_per_run;

xt_per_run xt_layer_per_run(const xt_workload *workload, const xt_layer *layer);

void xt_workloads_sort(xt_workload **workloads);

/* For sorting: by name and devices; by label, op, backend and device. */
int xt_workload_key_compare(const xt_workload_key *a, const xt_workload_key *b);
int xt_layer_key_compare(const xt_layer_key *a, const xt_layer_key *b);

/* What forgetting drops. Without an op, the whole of a workload that has the name or the backend;
 * with one, that op's layers. */
bool xt_filter_matches_workload(const xt_filter *filter, const xt_workload_key *key);
bool xt_filter_matches_layer(const xt_filter *filter, const xt_layer_key *key);

/* Returns how many workloads and layers went. */
size_t xt_workloads_remove(xt_workload **workloads, const xt_filter *filter);

void xt_workloads_free(xt_workload **workloads);

#endif
