/* Puts a recording's workload into the store, so that a kill does not lose it.
 *
 * What counts as a run may change until the command ends, and samples cannot be taken out of a
 * workload again. So until then each save replaces a draft, which has a name of its own. */
#ifndef RECORD_WORKLOAD_H
#define RECORD_WORKLOAD_H

#include "store/store.h"

typedef struct record_workload {
    const char *name;
    char draft_name[XT_MAX_NAME_BYTES + 1];
    bool has_draft;
    int rescuer; /* a socket */
} record_workload;

/* Call it before any thread is started. It starts a process that outlives this one, to give the
 * draft its real name if record_workload_end is never called. */
exectime_status *record_workload_begin(record_workload *workload, const char *store_path,
                                       const char *name);
void record_workload_end(const record_workload *workload);

/* Both replace the draft with `recorded`, which may be NULL. Neither saves. */
exectime_status *record_workload_draft(record_workload *workload, exectime_store *store,
                                       const xt_workload *recorded);
exectime_status *record_workload_finish(record_workload *workload, exectime_store *store,
                                        const xt_workload *recorded);

#endif
