/* The nodes and shapes that a profiler has been told of, kept apart so that memory grows with their
 * sum and not their product. Both last as long as the profiler, since samples may be pending after
 * their site has gone. Any thread may call this, and what is known already takes no lock. */
#ifndef XT_CATALOG_H
#define XT_CATALOG_H

#include "observer/observer.h"
#include "observer/spans/pools.h"
#include "store/shard.h"

#include <exectime/profiler.h>

typedef struct xt_warmup {
    atomic_uint_fast64_t last_run; /* UINT64_MAX until it is seen to be over */
    uint64_t runs_seen;            /* these two are guarded by the catalog's lock */
    uint64_t newest_run_seen;
} xt_warmup;

/* An op's name and label on one backend. */
typedef struct xt_node {
    xt_indexed indexed;
    xt_op_name name;
    bool is_folded;
    atomic_bool begins_a_body; /* it has been the first op of one */
    xt_numbered_layer layer;
    xt_span_pool *pool;
    xt_warmup warmup; /* of its unprepared ops */
    const char *to_device;
    char texts[];
} xt_node;

/* An op's name, size and tensors on one backend. */
typedef struct xt_shape {
    xt_indexed indexed;
    xt_numbered_key key;
    bool is_folded;
    const struct xt_shape *plain; /* itself, or for a pair the one whose key has no layer */
    uint64_t bytes;               /* that one call moves */
    char text[];
} xt_shape;

#define XT_MAX_CATALOG_DEVICES 64

typedef struct xt_catalog {
    exectime_store *store;
    exectime_observer *observer; /* holds the backends */
    xt_pools *pools;
    uint64_t warmup_runs;
    size_t max_shapes;
    xt_index nodes;
    xt_index shapes;
    xt_index folded_shapes;
    xt_index pairs; /* of a node and a shape */
    struct {
        const char *id, *name;
    } devices[XT_MAX_CATALOG_DEVICES];
    atomic_size_t device_count;
    /* The bits of the devices that a run is expected to come to use: those of the latest run. */
    _Atomic uint64_t expected_devices;
    _Atomic(struct xt_device_list *) device_lists;
    xt_lock lock; /* guards every change */
    uint32_t model;
    char workload[XT_MAX_NAME_BYTES + 1];
} xt_catalog;

/* The catalog must be zeroed, and the options checked. Set `observer` before it is used. */
void xt_catalog_init(xt_catalog *catalog, exectime_store *store, xt_pools *pools,
                     const exectime_profiler_options *options);
void xt_catalog_release(xt_catalog *catalog);

/* Of `info`, it reads the backends and the op, which may be unchecked if it can be described. */
exectime_status *xt_catalog_find(xt_catalog *catalog, const exectime_site_info *info,
                                 xt_node **node, xt_subject *subject);

/* For a prepared site: gives the subject a key of its own node and shape, if there is room, so
 * that each sample goes into one tally and not two. */
void xt_catalog_pair(xt_catalog *catalog, xt_subject *subject);

/* How many keys a shard may come to hold. */
static inline size_t xt_catalog_key_count(const xt_catalog *catalog)
{
    return catalog->shapes.count + catalog->folded_shapes.count + catalog->pairs.count;
}

static inline xt_node *xt_node_named(const xt_op_name *name)
{
    return (xt_node *)((const char *)name - offsetof(xt_node, name));
}

/* The workload on the devices with these bits, or on all for none. It lasts with the catalog, and
 * is NULL if there is no device yet. */
exectime_status *xt_catalog_workload(xt_catalog *catalog, uint64_t devices,
                                     const xt_workload_key **workload);

void xt_warmup_init(xt_warmup *warmup, const xt_catalog *catalog);
bool xt_warmup_includes(xt_warmup *warmup, xt_catalog *catalog, uint64_t run_number);

#endif
