#include "libprofiler/base/json_value.h"

#include "libprofiler/base/error.h"

#include <errno.h>
#include <string.h>

#define MAX_PLAIN_DIGITS 18

typedef struct parser {
    xt_input *input;
    json_tokener *tokener;
    bool lenient;
    bool ended_early;
    const char *start, *at, *end; /* the input's bytes in hand */
    size_t room;                  /* for the value, from `start` on */
} parser;

exectime_status *xt_json_too_deep(void)
{
    return xt_error(EXECTIME_ERROR_LIMIT, "the nesting is past the limit of %d levels",
                    XT_MAX_JSON_DEPTH);
}

exectime_status *xt_json_ends_early(const xt_input *input)
{
    return xt_error(EXECTIME_ERROR_FORMAT, "the file ends early%s",
                    xt_input_is_truncated(input) ? " (its gzip data is cut short)" : "");
}

static exectime_status *invalid(const char *why)
{
    return xt_error(EXECTIME_ERROR_FORMAT, "not valid JSON: %s", why);
}

static void catch_up(parser *self)
{
    size_t used = (size_t)(self->at - self->start);
    if (used)
        xt_input_advance(self->input, used);
    self->room -= used;
    self->start = self->at;
}

static exectime_status *refill(parser *self)
{
    catch_up(self);
    if (!self->room)
        return xt_error(EXECTIME_ERROR_LIMIT, "one value is longer than the limit of %d bytes",
                        XT_MAX_JSON_VALUE_BYTES);
    size_t length;
    XT_TRY(xt_input_peek(self->input, &self->start, &length));
    self->at = self->start;
    self->end = self->start + (length < self->room ? length : self->room);
    self->ended_early = !length;
    return length ? NULL : xt_json_ends_early(self->input);
}

/* Afterwards there is a byte in hand. */
static inline exectime_status *skip_blanks(parser *self)
{
    for (;; self->at++) {
        if (self->at == self->end)
            XT_TRY(refill(self));
        if (!xt_json_is_blank(*self->at))
            return NULL;
    }
}

/* Newer releases of json-c call one that overflows a syntax error, where a reader can name it. */
static bool is_long_number(const parser *self)
{
    const char *at = self->at;
    while (at < self->end && *at >= '0' && *at <= '9')
        at++;
    return at - self->at > MAX_PLAIN_DIGITS;
}

static exectime_status *decode(parser *self, json_object **value)
{
    char first = *self->at;
    json_tokener_reset(self->tokener);
    const int strict = JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS;
    json_tokener_set_flags(self->tokener, first == '"' || is_long_number(self) ? 0 : strict);
    for (;;) {
        errno = 0;
        *value = json_tokener_parse_ex(self->tokener, self->at, (int)(self->end - self->at));
        enum json_tokener_error error = json_tokener_get_error(self->tokener);
        if (errno == ENOMEM || (error == json_tokener_success && !*value && first != 'n'))
            return xt_no_memory();
        self->at += json_tokener_get_parse_end(self->tokener);
        if (error != json_tokener_continue)
            return error == json_tokener_success ? NULL : invalid(json_tokener_error_desc(error));
        XT_TRY(refill(self));
    }
}

/* The closing quote of a string that is all in hand and needs no decoding, or else NULL. */
static const char *end_of_plain_string(const parser *self)
{
    const char *at = self->at + 1;
    while (at < self->end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at < self->end && *at == '"' ? at : NULL;
}

/* The same for a whole number. */
static const char *end_of_plain_number(const parser *self, int64_t *number)
{
    const char *at = self->at;
    for (*number = 0; at < self->end && at - self->at < MAX_PLAIN_DIGITS; at++) {
        if (*at < '0' || *at > '9')
            break;
        *number = *number * 10 + (*at - '0');
    }
    if (at == self->at || at == self->end || (*self->at == '0' && at > self->at + 1))
        return NULL;
    return *at == ',' || *at == ']' || *at == '}' || xt_json_is_blank(*at) ? at : NULL;
}

static exectime_status *parse_scalar(parser *self, json_object **value)
{
    int64_t number;
    const char *end;
    if (*self->at == '"' && (end = end_of_plain_string(self))) {
        *value = json_object_new_string_len(self->at + 1, (int)(end - self->at - 1));
        self->at = end + 1;
    } else if ((end = end_of_plain_number(self, &number))) {
        *value = json_object_new_int64(number);
        self->at = end;
    } else {
        return *self->at == '\'' ? invalid("strings need double quotes") : decode(self, value);
    }
    return *value ? NULL : xt_no_memory();
}

static bool is_among(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* Passes what PyTorch's profiler writes where it has no value: nothing, inf or nan. */
static exectime_status *parse_broken_value(parser *self, json_object **value)
{
    if (*self->at == ',' || *self->at == '}')
        return NULL;
    exectime_status *status = decode(self, value);
    if (exectime_status_code(status) != EXECTIME_ERROR_FORMAT || self->ended_early)
        return status;
    exectime_status_free(status);
    for (;; self->at++) {
        XT_TRY(skip_blanks(self));
        if (*self->at == ',' || *self->at == '}')
            return NULL;
        if (!is_among(*self->at, "infa"))
            return invalid("expected a value");
    }
}

/* NOLINTBEGIN(misc-no-recursion): the depth is limited */
static exectime_status *parse(parser *self, int depth, json_object **value);

/* Adds the next value to an object, or with no name to an array. */
static exectime_status *parse_into(parser *self, int depth, json_object *parent, const char *name)
{
    if (name) {
        XT_TRY(skip_blanks(self));
        if (*self->at != ':')
            return invalid("expected ':'");
        self->at++;
        XT_TRY(skip_blanks(self));
    }
    json_object *child = NULL;
    const bool may_be_broken = name && self->lenient && is_among(*self->at, ",}in-");
    exectime_status *status =
        may_be_broken ? parse_broken_value(self, &child) : parse(self, depth, &child);
    if (!status && (name ? json_object_object_add(parent, name, child)
                         : json_object_array_add(parent, child)) != 0)
        status = xt_no_memory();
    if (status)
        json_object_put(child);
    return status;
}

static exectime_status *parse_member(parser *self, int depth, json_object *parent)
{
    if (*self->at != '"')
        return invalid("expected a name in double quotes");
    char short_name[48];
    const char *end = end_of_plain_string(self);
    if (end && (size_t)(end - self->at) <= sizeof short_name) {
        *(char *)mempcpy(short_name, self->at + 1, (size_t)(end - self->at - 1)) = '\0';
        self->at = end + 1;
        return parse_into(self, depth, parent, short_name);
    }
    json_object *name = NULL;
    exectime_status *status = parse_scalar(self, &name);
    if (!status)
        status = parse_into(self, depth, parent, json_object_get_string(name));
    json_object_put(name);
    return status;
}

static exectime_status *parse_items(parser *self, int depth, json_object *parent, char closer)
{
    XT_TRY(skip_blanks(self));
    while (*self->at != closer) {
        XT_TRY(closer == ']' ? parse_into(self, depth, parent, NULL)
                             : parse_member(self, depth, parent));
        XT_TRY(skip_blanks(self));
        if (*self->at == closer)
            break;
        if (*self->at != ',')
            return invalid(closer == ']' ? "expected ',' or ']'" : "expected ',' or '}'");
        self->at++;
        XT_TRY(skip_blanks(self));
        if (*self->at == closer && !(closer == ']' && self->lenient))
            return invalid("a ',' has nothing after it");
    }
    self->at++;
    return NULL;
}

static exectime_status *parse(parser *self, int depth, json_object **value)
{
    XT_TRY(skip_blanks(self));
    char opener = *self->at;
    if (opener != '[' && opener != '{')
        return parse_scalar(self, value);
    if (depth == XT_MAX_JSON_DEPTH)
        return xt_json_too_deep();
    self->at++;
    *value = opener == '[' ? json_object_new_array_ext(4) : json_object_new_object();
    return *value ? parse_items(self, depth + 1, *value, opener == '[' ? ']' : '}')
                  : xt_no_memory();
}
/* NOLINTEND(misc-no-recursion) */

exectime_status *xt_json_parse_value(xt_input *input, json_tokener *tokener, bool lenient,
                                     json_object **value, bool *ended_early)
{
    parser self = {input, tokener, lenient, .room = XT_MAX_JSON_VALUE_BYTES};
    *value = NULL;
    exectime_status *status = parse(&self, 0, value);
    catch_up(&self);
    *ended_early = self.ended_early;
    return status;
}
