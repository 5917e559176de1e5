#include "libprofiler/base/units.h"

#include "libprofiler/base/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static double rounded(uint64_t amount, uint64_t factor, uint64_t unit)
{
    return round((double)amount * (double)factor / (double)unit);
}

static xt_short_text scaled_text(const char *sign, uint64_t amount, uint64_t step,
                                 const char *const *names, size_t name_count)
{
    uint64_t unit = 1;
    size_t at = 0;
    for (; at + 1 < name_count && rounded(amount, 1, unit) >= (double)step; at++)
        unit *= step;

    int decimals = at ? 2 : 0;
    uint64_t factor = at ? 100 : 1;
    for (; decimals && rounded(amount, factor, unit) >= 1000; decimals--)
        factor /= 10;

    uint64_t digits = (uint64_t)rounded(amount, factor, unit);
    xt_short_text result;
    /* With a precision of 0, a fraction of 0 prints nothing. */
    snprintf(result.text, sizeof result.text, "%s%" PRIu64 "%s%.*u %s", sign, digits / factor,
             decimals ? "." : "", decimals, (unsigned)(digits % factor), names[at]);
    return result;
}

xt_short_text xt_duration_text(int64_t ns)
{
    static const char *const names[] = {"ns", "µs", "ms", "s"};
    uint64_t magnitude = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    return scaled_text(ns < 0 ? "-" : "", magnitude, 1000, names, XT_LENGTH(names));
}

xt_short_text xt_size_text(uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    return scaled_text("", bytes, 1024, names, XT_LENGTH(names));
}

xt_short_text xt_share_text(double part, double whole)
{
    if (whole <= 0)
        return (xt_short_text){"-"};
    unsigned thousandths = (unsigned)(1000 * part / whole + 0.5);
    if (!thousandths && part > 0)
        return (xt_short_text){"<0.1%"};
    xt_short_text result;
    snprintf(result.text, sizeof result.text, "%u.%u%%", thousandths / 10, thousandths % 10);
    return result;
}
