/* For an API whose commands have events. It sends the stamps of finished ones: whenever the program
 * has waited for some, from a thread of its own while any are pending, and at exit. It never waits
 * for a device, which can hang on a user event, or crash while a driver shuts down. */
#ifndef XT_RECORD_COLLECTOR_H
#define XT_RECORD_COLLECTOR_H

#include "backends/common/event.h"
#include "backends/common/record/recorder.h"

/* Call it once, after record_connect and after the driver has started. */
void record_collector_start(void);

/* For a command that this thread has just launched. Takes over a reference to the event. */
void record_collect_later(const xt_event *event, const record_command *described,
                          const record_timing *timing);

/* Sends the oldest commands, if they have finished. */
void record_collect_finished(void);

/* The same when this thread has just waited for the device, which may have ended a run. */
void record_collect_after_wait(void);

#endif
