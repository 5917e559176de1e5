/* The profile observer from the inside: it turns a tracker's spans into a store's samples. */
#ifndef XT_PROFILER_H
#define XT_PROFILER_H

#include "observer/spans/tracker.h"

#include <exectime/profiler.h>

/* Guarded by the profiler's mutex. */
typedef struct xt_warmup {
    uint64_t runs_seen;
    uint64_t newest_run_seen;
} xt_warmup;

typedef struct xt_profiled_site {
    const xt_numbered_key *key;
    xt_span_pool *pool;
    atomic_uint_fast64_t last_warmup_run; /* UINT64_MAX until it is seen to be over */
    xt_warmup *warmup; /* its own, or the one that an unprepared op has for all its sizes */
    xt_warmup own_warmup;
} xt_profiled_site;

struct exectime_profiler {
    xt_tracker tracker; /* first, so that its callbacks can find the profiler */
    exectime_store *store;
    exectime_observer *observer;
    exectime_profiler_options options;
    atomic_bool disabled;
    atomic_uint_fast64_t run_count;
    atomic_uint_fast64_t recorded;
    xt_shard *device_shard; /* guarded by the pending list's mutex */

    pthread_mutex_t mutex; /* guards the rest */
    struct xt_known_key *keys;
    struct xt_shared_warmup *shared_warmups;
};

/* sites.c */
exectime_status *xt_profiler_prepare(void *user, const exectime_site_info *info, void **site);
bool xt_site_warms_up(exectime_profiler *profiler, xt_profiled_site *site, uint64_t run_number);
void xt_profiler_free_keys(exectime_profiler *profiler);

#endif
