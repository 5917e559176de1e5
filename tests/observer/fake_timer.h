/* The tests' one fake timer: backends on a clock that a test moves by hand. */
#ifndef FAKE_TIMER_H
#define FAKE_TIMER_H

#include <exectime/backend.h>

#include <stdatomic.h>

typedef struct fake_clock {
    int64_t now_ns;
    int64_t finished_until_ns; /* a device's reading is done once this reaches its stop */
    int64_t tick_ns;           /* readings are rounded down to this, unless it is 0 */
    bool fail_readings;        /* of the timers that are stopped meanwhile */
    const char *poll_failure;  /* fails every poll meanwhile */
    bool refuse_timers;

    int64_t per_call_ns;   /* what fake_work costs */
    uint64_t failing_call; /* from 1 */
    uint64_t calls;
    bool follows_sleeps; /* a reading with no call in it gives 1 ms, as a real clock's would */

    atomic_int timer_count;
    atomic_int running_count;
    atomic_int hurried_count;
    atomic_int polled_count;
    atomic_uint readings;
    bool backend_destroyed;
} fake_clock;

typedef struct fake_command {
    exectime_command command;
    bool unfinished;
    bool finishes_when_hurried;
    bool fails;
} fake_command;

/* Resets the clock. A credited event is a pointer to an int64_t of nanoseconds, or under a trace to
 * the op's one fake_command. */
exectime_backend *fake_backend(const char *id, fake_clock *clock, bool on_host);

/* `user` is the clock. */
exectime_status *fake_work(void *user);

#endif
