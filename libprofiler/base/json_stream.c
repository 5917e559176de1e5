#include "libprofiler/base/json_stream.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

#include <inttypes.h>
#include <stdio.h>

exectime_status *xt_json_open(const char *path, const xt_input_options *options,
                              xt_json_stream *stream)
{
    *stream = (xt_json_stream){.path = path, .place = {1, 1}};
    XT_TRY(xt_error_within(xt_input_open(path, options, &stream->input), "%s", path));
    stream->tokener = json_tokener_new_ex(1);
    if (!stream->tokener) {
        xt_json_close(stream);
        return xt_no_memory();
    }
    return NULL;
}

void xt_json_close(xt_json_stream *stream)
{
    xt_input_close(stream->input);
    if (stream->tokener)
        json_tokener_free(stream->tokener);
    json_object_put(stream->name);
    json_object_put(stream->value);
    *stream = (xt_json_stream){.path = stream->path};
}

exectime_status *xt_json_rewind(xt_json_stream *stream)
{
    stream->ended_early = false;
    stream->place = (xt_position){1, 1};
    return xt_input_rewind(stream->input);
}

exectime_status *xt_json_locate(const xt_json_stream *stream, exectime_status *status)
{
    if (!status)
        return NULL;
    /* A name that no key may have is the file's fault here, not the caller's. */
    exectime_code code = exectime_status_code(status);
    exectime_status *located =
        xt_error(code == EXECTIME_ERROR_ARGUMENT ? EXECTIME_ERROR_FORMAT : code,
                 "%s:%" PRIu64 ":%" PRIu64 ": %s", stream->path, stream->place.line,
                 stream->place.column, exectime_status_message(status));
    exectime_status_free(status);
    return located;
}

exectime_status *xt_json_peek(xt_json_stream *stream, int *byte)
{
    for (;;) {
        const char *bytes;
        size_t length;
        XT_TRY(xt_input_peek(stream->input, &bytes, &length));
        size_t blanks = 0;
        while (blanks < length && xt_json_is_blank(bytes[blanks]))
            blanks++;
        if (blanks)
            xt_input_advance(stream->input, blanks);
        if (blanks < length || !length) {
            *byte = length ? (unsigned char)bytes[blanks] : EOF;
            return NULL;
        }
    }
}

static exectime_status *end_too_soon(xt_json_stream *stream)
{
    stream->ended_early = true;
    stream->place = xt_input_position(stream->input);
    return xt_json_ends_early(stream->input);
}

static exectime_status *expect(xt_json_stream *stream, int wanted, const char *what)
{
    int byte;
    XT_TRY(xt_json_peek(stream, &byte));
    if (byte == EOF)
        return end_too_soon(stream);
    if (byte == wanted)
        return NULL;
    stream->place = xt_input_position(stream->input);
    return xt_error(EXECTIME_ERROR_FORMAT, "expected %s", what);
}

static exectime_status *pass(xt_json_stream *stream, int wanted, const char *what)
{
    XT_TRY(expect(stream, wanted, what));
    xt_input_advance(stream->input, 1);
    return NULL;
}

exectime_status *xt_json_enter_array(xt_json_stream *stream)
{
    stream->just_entered = true;
    return pass(stream, '[', "an array");
}

exectime_status *xt_json_enter_object(xt_json_stream *stream)
{
    stream->just_entered = true;
    return pass(stream, '{', "an object");
}

static exectime_status *next_item(xt_json_stream *stream, int closer, bool *more)
{
    bool first = stream->just_entered;
    stream->just_entered = false;
    int byte;
    XT_TRY(xt_json_peek(stream, &byte));
    if (!first && byte != closer) {
        XT_TRY(pass(stream, ',', closer == ']' ? "',' or ']'" : "',' or '}'"));
        XT_TRY(xt_json_peek(stream, &byte));
        if (byte == closer && !(closer == ']' && stream->lenient)) {
            stream->place = xt_input_position(stream->input);
            return xt_error(EXECTIME_ERROR_FORMAT, "JSON allows no ',' before '%c'", closer);
        }
    }
    if (byte == EOF)
        return end_too_soon(stream);
    *more = byte != closer;
    if (!*more)
        xt_input_advance(stream->input, 1);
    return NULL;
}

exectime_status *xt_json_next_element(xt_json_stream *stream, bool *more)
{
    return next_item(stream, ']', more);
}

static exectime_status *parse(xt_json_stream *stream, json_object **value)
{
    json_object_put(*value);
    *value = NULL;
    int first;
    XT_TRY(xt_json_peek(stream, &first));
    stream->place = xt_input_position(stream->input);
    exectime_status *status = xt_json_parse_value(stream->input, stream->tokener, stream->lenient,
                                                  value, &stream->ended_early);
    if (status)
        stream->place = xt_input_position(stream->input);
    return status;
}

exectime_status *xt_json_next_member(xt_json_stream *stream, const char **name)
{
    *name = NULL;
    bool more = false;
    XT_TRY(next_item(stream, '}', &more));
    if (!more)
        return NULL;
    XT_TRY(expect(stream, '"', "a name in double quotes"));
    XT_TRY(parse(stream, &stream->name));
    XT_TRY(xt_json_as_text(stream->name, "a name", name));
    return pass(stream, ':', "':'");
}

exectime_status *xt_json_read(xt_json_stream *stream, json_object **value)
{
    XT_TRY(parse(stream, &stream->value));
    *value = stream->value;
    return NULL;
}

static exectime_status *next_in(xt_json_stream *stream, int opener, bool *more)
{
    if (opener == '[')
        return xt_json_next_element(stream, more);
    const char *name;
    XT_TRY(xt_json_next_member(stream, &name));
    *more = name != NULL;
    return NULL;
}

exectime_status *xt_json_skip(xt_json_stream *stream)
{
    int openers[XT_MAX_JSON_DEPTH];
    size_t depth = 0;
    do {
        int byte;
        XT_TRY(xt_json_peek(stream, &byte));
        if (byte != '[' && byte != '{') {
            XT_TRY(parse(stream, &stream->value));
        } else if (depth == XT_MAX_JSON_DEPTH) {
            stream->place = xt_input_position(stream->input);
            return xt_json_too_deep();
        } else {
            openers[depth++] = byte;
            XT_TRY(byte == '[' ? xt_json_enter_array(stream) : xt_json_enter_object(stream));
        }
        for (bool more = false; depth && !more; depth -= !more)
            XT_TRY(next_in(stream, openers[depth - 1], &more));
    } while (depth);
    return NULL;
}

exectime_status *xt_json_finish(xt_json_stream *stream)
{
    int byte;
    XT_TRY(xt_json_peek(stream, &byte));
    if (byte == EOF)
        return xt_input_is_truncated(stream->input) ? end_too_soon(stream) : NULL;
    stream->place = xt_input_position(stream->input);
    return xt_error(EXECTIME_ERROR_FORMAT, "there is more after the end of the JSON");
}
