/* A backend's timer for those who wait for each reading, and do not take it on trust. */
#ifndef XT_STOPWATCH_H
#define XT_STOPWATCH_H

#include "libprofiler/model/backend.h"

typedef struct xt_stopwatch {
    exectime_backend *backend; /* NULL until it is opened */
    void *timer;
    int64_t timeout_ns;
    bool running;
} xt_stopwatch;

exectime_status *xt_stopwatch_open(xt_stopwatch *watch, exectime_backend *backend,
                                   int64_t timeout_ns);

/* Also for one that is running, or all zero. */
void xt_stopwatch_close(xt_stopwatch *watch);

void xt_stopwatch_start(xt_stopwatch *watch);

/* Waits for the reading, and refuses one that is negative. */
exectime_status *xt_stopwatch_stop(xt_stopwatch *watch, int64_t *ns);

/* Fails if a host's timer reads zero across a sleep. A device's timer rightly does, so it passes.
 */
exectime_status *xt_stopwatch_check_advances(xt_stopwatch *watch);

#endif
