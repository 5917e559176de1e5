/* Times and sizes for people to read, the same in every locale. */
#ifndef XT_UNITS_H
#define XT_UNITS_H

#include <stdint.h>

/* Returned by value, so that `xt_duration_text(ns).text` can be an argument. */
typedef struct xt_short_text {
    char text[32];
} xt_short_text;

/* Three significant digits, with no decimals for the least unit: "999 ns", "1.50 µs", "-12.0 ms",
 * "7200 s"; "512 B", "1.50 KiB". */
xt_short_text xt_duration_text(int64_t ns);
xt_short_text xt_size_text(uint64_t bytes);

/* "12.5%". A part that would round to none of the whole is "<0.1%", and no whole gives "-". */
xt_short_text xt_share_text(double part, double whole);

#endif
