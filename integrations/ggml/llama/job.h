/* The steps from a request to a placement. */
#ifndef JOB_H
#define JOB_H

#include "integrations/ggml/llama/placement.h"

#include <exectime/backend.h>
#include <exectime/store.h>

/* The GPU with its caches, or with them on the host. Costs differ, so the store keeps them apart.
 */
typedef struct gpu_mode {
    char *backend;     /* "id@device" */
    uint64_t capacity; /* the budget, less the compute buffer that the layers would have */
} gpu_mode;

typedef struct job {
    request asked;
    layout model;
    exectime_store *store; /* the caller's */
    exectime_backend *clock;
    char *cpu;        /* "id@device" */
    gpu_mode gpus[2]; /* by host_cache */
    size_t probes;    /* how many placements were run to measure */
} job;

typedef struct prediction {
    bool found;
    llama_flags flags;
    int64_t token_ns;
    uint64_t memory; /* on the GPU, by llama.cpp's count */
} prediction;

/* Reads the model that is asked for, and refuses a budget that nothing fits. */
exectime_status *job_prepare(job *self);
void job_release(job *self);

/* Measures the blocks and crossings that could be used and that the store lacks, and saves it. */
exectime_status *job_measure(job *self);

/* The fastest placement within the budget, and what --fit would do. */
exectime_status *job_choose(job *self, prediction *ours, prediction *fit);

exectime_status *job_print(const job *self, const prediction *ours, const prediction *fit,
                           bool json);

#endif
