#include "store/estimate/size_rule.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/saturate.h"

__extension__ typedef __int128 wide;

#define HINT_SLOTS_PER_SIZE 4

static xt_size_point summarise(const xt_stats *stats)
{
    xt_size_point point = {
        .ns = xt_stats_percentile(stats, 50),
        .host_ns = stats->count ? stats->host_ns / (int64_t)stats->count : 0,
        .samples = stats->count,
        .on_device = stats->host_ns != stats->total_ns,
    };
    xt_stats_range(stats, &point.low_ns, &point.high_ns);
    point.low_ratio = point.ns ? (double)point.low_ns / (double)point.ns : 1;
    point.high_ratio = point.ns ? (double)point.high_ns / (double)point.ns : 1;
    return point;
}

static exectime_status *reserve(xt_size_curve *curve, size_t count)
{
    XT_TRY(XT_RESERVE(curve->sizes, curve->size_capacity, count));
    return XT_RESERVE(curve->points, curve->point_capacity, count);
}

void xt_size_curve_release(xt_size_curve *curve)
{
    free(curve->sizes);
    free(curve->points);
    free(curve->hints.starts);
    *curve = (xt_size_curve){0};
}

static inline size_t hint_slot(const xt_search_hints *hints, uint64_t size)
{
    return (xt_bucket_index((int64_t)size) - hints->first_bucket) >> hints->shift;
}

/* A slot's search runs from the last size of an earlier slot to the last of its own. All windows
 * are as long as the longest, so that the search's branches stay predictable. */
static void build_hints(xt_size_curve *curve)
{
    xt_search_hints *hints = &curve->hints;
    uint64_t largest = curve->sizes[curve->count - 1];
    hints->first_bucket = xt_bucket_index((int64_t)curve->sizes[0]);
    hints->shift = 0;
    while (hint_slot(hints, largest) >= HINT_SLOTS_PER_SIZE * curve->count)
        hints->shift++;
    size_t slot_count = hint_slot(hints, largest) + 1;
    for (size_t slot = 0, last = 0; slot < slot_count; slot++) {
        hints->starts[slot] = last;
        while (last + 1 < curve->count && hint_slot(hints, curve->sizes[last + 1]) == slot)
            last++;
        if (last - hints->starts[slot] >= hints->window)
            hints->window = last - hints->starts[slot] + 1;
    }
    size_t last_start = curve->count - hints->window;
    for (size_t slot = slot_count; slot-- && hints->starts[slot] > last_start;)
        hints->starts[slot] = last_start;
}

exectime_status *xt_size_curve_copy(xt_size_curve *curve, const xt_size_curve *from)
{
    XT_TRY(reserve(curve, from->count));
    XT_TRY(
        XT_RESERVE(curve->hints.starts, curve->hints.capacity, HINT_SLOTS_PER_SIZE * from->count));
    curve->count = from->count;
    curve->hints.window = 0;
    if (from->count) {
        memcpy(curve->sizes, from->sizes, from->count * sizeof *from->sizes);
        memcpy(curve->points, from->points, from->count * sizeof *from->points);
        build_hints(curve);
    }
    return NULL;
}

/* The last size that is not above `size`, else the first. Branches here would be mispredicted, and
 * three loads at once take no longer than one. */
static inline size_t find_size(const xt_size_curve *curve, uint64_t size)
{
    const uint64_t *first = curve->sizes;
    size_t length = curve->count;
    if (curve->hints.window) {
        uint64_t within = size < first[0] ? first[0] : size;
        within = within > first[length - 1] ? first[length - 1] : within;
        first += curve->hints.starts[hint_slot(&curve->hints, within)];
        length = curve->hints.window;
    }
    for (size_t step; (step = length / 4); length -= 3 * step)
        first += step * ((size_t)(first[step] <= size) + (first[2 * step] <= size) +
                         (first[3 * step] <= size));
    size_t at = (size_t)(first - curve->sizes);
    for (size_t i = 1; i < length; i++)
        at += first[i] <= size;
    return at;
}

exectime_status *xt_size_curve_set(xt_size_curve *curve, uint64_t size, const xt_stats *stats)
{
    XT_TRY(reserve(curve, curve->count + 1));
    curve->hints.window = 0;
    size_t at = find_size(curve, size);
    at += at < curve->count && curve->sizes[at] < size;
    if (at == curve->count || curve->sizes[at] != size) {
        size_t after = curve->count++ - at;
        memmove(&curve->sizes[at + 1], &curve->sizes[at], after * sizeof *curve->sizes);
        memmove(&curve->points[at + 1], &curve->points[at], after * sizeof *curve->points);
    }
    curve->sizes[at] = size;
    curve->points[at] = summarise(stats);
    return NULL;
}

/* The product takes at most 127 bits, so the sum is kept apart from it. */
__attribute__((cold)) static int64_t line_at_huge(const uint64_t sizes[2], int64_t first_ns,
                                                  int64_t rise, uint64_t size)
{
    wide run = sizes[1] - sizes[0];
    wide product = rise * ((wide)size - sizes[0]);
    wide ns = first_ns + product / run - (product % run < 0);
    if (ns > INT64_MAX)
        return INT64_MAX;
    return ns > 1 ? (int64_t)ns : 1;
}

/* The exact value at `size` of the line through two points, rounded down, within 1..INT64_MAX. */
static inline int64_t line_at(const uint64_t sizes[2], int64_t first_ns, int64_t second_ns,
                              uint64_t size)
{
    uint64_t run = sizes[1] - sizes[0];
    int64_t rise = second_ns - first_ns;
    int64_t start, offset, change, scaled;
    if (!__builtin_mul_overflow(first_ns, (int64_t)run, &start) &&
        !__builtin_sub_overflow(size, sizes[0], &offset) &&
        !__builtin_mul_overflow(rise, offset, &change) &&
        !__builtin_add_overflow(start, change, &scaled))
        return scaled > (int64_t)run ? (int64_t)((uint64_t)scaled / run) : 1;
    return line_at_huge(sizes, first_ns, rise, size);
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void answer(const xt_size_point *point, exectime_basis basis, exectime_estimate *estimate)
{
    *estimate = (exectime_estimate){
        .struct_size = sizeof *estimate,
        .basis = basis,
        .ns = point->ns,
        .low_ns = point->low_ns,
        .high_ns = point->high_ns,
        .mean_host_ns = point->host_ns,
        /* On the host's clock the mean is just the time again, with its outliers. */
        .cost_ns = point->on_device ? larger(point->ns, point->host_ns) : point->ns,
        .samples = point->samples,
    };
}

void xt_estimate_measured(const xt_stats *stats, exectime_estimate *estimate)
{
    xt_size_point point = summarise(stats);
    answer(&point, EXECTIME_BASIS_MEASURED, estimate);
}

static void follow_line(const uint64_t sizes[2], const xt_size_point ends[2], uint64_t size,
                        exectime_estimate *estimate)
{
    xt_size_point point = {
        .ns = line_at(sizes, ends[0].ns, ends[1].ns, size),
        .host_ns = line_at(sizes, ends[0].host_ns, ends[1].host_ns, size),
        .samples = xt_add_count(ends[0].samples, ends[1].samples),
        .on_device = ends[0].on_device || ends[1].on_device,
    };
    if (size > sizes[1]) {
        point.ns = larger(point.ns, ends[1].ns);
        point.host_ns = larger(point.host_ns, ends[1].host_ns);
    }
    const xt_size_point *nearest = &ends[size > sizes[0] + (sizes[1] - sizes[0]) / 2];
    int64_t low_ns = xt_ns_from_double((double)point.ns * nearest->low_ratio);
    point.low_ns = low_ns < point.ns ? low_ns : point.ns;
    point.high_ns = larger(xt_ns_from_double((double)point.ns * nearest->high_ratio), point.ns);
    bool inside = size > sizes[0] && size < sizes[1];
    answer(&point, inside ? EXECTIME_BASIS_INTERPOLATED : EXECTIME_BASIS_EXTRAPOLATED, estimate);
}

void xt_size_curve_expect(const xt_size_curve *curve, uint64_t size, exectime_estimate *estimate)
{
    if (!curve->count) {
        answer(&(xt_size_point){0}, EXECTIME_BASIS_UNKNOWN, estimate);
        return;
    }
    size_t at = find_size(curve, size);
    if (curve->sizes[at] == size) {
        answer(&curve->points[at], EXECTIME_BASIS_MEASURED, estimate);
    } else if (curve->count == 1) {
        answer(&curve->points[0], EXECTIME_BASIS_SINGLE, estimate);
    } else {
        at -= at == curve->count - 1;
        follow_line(&curve->sizes[at], &curve->points[at], size, estimate);
    }
}
