/* Running a plan, with an observer watching. */
#ifndef RUN_EXECUTOR_H
#define RUN_EXECUTOR_H

#include "machine.h"

#include <exectime/observer.h>
#include <exectime/plan.h>

struct executor;

/* The plan is copied. The machine and the observer, which may be NULL, must outlive the executor.
 * Free it after a failure too. */
exectime_status *executor_new(struct machine *machine, const exectime_plan *plan,
                              exectime_executor kind, exectime_observer *observer,
                              struct executor **executor);
void executor_free(struct executor *executor);

/* Holds a device's kernels back in observed runs, until all of a stretch have been launched. With
 * an event, a launch on a busy NVIDIA queue takes twice as long, and a planner would charge that
 * host time to runs that have no events. Only for runs made to fill a store: it ends all overlap.
 */
void executor_hold_queues(struct executor *executor);

/* One inference, from inputs on the host to outputs on the host. */
exectime_status *executor_run(struct executor *executor, bool observed);

#endif
