/* The steps from a request to a placement. */
#ifndef JOB_H
#define JOB_H

#include "integrations/ggml/llama/generator.h"
#include "integrations/ggml/llama/placement.h"
#include "libprofiler/base/device.h"

#include <exectime/backend.h>
#include <exectime/store.h>

/* The GPU's costs depend on whether the caches are on it or on the host, so the store has a
 * backend for each. */
typedef struct gpu_mode {
    xt_device_text backend;
    uint64_t capacity; /* the budget, less the compute buffer that the layers would have */
} gpu_mode;

typedef struct job {
    request asked;
    layout model;
    exectime_store *store; /* the caller's */
    exectime_backend *clock;
    xt_device_text cpu;
    gpu_mode gpus[2]; /* by host_cache */
    deep_state state;
    int64_t race_ns; /* how long the race may go on, once it has had five rounds */
    size_t probes;   /* how many placements were run to measure blocks */
    bool raced;
} job;

/* A placement that is within the budget. */
typedef struct candidate {
    const char *name;
    bool is_fit; /* --fit would choose it */
    llama_flags flags;
    uint32_t fingerprint; /* the same for all flags that place the model alike */
    uint64_t memory;      /* on the GPU, by llama.cpp's count */
    int64_t predicted_ns; /* these two are for one token */
    int64_t measured_ns;  /* 0 until it has raced */
} candidate;

/* A plan and a hand rule for each place of the caches, and --fit. */
#define MOST_CANDIDATES 5

typedef struct shortlist {
    candidate items[MOST_CANDIDATES];
    size_t count;
} shortlist;

/* Adds bytes to a hash, which starts at 0. */
uint32_t fingerprint(uint32_t hash, const void *bytes, size_t size);

/* Reads the model that is asked for, and refuses a budget that nothing fits. */
exectime_status *job_prepare(job *self);
void job_release(job *self);

/* Measures the blocks and crossings that could be used and that the store lacks, and saves it. */
exectime_status *job_measure(job *self);

/* The placements that may be the fastest, and --fit's, in the order of their predictions. */
exectime_status *job_choose(job *self, shortlist *list);

/* Puts them in the order of their measured speeds, and drops any that fail to run. The store keeps
 * the result, so the same race is run only once. */
exectime_status *job_race(job *self, shortlist *list);

exectime_status *job_print(const job *self, const shortlist *list, bool json);

#endif
