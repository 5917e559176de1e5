/* Where the samples of a recording go: into the store, the summary's table, and the timeline. */
#ifndef RECORD_INTAKE_H
#define RECORD_INTAKE_H

#include "libprofiler/model/processor_name.h"
#include "observer/trace/timeline.h"
#include "store/store.h"
#include "tools/record/channel.h"

/* Past this many entries, new kernels lose their shape and sizes are rounded, to bound memory. */
#define RECORD_MAX_ENTRIES 50000
#define RECORD_CLOCK_SLOTS 251

/* Set the first two, and leave the rest zero. */
typedef struct record_intake {
    exectime_store *store;
    xt_timeline *timeline; /* may be NULL */
    xt_table table;        /* this recording alone */
    uint64_t counts[RECORD_TO_HOST + 1];
    int64_t total_ns[RECORD_TO_HOST + 1];
    uint64_t rounded;
    uint64_t refused;
    exectime_status *first_refusal;
    char processor[XT_PROCESSOR_NAME_SIZE];
    /* Queues that share a slot only pull each other's offset within what their stamps allow. */
    int64_t clock_offsets[RECORD_CLOCK_SLOTS];
} record_intake;

void record_intake_start(record_intake *intake);

/* Takes a batch from the channel. False if more is waiting. */
bool record_intake_drain(record_intake *intake, record_channel *channel);

/* Frees neither the store nor the timeline. */
void record_intake_release(record_intake *intake);

#endif
