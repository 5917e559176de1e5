/* The timer of CPU backends. A profiler knows it, and reads the clock itself in its place. */
#ifndef XT_STEADY_TIMER_H
#define XT_STEADY_TIMER_H

#include <exectime/backend.h>

extern const exectime_timer_vtable xt_steady_timer;

static inline bool xt_timer_is_steady(const exectime_timer_vtable *timer)
{
    return timer->on_host && timer->start == xt_steady_timer.start &&
           timer->stop == xt_steady_timer.stop && timer->poll == xt_steady_timer.poll;
}

#endif
