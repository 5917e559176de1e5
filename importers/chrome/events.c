#include "importers/chrome/events.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

/* Half the range, so that a start and a duration can be added. */
#define MAX_MICROSECONDS (INT64_MAX / 2 / XT_MICROSECOND)

#define PROBED_EVENTS 1000

typedef struct walk {
    xt_json_stream *stream;
    xt_chrome_visitor visitor;
    uint64_t events;
    bool stopped;
} walk;

static exectime_status *walk_events(walk *self)
{
    XT_TRY(xt_json_enter_array(self->stream));
    for (bool more; !self->stopped; self->events++) {
        json_object *event;
        XT_TRY(xt_json_next_element(self->stream, &more));
        if (!more)
            break;
        XT_TRY(xt_json_read(self->stream, &event));
        XT_TRY(self->visitor.event(self->visitor.user, event));
    }
    return NULL;
}

static exectime_status *walk_members(walk *self)
{
    XT_TRY(xt_json_enter_object(self->stream));
    while (!self->stopped) {
        const char *name;
        XT_TRY(xt_json_next_member(self->stream, &name));
        if (!name)
            break;
        if (strcmp(name, "traceEvents") == 0)
            XT_TRY(walk_events(self));
        else if (self->visitor.member)
            XT_TRY(self->visitor.member(self->visitor.user, name, self->stream));
        else
            XT_TRY(xt_json_skip(self->stream));
    }
    return NULL;
}

static exectime_status *walk_file(walk *self)
{
    int byte;
    self->stream->lenient = true;
    XT_TRY(xt_json_peek(self->stream, &byte));
    return byte == '{' ? walk_members(self) : walk_events(self);
}

exectime_status *xt_chrome_read(xt_json_stream *stream, const xt_chrome_visitor *visitor,
                                uint64_t *event_count)
{
    xt_input_end_rewinding(stream->input);
    walk self = {.stream = stream, .visitor = *visitor};
    exectime_status *status = walk_file(&self);
    *event_count = self.events;
    return status ? status : xt_json_finish(stream);
}

typedef struct probe {
    walk walk;
    bool (*is_telling)(json_object *event);
    const char *telling_member;
    bool matches;
} probe;

static exectime_status *probe_event(void *user, json_object *event)
{
    probe *self = user;
    self->matches = self->is_telling(event);
    self->walk.stopped = self->matches || self->walk.events >= PROBED_EVENTS;
    return NULL;
}

static exectime_status *probe_member(void *user, const char *name, xt_json_stream *stream)
{
    probe *self = user;
    self->walk.stopped = self->matches =
        self->telling_member && strcmp(name, self->telling_member) == 0;
    return self->matches ? NULL : xt_json_skip(stream);
}

exectime_status *xt_chrome_probe(xt_opened_file *file, bool (*is_telling)(json_object *event),
                                 const char *telling_member, xt_chrome_match *match)
{
    *match = XT_CHROME_OTHER;
    if (file->kind != XT_FILE_TRACE)
        return NULL;
    probe self = {.is_telling = is_telling, .telling_member = telling_member};
    self.walk = (walk){.stream = &file->stream, .visitor = {probe_event, probe_member, &self}};
    exectime_status *status = walk_file(&self.walk);
    if (status && !xt_json_is_files_fault(status))
        return status;
    if (self.matches)
        *match = XT_CHROME_MATCHES;
    else if (!self.walk.events || (status && !file->stream.ended_early))
        *match = XT_CHROME_UNREADABLE;
    exectime_status_free(status);
    return xt_json_rewind(&file->stream);
}

const char *xt_chrome_text(json_object *object, const char *key)
{
    json_object *value = xt_json_find(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

/* A double cannot hold the nanoseconds of a time since 1970, but json-c keeps the number's text. */
static bool read_decimals(const char *text, int64_t *ns)
{
    if (!text || text[strspn(text, "0123456789.")])
        return false;
    char *end;
    *ns = strtoll(text, &end, 10) * XT_MICROSECOND;
    int64_t tenths = 5;
    for (int64_t unit = 1000; unit && *end && *++end; unit /= 10)
        tenths += (*end - '0') * unit;
    *ns += tenths / 10;
    return true;
}

exectime_status *xt_chrome_time(json_object *event, const char *key, bool fractional, int64_t *ns)
{
    json_object *value = fractional ? xt_json_find(event, key) : NULL;
    double real = json_object_is_type(value, json_type_double) ? json_object_get_double(value) : -1;
    if (real >= 0 && real < (double)(int64_t)MAX_MICROSECONDS) {
        if (!read_decimals(json_object_get_userdata(value), ns))
            *ns = (int64_t)(real * XT_MICROSECOND);
        return NULL;
    }
    XT_TRY(xt_json_get_integer(event, key, MAX_MICROSECONDS, ns));
    *ns *= XT_MICROSECOND;
    return NULL;
}

uint64_t xt_chrome_hash(uint64_t hash, const void *bytes, size_t length)
{
    hash ^= UINT64_C(0xcbf29ce484222325);
    for (const unsigned char *at = bytes; length--; at++)
        hash = (hash ^ *at) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t xt_chrome_id(json_object *object, const char *key)
{
    json_object *value = xt_json_find(object, key);
    if (!json_object_is_type(value, json_type_string))
        return (uint64_t)json_object_get_int64(value);
    const char *text = json_object_get_string(value);
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    return *end ? xt_chrome_hash(0, text, strlen(text)) : number;
}
