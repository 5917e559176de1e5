/* The workload of a recording: its layers, and its runs where they can be known.
 *
 * A program may mark its runs, or the user may count them. Otherwise they are told from its waits
 * for the device: if just one sequence of commands between two waits repeats, and holds most of the
 * kernels, that sequence is a run, and the rest was setting up. */
#ifndef RECORD_RUNS_H
#define RECORD_RUNS_H

#include "tools/record/groups.h"

/* All zero is empty. */
typedef struct record_runs {
    xt_workload *layers; /* of all samples, under RECORD_DRAFT */
    xt_workload *setup;  /* but those before the first label are here, once there is one */
    bool has_labels;
    xt_stats marked;
    uint64_t kernels;
    struct record_stretch *stretches; /* by thread */
    struct record_pattern *patterns;
    bool patternless; /* the waits have shown that they do not end runs */

    /* Set by record_runs_finish. */
    xt_stats kept;
    const char *caveat;
} record_runs;

/* `label` is "" for none. Hand the groups over before the first command that has one. */
exectime_status *record_runs_add(record_runs *runs, const record_message *message,
                                 const record_group *group, const char *label,
                                 const xt_sample *sample);

/* For a message of the kind RECORD_RUN or RECORD_WAIT. */
exectime_status *record_runs_note(record_runs *runs, const record_message *message);

/* Adds the workload to the store. `counted` is the user's number of runs, or 0. */
exectime_status *record_runs_finish(record_runs *runs, exectime_store *store, const char *name,
                                    uint64_t counted);

void record_runs_release(record_runs *runs);

#endif
