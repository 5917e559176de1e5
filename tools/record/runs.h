/* The workload of a recording: its layers, and its runs where they can be known.
 *
 * A program may mark its runs with ranges, or the user may count them. Otherwise a stretch is the
 * commands between two waits for the device. If just one kind of stretch repeats, and it has most
 * of the kernels, each such stretch is a run. */
#ifndef RECORD_RUNS_H
#define RECORD_RUNS_H

#include "tools/record/groups.h"
#include "tools/record/ranges.h"

/* All zero is empty. */
typedef struct record_runs {
    /* Each command is in one of these three, under RECORD_KEY. */
    xt_workload *setup;     /* before the first label, once there is one */
    xt_workload *in_rounds; /* up to the end of the last complete round of ranges */
    xt_workload *layers;    /* the rest */
    bool has_labels;
    record_ranges ranges;
    struct record_label *labels; /* for the stretches */
    uint64_t kernels;
    struct record_stretch *stretches; /* by thread */
    struct record_pattern *patterns;
    bool patternless; /* the waits have shown that they do not end runs */
} record_runs;

/* `label` is "" for none. Hand the groups over before the first command that has one. */
exectime_status *record_runs_add(record_runs *runs, const record_message *message,
                                 const record_group *group, const char *label,
                                 const xt_sample *sample);

/* For a RECORD_RANGE or RECORD_WAIT. Hand the groups over before a range. */
exectime_status *record_runs_note(record_runs *runs, const record_message_room *room);

/* The workload as it stands, for xt_workloads_free; NULL if it is empty. `counted` is the user's
 * number of runs, or 0. With `is_cut_short`, the command may be in the middle of a run. */
exectime_status *record_runs_workload(const record_runs *runs, uint64_t counted, bool is_cut_short,
                                      xt_workload **workload);

void record_runs_release(record_runs *runs);

#endif
