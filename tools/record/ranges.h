/* The runs that a program marks with ranges. Outermost ranges that repeat are runs. If several
 * names take turns, as "forward" and "backward" do, one round of them is a run. */
#ifndef RECORD_RANGES_H
#define RECORD_RANGES_H

#include "backends/common/record/message.h"

#include <exectime/status.h>

/* All zero is empty. */
typedef struct record_ranges {
    struct record_process *processes;
    size_t count;
} record_ranges;

/* For a RECORD_RANGE. `ends_round` tells whether a round is complete with it. */
exectime_status *record_ranges_add(record_ranges *ranges, const record_message *message,
                                   const char *name, bool *ends_round);

/* Whether a round has begun and is not complete, or later ones were past the limit. */
bool record_ranges_are_cut_short(const record_ranges *ranges);

/* `last` is the latest range of the run's process. */
typedef exectime_status *(*record_run_fn)(void *user, const record_message *last, int64_t start_ns,
                                          int64_t ns);
exectime_status *record_ranges_visit_runs(const record_ranges *ranges, record_run_fn visit,
                                          void *user);

void record_ranges_release(record_ranges *ranges);

#endif
