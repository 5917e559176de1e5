/* Turns the readings of a tracker's runs into samples in a store's shards. */
#ifndef XT_SAMPLES_H
#define XT_SAMPLES_H

#include "observer/profiler/catalog.h"
#include "observer/profiler/turns.h"

#define XT_MAX_SHARDS 64
/* For all the unfinished runs whose threads have no more room for them. */
#define XT_MAX_SET_ASIDE_READINGS 524288

/* All zero is empty. The tracker must have xt_sampler_client. */
typedef struct xt_sampler {
    xt_tracker tracker; /* first, so that its callbacks can find the rest */
    xt_catalog catalog;
    xt_turns turns;
    bool without_latency;
    size_t set_aside_count; /* guarded by the pending list's mutex */
    /* These three too: the latest whole run, and the skipped runs that the store has. */
    const xt_workload_key *latest_workload;
    int64_t latest_latency_ns;
    uint64_t stored_skips;
    _Atomic(xt_shard *) shards[XT_MAX_SHARDS];
    atomic_size_t shard_limit; /* those past it have been shrunk; 0 before the first run */
    atomic_uint_fast64_t added;
    atomic_uint_fast64_t folded_shapes;
    atomic_uint_fast64_t folded_labels;
} xt_sampler;

extern const xt_tracker_client xt_sampler_client;

/* NULL if it is not to be timed, or there is no run to be had. */
xt_run *xt_sampler_run_begin(xt_sampler *sampler);

/* Stores the runs that were skipped since the last one that was timed. */
void xt_sampler_add_skipped_runs(xt_sampler *sampler);

/* Hands over what has finished, and releases the tracker and the catalog too. */
void xt_sampler_release(xt_sampler *sampler);

#endif
