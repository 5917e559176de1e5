#include "store/estimate/size_rule.h"

#include <math.h>

/* What a time may change by at half or twice the nearest size: no common op is worse than cubic. */
#define MOST_CHANGE 8

/* a × b ÷ divisor by long multiplication, stopping at INT64_MAX. `a` and the divisor are below
 * 2^63. */
static uint64_t multiply_and_divide(uint64_t a, uint64_t b, uint64_t divisor, bool round_up)
{
    uint64_t quotient = 0;
    uint64_t rest = 0;
    for (int bit = 63; bit >= 0; bit--) {
        quotient = xt_add_count(xt_add_count(quotient, quotient), rest * 2 / divisor);
        rest = rest * 2 % divisor + (b >> bit & 1 ? a : 0);
        quotient = xt_add_count(quotient, rest / divisor);
        rest %= divisor;
    }
    return xt_add_count(quotient, round_up && rest);
}

__attribute__((cold)) static int64_t line_at_huge(uint64_t first_size, uint64_t run,
                                                  int64_t first_ns, int64_t rise, uint64_t size)
{
    bool falls = (rise < 0) != (size < first_size);
    uint64_t offset = size < first_size ? first_size - size : size - first_size;
    int64_t change =
        (int64_t)multiply_and_divide((uint64_t)(rise < 0 ? -rise : rise), offset, run, falls);
    int64_t ns = falls ? first_ns - change : xt_add_ns(first_ns, change);
    return ns > 1 ? ns : 1;
}

/* The exact value at `size` of the line through two points, rounded down, within 1..INT64_MAX. */
static inline int64_t line_at(uint64_t first_size, uint64_t second_size, int64_t first_ns,
                              int64_t second_ns, uint64_t size)
{
    uint64_t run = second_size - first_size;
    int64_t rise = second_ns - first_ns;
    int64_t start, offset, change, scaled;
    if (!__builtin_mul_overflow(first_ns, (int64_t)run, &start) &&
        !__builtin_sub_overflow(size, first_size, &offset) &&
        !__builtin_mul_overflow(rise, offset, &change) &&
        !__builtin_add_overflow(start, change, &scaled))
        return scaled > (int64_t)run ? (int64_t)((uint64_t)scaled / run) : 1;
    return line_at_huge(first_size, run, first_ns, rise, size);
}

/* All but the range. Drift is that of the nearest size. */
static inline xt_times follow_line(const xt_size_point *first, const xt_size_point *second,
                                   const xt_size_point *nearest, uint64_t size)
{
    const xt_times *a = &first->times;
    const xt_times *b = &second->times;
    xt_times times = {
        .ns = line_at(first->size, second->size, a->ns, b->ns, size),
        .mean_host_ns = line_at(first->size, second->size, a->mean_host_ns, b->mean_host_ns, size),
        .samples = xt_add_count(a->samples, b->samples),
        .drift = nearest->times.drift,
    };
    if (a->launch_ns || b->launch_ns)
        times.launch_ns = line_at(first->size, second->size, a->launch_ns, b->launch_ns, size);
    return times;
}

/* Widens `from_ns` to `to_ns` by the spread from run to run at a measured size. */
static inline void set_range(xt_times *times, const xt_times *measured, double from_ns,
                             double to_ns)
{
    double ns = (double)measured->ns;
    int64_t low = xt_ns_from_double(from_ns * (measured->ns ? (double)measured->low_ns / ns : 1));
    int64_t high = xt_ns_from_double(to_ns * (measured->ns ? (double)measured->high_ns / ns : 1));
    times->low_ns = low < times->ns ? low : times->ns;
    times->high_ns = high > times->ns ? high : times->ns;
}

void xt_size_rule_between(const xt_size_point *below, const xt_size_point *above, uint64_t size,
                          exectime_estimate *estimate)
{
    const xt_size_point *ends[] = {below, above};
    const xt_size_point *nearest = ends[size > below->size + (above->size - below->size) / 2];
    xt_times times = follow_line(below, above, nearest, size);
    set_range(&times, &nearest->times, (double)times.ns, (double)times.ns);
    xt_times_answer(&times, EXECTIME_BASIS_INTERPOLATED, estimate);
}

/* Past the largest size a time never falls, so that noise cannot make a huge op look free. */
static int64_t bounded(int64_t ns, int64_t end_ns, double most_change, bool is_larger)
{
    int64_t least = is_larger ? end_ns : xt_ns_from_double(ceil((double)end_ns / most_change));
    int64_t most = xt_ns_from_double(fmax((double)end_ns, 1) * most_change);
    return ns < least ? least : ns > most ? most : ns;
}

void xt_size_rule_outside(const xt_size_point *end, const xt_size_point *inner, uint64_t size,
                          exectime_estimate *estimate)
{
    bool is_larger = size > end->size;
    /* A size of 0 is one that was not known, and nothing is in proportion to it. */
    double scale =
        end->size ? ((double)size + 1) / ((double)end->size + 1) : log2((double)size + 2);
    double distance = is_larger ? scale : 1 / scale;
    xt_times times = end->times;
    if (inner) {
        double most = fmax(MOST_CHANGE, distance * distance * distance);
        times = is_larger ? follow_line(inner, end, end, size) : follow_line(end, inner, end, size);
        times.ns = bounded(times.ns, end->times.ns, most, is_larger);
        times.mean_host_ns = bounded(times.mean_host_ns, end->times.mean_host_ns, most, is_larger);
        times.launch_ns = bounded(times.launch_ns, end->times.launch_ns, most, is_larger);
    }
    /* The range holds the time in proportion to the size too, and a margin that grows. */
    double in_proportion = (double)end->times.ns * scale;
    double margin = sqrt(sqrt(distance));
    set_range(&times, &end->times, fmin((double)times.ns, in_proportion) / margin,
              fmax((double)times.ns, in_proportion) * margin);
    xt_times_answer(&times, EXECTIME_BASIS_EXTRAPOLATED, estimate);
}
