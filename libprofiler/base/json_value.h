/* Reading one whole JSON value, for json_stream.c.
 *
 * json-c's tokener decodes escapes, fractions and literals. Arrays and objects are put together
 * here, because the tokener drops members without a word when memory runs out, and has no mode that
 * is strict and still reads a trailing comma or, in 0.18, a character outside ASCII. */
#ifndef XT_JSON_VALUE_H
#define XT_JSON_VALUE_H

#include "libprofiler/base/input.h"

#include <json.h>

#define XT_MAX_JSON_DEPTH 32                  /* within one value */
#define XT_MAX_JSON_VALUE_BYTES (1024 * 1024) /* of one value that is read whole */

/* The input stays at the value's end, or at the error. `*ended_early` says whether that is the end
 * of the input. `*value` is for json_object_put, even after an error. */
exectime_status *xt_json_parse_value(xt_input *input, json_tokener *tokener, bool lenient,
                                     json_object **value, bool *ended_early);

exectime_status *xt_json_too_deep(void);
exectime_status *xt_json_ends_early(const xt_input *input);

static inline bool xt_json_is_blank(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

#endif
