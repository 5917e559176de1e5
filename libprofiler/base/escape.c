#include "libprofiler/base/escape.h"

#include "libprofiler/base/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GROWTH = 4 }; /* one byte as "\x1b" */

static unsigned code_point(const unsigned char *bytes, size_t length)
{
    unsigned point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        point = point << 6 | (bytes[i] & 0x3fU);
    return point;
}

/* For characters beyond ASCII. */
static bool steers_display(unsigned point)
{
    return point <= 0x9f || point == 0x061c || point == 0x200e || point == 0x200f ||
           (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

char *xt_escape_text(const char *text)
{
    char *escaped = calloc(strlen(text) + 1, MOST_GROWTH);
    for (char *end = escaped; end && *text;) {
        const unsigned char *bytes = (const unsigned char *)text;
        size_t length = xt_utf8_length(text);
        if (!length || bytes[0] < 0x20 || bytes[0] == 0x7f)
            end += sprintf(end, "\\x%02x", bytes[0]);
        else if (length > 1 && steers_display(code_point(bytes, length)))
            end += sprintf(end, "\\u%04x", code_point(bytes, length));
        else
            end = mempcpy(end, text, length);
        text += length ? length : 1;
    }
    return escaped;
}
