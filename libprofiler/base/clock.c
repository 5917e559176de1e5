#include "libprofiler/base/clock.h"

#include "libprofiler/base/saturate.h"

#include <errno.h>

#define FIRST_PAUSE_NS (10 * XT_MICROSECOND)
#define LONGEST_PAUSE_NS XT_MILLISECOND

void xt_sleep_ns(int64_t ns)
{
    struct timespec left = {.tv_sec = (time_t)(ns / XT_SECOND), .tv_nsec = (long)(ns % XT_SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

xt_wait xt_wait_begin(int64_t timeout_ns)
{
    return (xt_wait){.deadline_ns = xt_add_ns(xt_now_ns(), timeout_ns > 0 ? timeout_ns : 0),
                     .pause_ns = FIRST_PAUSE_NS};
}

bool xt_wait_pause(xt_wait *wait)
{
    int64_t left_ns = wait->deadline_ns - xt_now_ns();
    if (left_ns <= 0)
        return false;
    xt_sleep_ns(wait->pause_ns < left_ns ? wait->pause_ns : left_ns);
    if (wait->pause_ns < LONGEST_PAUSE_NS)
        wait->pause_ns *= 2;
    return true;
}
