#include "store/file/json_kind.h"

#include "libprofiler/base/error.h"

#include <stdio.h>
#include <string.h>

static exectime_status *detect_object(xt_json_stream *stream, xt_json_kind *kind)
{
    int byte;
    XT_TRY(xt_json_enter_object(stream));
    XT_TRY(xt_json_peek(stream, &byte));
    *kind = byte == EOF || byte == '}' ? XT_JSON_ONERT : XT_JSON_OTHER;
    for (bool only_objects = true;;) {
        const char *name;
        XT_TRY(xt_json_next_member(stream, &name));
        if (!name)
            return NULL;
        XT_TRY(xt_json_peek(stream, &byte));
        if (byte == '[' && strcmp(name, "traceEvents") == 0) {
            *kind = XT_JSON_TRACE;
            return NULL;
        }
        if (byte == '"' && strcmp(name, "format") == 0) {
            *kind = XT_JSON_TAGGED;
            return NULL;
        }
        only_objects &= byte == '{';
        *kind = only_objects ? XT_JSON_ONERT : XT_JSON_OTHER;
        XT_TRY(xt_json_skip(stream));
    }
}

exectime_status *xt_json_detect(xt_json_stream *stream, xt_json_kind *kind)
{
    int byte;
    XT_TRY(xt_json_peek(stream, &byte));
    if (byte != '{') {
        *kind = byte == EOF ? XT_JSON_EMPTY : byte == '[' ? XT_JSON_TRACE : XT_JSON_NONE;
        return NULL;
    }
    *kind = XT_JSON_OTHER;
    exectime_status *status = detect_object(stream, kind);
    if (status && (*kind == XT_JSON_OTHER || !xt_json_is_files_fault(status)))
        return status;
    exectime_status_free(status);
    return xt_json_rewind(stream);
}
