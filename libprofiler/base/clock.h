/* The host's clocks. */
#ifndef XT_CLOCK_H
#define XT_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define XT_MICROSECOND INT64_C(1000)
#define XT_MILLISECOND INT64_C(1000000)
#define XT_SECOND INT64_C(1000000000)

static inline int64_t xt_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * XT_SECOND + now.tv_nsec;
}

/* Microseconds since 1970, to date samples. */
static inline int64_t xt_wall_clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * (XT_SECOND / XT_MICROSECOND) + now.tv_nsec / XT_MICROSECOND;
}

/* Sleeps for the whole time, even if signals arrive. */
void xt_sleep_ns(int64_t ns);

/* A wait for something that can only be polled. */
typedef struct xt_wait {
    int64_t deadline_ns;
    int64_t pause_ns;
} xt_wait;

xt_wait xt_wait_begin(int64_t timeout_ns);

/* Sleeps a little, longer each time. Returns false, without sleeping, past the deadline. */
bool xt_wait_pause(xt_wait *wait);

#endif
