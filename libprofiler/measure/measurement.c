#include "libprofiler/measure/measurement.h"

#include "libprofiler/base/saturate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

exectime_repeat xt_repeat_of(int64_t total_ns, uint64_t calls)
{
    return (exectime_repeat){(int64_t)(((uint64_t)total_ns + calls / 2) / calls), total_ns, calls};
}

static int compare_times(const void *first, const void *second)
{
    const exectime_repeat *a = first;
    const exectime_repeat *b = second;
    return (a->ns > b->ns) - (a->ns < b->ns);
}

static void summarise(exectime_measurement *result, const exectime_repeat *sorted, size_t count)
{
    result->min_ns = sorted[0].ns;
    result->median_ns = sorted[(count - 1) / 2].ns;
    result->max_ns = sorted[count - 1].ns;
    /* From the least, so that equal repeats have exactly their own mean. */
    double above = 0;
    for (size_t i = 0; i < count; i++)
        above += (double)(sorted[i].ns - result->min_ns) / (double)count;
    double variance = 0;
    for (size_t i = 0; i < count; i++)
        variance += pow((double)(sorted[i].ns - result->min_ns) - above, 2) / (double)count;
    result->mean_ns = xt_add_ns(result->min_ns, xt_ns_from_double(round(above)));
    result->stddev_ns = xt_ns_from_double(round(sqrt(variance)));
}

exectime_measurement *xt_measurement_new(const exectime_repeat *repeats, size_t count)
{
    size_t bytes = count * sizeof *repeats;
    exectime_measurement *made = malloc(sizeof *made + bytes);
    if (!made)
        return NULL;
    exectime_repeat *own = memcpy(made + 1, repeats, bytes);
    *made = (exectime_measurement){.struct_size = sizeof *made, .repeat_count = count};
    qsort(own, count, sizeof *own, compare_times);
    summarise(made, own, count);
    made->repeats = memcpy(own, repeats, bytes);
    return made;
}

void exectime_measurement_free(exectime_measurement *measurement)
{
    free(measurement);
}
