/* Finding the runs of a trace that marks none. The first of these rules that applies decides:
 *
 * 1. An outermost range or module that comes more than once and holds most ops: each is a run.
 * 2. The outermost ops and ranges are one sequence, repeated exactly: each repeat is a run.
 * 3. An outermost range or module that comes once and holds most ops is the only run. */
#ifndef XT_CHROME_FIND_RUNS_H
#define XT_CHROME_FIND_RUNS_H

#include "importers/chrome/timeline.h"

typedef struct xt_found_runs {
    uint64_t count;
    const char *range; /* the name of the first, or NULL by rule 2 */
} xt_found_runs;

/* Fills the timeline's `found_runs`. */
exectime_status *xt_chrome_find_runs(xt_chrome_timeline *timeline, xt_found_runs *found);

#endif
