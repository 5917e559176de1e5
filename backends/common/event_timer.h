/* A timer that sums the events of commands. A command counts towards every timer of its API that is
 * open on its thread. */
#ifndef XT_EVENT_TIMER_H
#define XT_EVENT_TIMER_H

#include "backends/common/event.h"

#include <exectime/backend.h>

#include <stdatomic.h>

/* Each API keeps one for each thread. All zero is empty. */
typedef struct xt_open_timers {
    struct xt_event_timer *innermost;
} xt_open_timers;

/* Call the first before a launch, and the second after it unless the first gave NONE. */
xt_interest xt_open_timers_interest(xt_open_timers *open);
void xt_open_timers_add(const xt_open_timers *open, const xt_launch *launch);

/* A backend's `user` begins with this. */
typedef struct xt_timed_device {
    xt_open_timers *(*open_timers)(void); /* the calling thread's */
    _Atomic int64_t clock_offset;         /* starts as XT_NO_CLOCK_OFFSET */
    atomic_bool saw_command;              /* in any of the backend's timers */
    /* Static, or NULL. Until a command is seen, a reading of 0 may mean that commands bypass the
     * hook. So it waits for a first command, and fails with this message at a flush. */
    const char *blindness;
    atomic_uint blind_readings;
} xt_timed_device;

/* The functions of an exectime_timer_vtable. Observers tell APIs apart by `poll`, so wrap it. */
exectime_status *xt_event_timer_create(void *user, void **made);
void xt_event_timer_destroy(void *opaque);
void xt_event_timer_start(void *opaque);
void xt_event_timer_stop(void *opaque);
exectime_status *xt_event_timer_poll(void *opaque, bool *done, int64_t *ns);
void xt_event_timer_hurry(void *opaque);
void xt_event_timer_watch(void *opaque, exectime_command_fn report, void *user);

/* Needs only the launch's event and queue, and fills in the rest. */
void xt_event_timer_credit(void *opaque, xt_launch *launch);

xt_timed_device *xt_event_timer_device(const void *opaque);

#endif
