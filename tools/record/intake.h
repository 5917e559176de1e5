/* Where the messages of a recording go: into the store's entries, a workload, and the timeline. */
#ifndef RECORD_INTAKE_H
#define RECORD_INTAKE_H

#include "backends/common/record/channel.h"
#include "observer/trace/timeline.h"
#include "tools/record/runs.h"

#define RECORD_CLOCK_SLOTS 251

/* Set the first two, and leave the rest zero. */
typedef struct record_intake {
    exectime_store *store;
    xt_timeline *timeline; /* may be NULL */
    record_groups groups;
    record_runs runs;
    uint64_t counts[RECORD_COMMAND_KINDS];
    int64_t total_ns[RECORD_COMMAND_KINDS];
    uint64_t runs_drawn;
    uint64_t refused;
    exectime_status *first_refusal;
    int64_t wall_offset_us; /* the wall clock minus CLOCK_MONOTONIC */
    /* Queues that share a slot only pull each other's offset within what their stamps allow. */
    int64_t clock_offsets[RECORD_CLOCK_SLOTS];
} record_intake;

exectime_status *record_intake_start(record_intake *intake, const exectime_selection *selection);

/* Takes a batch from the channel. False if more is waiting. */
bool record_intake_drain(record_intake *intake, record_channel *channel);

/* Adds the runs that the program marked to the timeline, if there is one. */
void record_intake_finish(record_intake *intake);

/* Frees neither the store nor the timeline. */
void record_intake_release(record_intake *intake);

#endif
