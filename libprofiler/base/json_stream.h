/* A cursor over a JSON file of any size. It steps through the outer arrays and objects, and gives
 * each value that is asked for as json-c's, so memory is that of one value.
 *
 *     XT_TRY(xt_json_enter_array(stream));
 *     for (bool more;;) {
 *         XT_TRY(xt_json_next_element(stream, &more));
 *         if (!more)
 *             return xt_json_finish(stream);
 *         XT_TRY(xt_json_read(stream, &value));
 *     }
 *
 * Only xt_json_open names the file. Pass any other error, your own too, through xt_json_locate. */
#ifndef XT_JSON_STREAM_H
#define XT_JSON_STREAM_H

#include "libprofiler/base/json_value.h"

typedef struct xt_json_stream {
    const char *path; /* borrowed */
    xt_input *input;
    xt_position place; /* of the last name or value, or of the syntax error */
    /* The caller may set this, to read what profilers write: a comma at an array's end, and a
     * member whose value is missing, inf or nan, which becomes null. */
    bool lenient;
    bool ended_early; /* the last error was that the file ends too soon */

    bool just_entered;
    json_tokener *tokener;
    json_object *name;
    json_object *value;
} xt_json_stream;

/* The options may be NULL. Closing is safe, and not needed, after a failure. */
exectime_status *xt_json_open(const char *path, const xt_input_options *options,
                              xt_json_stream *stream);
void xt_json_close(xt_json_stream *stream);
exectime_status *xt_json_rewind(xt_json_stream *stream);

/* Puts "path:line:column: " before an error, which it consumes. NULL stays NULL. */
exectime_status *xt_json_locate(const xt_json_stream *stream, exectime_status *status);

/* Whether an error is about what a file holds, and so will come again when it is read again. */
static inline bool xt_json_is_files_fault(const exectime_status *status)
{
    exectime_code code = exectime_status_code(status);
    return code == EXECTIME_ERROR_FORMAT || code == EXECTIME_ERROR_LIMIT;
}

/* The next byte that is not white space, or EOF. */
exectime_status *xt_json_peek(xt_json_stream *stream, int *byte);

exectime_status *xt_json_enter_array(xt_json_stream *stream);
exectime_status *xt_json_enter_object(xt_json_stream *stream);

/* Each moves to the next value, which must then be read, skipped or entered; or else leaves the
 * array or object, giving false or NULL. A name is valid until the next name. */
exectime_status *xt_json_next_element(xt_json_stream *stream, bool *more);
exectime_status *xt_json_next_member(xt_json_stream *stream, const char **name);

/* The value is the stream's, and valid until the next read or skip. JSON's null is NULL. */
exectime_status *xt_json_read(xt_json_stream *stream, json_object **value);

/* Passes a value of any size. */
exectime_status *xt_json_skip(xt_json_stream *stream);

/* Checks that nothing follows, and that gzip data is whole. The checksum is then complete. */
exectime_status *xt_json_finish(xt_json_stream *stream);

#endif
