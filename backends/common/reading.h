/* One reading of the event timer: the sum over a set of commands, some still unfinished. It takes
 * no lock. All zero is empty. */
#ifndef XT_READING_H
#define XT_READING_H

#include "backends/common/event.h"

#include <exectime/backend.h>

#include <stdatomic.h>

/* A reading with more commands than this unfinished at once is given up. */
#define XT_MAX_UNFINISHED_COMMANDS 262144

typedef struct xt_reading {
    struct xt_held_command *held; /* oldest first */
    size_t held_count;
    size_t left_by_sweep;
    struct xt_counted_event *counted; /* the latest of those that a credit could name again */
    bool credited;
    int64_t ns;
    exectime_status *failure;

    /* These outlast a reset. */
    struct xt_held_command *spare; /* so that an op of one command allocates nothing */
    exectime_command_fn report;
    void *report_user;
    _Atomic int64_t *clock_offset;
} xt_reading;

typedef struct xt_addition {
    bool owned; /* the reading takes over a reference to the event, instead of making its own */
    bool reported;
    bool credited;
} xt_addition;

void xt_reading_add(xt_reading *reading, const xt_launch *launch, xt_addition how);

/* As a timer's `poll` and `hurry`. */
exectime_status *xt_reading_poll(xt_reading *reading, bool *done, int64_t *ns);
void xt_reading_flush(const xt_reading *reading);

/* Both let go of every event. After `reset`, the reading can be used again. */
void xt_reading_reset(xt_reading *reading);
void xt_reading_release(xt_reading *reading);

#endif
