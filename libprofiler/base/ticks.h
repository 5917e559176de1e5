/* The processor's counter, which costs less than half as much to read as the steady clock. It is
 * used only where the kernel keeps time with it, and so has found it steady and alike on all cores.
 */
#ifndef XT_TICKS_H
#define XT_TICKS_H

#include "libprofiler/base/clock.h"

#if defined __x86_64__
#define XT_COUNTER_SOURCE "tsc"
#elif defined __aarch64__
#define XT_COUNTER_SOURCE "arch_sys_counter"
#else
#define XT_COUNTER_SOURCE ""
#endif

/* The counter, or else nanoseconds of the steady clock. */
static inline int64_t xt_ticks(bool of_counter)
{
    if (__builtin_expect(!of_counter, false))
        return xt_now_ns();
#if defined __x86_64__
    return (int64_t)__builtin_ia32_rdtsc();
#elif defined __aarch64__
    int64_t ticks;
    __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks)::"memory");
    return ticks;
#else
    return xt_now_ns();
#endif
}

/* A reading of the steady clock, between two of the ticks. */
typedef struct xt_moment {
    bool of_counter;
    int64_t before;
    int64_t ns;
    int64_t after;
} xt_moment;

xt_moment xt_moment_now(bool of_counter);

/* Of the counter: the best of several, which no interrupt has stretched. */
xt_moment xt_moment_sharpest(void);

/* Chooses the clock, and measures the counter's rate in a quarter of a millisecond, the first time.
 * Returns why the counter is not used, or NULL. */
const char *xt_counter_set_up(void);

/* False before it is set up, and for good once it has been distrusted. */
bool xt_counter_is_used(void);
void xt_counter_distrust(void);

/* Nanoseconds for each tick, as measured at the start. */
double xt_tick_ns(bool of_counter);

/* Rounded down, so that the parts of a time never add up to more than it. */
static inline int64_t xt_ticks_in_ns(int64_t ticks, double tick_ns)
{
    return (int64_t)((double)ticks * tick_ns);
}

/* xt_tick_ns between two moments, corrected if the steady clock was being slewed. It is 0 if the
 * two clocks disagree by more than that explains, as they do across a suspend. */
double xt_tick_ns_between(const xt_moment *from, const xt_moment *to);

#endif
