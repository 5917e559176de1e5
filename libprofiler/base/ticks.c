#include "libprofiler/base/ticks.h"

#include "libprofiler/base/system.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* Each end is known to some 25 ns, which makes the rate right to 0.02%. */
#define CALIBRATION_NS (250 * XT_MICROSECOND)
#define MAX_CALIBRATION_READS 100000
#define TRIES_FOR_A_MOMENT 8

/* For a slow counter's step, and for reads that the processor runs out of order. */
#define SLACK_NS 500.0
#define LEAST_SLEW 0.0005
#define MAX_SLEW 0.01

/* No system call is this quick. */
#define QUICK_READ_NS 70

static const char *unused_because;
static double counter_tick_ns;
static atomic_bool counter_is_used;

xt_moment xt_moment_now(bool of_counter)
{
    xt_moment now = {.of_counter = of_counter, .before = xt_ticks(of_counter)};
    now.ns = of_counter ? xt_now_ns() : now.before;
    now.after = of_counter ? xt_ticks(true) : now.before;
    return now;
}

xt_moment xt_moment_sharpest(void)
{
    xt_moment best = xt_moment_now(true);
    for (int i = 1; i < TRIES_FOR_A_MOMENT; i++) {
        xt_moment next = xt_moment_now(true);
        if (next.after - next.before < best.after - best.before)
            best = next;
    }
    return best;
}

static bool calibrate(void)
{
    xt_moment from = xt_moment_sharpest();
    for (int i = 0; i < MAX_CALIBRATION_READS && xt_now_ns() - from.ns < CALIBRATION_NS; i++)
        continue;
    xt_moment to = xt_moment_sharpest();
    int64_t twice_ticks = (to.before - from.before) + (to.after - from.after);
    if (to.ns - from.ns < CALIBRATION_NS || twice_ticks <= 0)
        return false;
    counter_tick_ns = 2 * (double)(to.ns - from.ns) / (double)twice_ticks;
    /* A clock that has been made coarse gives a rate that does not hold for its next reading. */
    xt_moment later = to;
    for (int i = 0; i < TRIES_FOR_A_MOMENT; i++)
        later = xt_moment_sharpest();
    return xt_tick_ns_between(&to, &later) > 0;
}

/* Android and sandboxes hide the clock source. But a steady clock that needs no system call can
 * only be reading the counter. */
static bool kernel_uses_counter(void)
{
    XT_DEFER_CANCEL();
    char source[32] = "";
    FILE *file = fopen(SOURCE_PATH, "re");
    bool known = file && fgets(source, sizeof source, file);
    if (file)
        fclose(file);
    if (known)
        return strcmp(source, XT_COUNTER_SOURCE "\n") == 0;
    for (int i = 0; i < TRIES_FOR_A_MOMENT; i++) {
        int64_t began_ns = xt_now_ns();
        for (int j = 1; j < TRIES_FOR_A_MOMENT; j++)
            xt_now_ns();
        if (xt_now_ns() - began_ns < (int64_t)TRIES_FOR_A_MOMENT * QUICK_READ_NS)
            return true;
    }
    return false;
}

static void set_up(void)
{
    const char *asked = getenv("EXECTIME_CLOCK");
    if (asked && strcmp(asked, "monotonic") == 0)
        unused_because = "EXECTIME_CLOCK asks for it";
    else if (!XT_COUNTER_SOURCE[0])
        unused_because = "exectime reads no counter on this kind of processor";
    else if (!kernel_uses_counter())
        unused_because = "the kernel's clock source is not " XT_COUNTER_SOURCE;
    else if (!calibrate())
        unused_because = "the processor's counter does not keep step with it";
    counter_is_used = !unused_because;
}

const char *xt_counter_set_up(void)
{
    XT_ONCE(set_up);
    return unused_because;
}

bool xt_counter_is_used(void)
{
    return counter_is_used;
}

void xt_counter_distrust(void)
{
    counter_is_used = false;
}

double xt_tick_ns(bool of_counter)
{
    return of_counter ? counter_tick_ns : 1;
}

double xt_tick_ns_between(const xt_moment *from, const xt_moment *to)
{
    if (!from->of_counter)
        return 1;
    if (to->after < from->before)
        return 0;
    double ns = (double)(to->ns - from->ns);
    double fewest_ticks = fmax((double)(to->before - from->after), 1);
    double most_ticks = fmax((double)(to->after - from->before), 1);
    double tick_ns =
        fmin(fmax(counter_tick_ns, (ns - SLACK_NS) / most_ticks), (ns + SLACK_NS) / fewest_ticks);
    double slew = fabs(tick_ns / counter_tick_ns - 1);
    if (slew <= LEAST_SLEW)
        return counter_tick_ns;
    return slew <= MAX_SLEW ? tick_ns : 0;
}
