/* Telling the JSON formats apart by their outline, whatever the order of their members. */
#ifndef XT_JSON_KIND_H
#define XT_JSON_KIND_H

#include "libprofiler/base/json_stream.h"

typedef enum xt_json_kind {
    XT_JSON_EMPTY,  /* nothing but white space */
    XT_JSON_NONE,   /* it begins with neither '[' nor '{' */
    XT_JSON_TRACE,  /* an array, or an object with one named "traceEvents" */
    XT_JSON_ONERT,  /* an object of nothing but objects, or a lone '{' */
    XT_JSON_TAGGED, /* an object with a string named "format" */
    XT_JSON_OTHER,  /* any other object */
} xt_json_kind;

/* Reads no further than it must, and rewinds. A damaged file that begins like onert's is taken for
 * one, so that its reader says what is wrong; any other damage that is met is an error. */
exectime_status *xt_json_detect(xt_json_stream *stream, xt_json_kind *kind);

#endif
