/* Workloads, with their runs and layers. Like the table that holds them, they have no lock. */
#ifndef XT_WORKLOAD_H
#define XT_WORKLOAD_H

#include "libprofiler/base/hash.h"
#include "store/key.h"
#include "store/stats.h"

/* Past this many labelled layers in a workload, new labels are folded into one layer for each op.
 */
#define XT_MAX_LAYERS 131072
#define XT_FOLDED_LABEL "(other labels)"

static inline bool xt_is_own_label(const char *label)
{
    return label[0] && strcmp(label, XT_FOLDED_LABEL) != 0;
}

/* The op of a layer that holds transfers. */
#define XT_TRANSFER_OP "transfer"

#define XT_MAX_DEVICES_BYTES 8192

/* The devices that a workload ran on, as "cpu@A + cuda@B": sorted, and each once. Start at "". */
exectime_status *xt_devices_add(char devices[XT_MAX_DEVICES_BYTES + 1], const char *id,
                                const char *device);

/* Steps through such a text: copies the first "id@device" and returns the rest, or NULL at the
 * end. */
#define XT_DEVICE_SIZE (2 * XT_MAX_NAME_BYTES + 2)
const char *xt_devices_next(const char *devices, char first[XT_DEVICE_SIZE]);

/* One model on two sets of devices is two workloads, as their latencies must not mix. */
typedef struct xt_workload_key {
    const char *name; /* may be "" */
    const char *devices;
} xt_workload_key;

/* Ops without a label are kept too, under "", so that a workload's layers add up to all its ops. */
typedef struct xt_layer_key {
    const char *label;
    const char *op;
    const char *backend;
    const char *device;
} xt_layer_key;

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
    char packed_key[];
} xt_workload;

/* These two check a key that is new, and change nothing if they fail. */
exectime_status *xt_workloads_add_runs(xt_workload **workloads, const xt_workload_key *key,
                                       const xt_stats *latency, uint64_t timed_runs);
exectime_status *xt_workloads_add_layer(xt_workload **workloads, const xt_workload_key *key,
                                        const xt_layer_key *layer, const xt_layer_stats *stats);

/* The same for one sample. */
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
