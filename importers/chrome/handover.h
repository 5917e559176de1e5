/* The two things that a timeline can become. */
#ifndef XT_HANDOVER_H
#define XT_HANDOVER_H

#include "importers/chrome/timeline.h"
#include "importers/reader/reader.h"

/* What runs mean in one runtime's traces. */
typedef struct xt_run_rules {
    const char *event;     /* the name of a run's event, for messages */
    bool first_is_cold;    /* so it is left out, unless the user gives a warm-up */
    bool may_be_empty;     /* one without ops still has a latency, as a CUDA graph's replay does */
    bool layers_are_nodes; /* of a fixed graph, so that they tell one model from another */
} xt_run_rules;

/* Fills the reading's table with entries, runs and layers, but for the warm-up. */
exectime_status *xt_hand_over_samples(xt_chrome_timeline *timeline, const xt_run_rules *rules,
                                      uint64_t run_count, xt_file_reading *reading);

/* Fills the reading's typical run. */
exectime_status *xt_hand_over_typical_run(xt_chrome_timeline *timeline, const xt_run_rules *rules,
                                          xt_file_reading *reading);

#endif
