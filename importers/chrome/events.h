/* The events of a file in Chrome's trace format: an array, alone or as an object's "traceEvents".
 */
#ifndef XT_CHROME_EVENTS_H
#define XT_CHROME_EVENTS_H

#include "store/file/load.h"

typedef struct xt_chrome_visitor {
    exectime_status *(*event)(void *user, json_object *event);
    /* For the other members of the object: reads or skips the value. NULL skips them all. */
    exectime_status *(*member)(void *user, const char *name, xt_json_stream *stream);
    void *user;
} xt_chrome_visitor;

/* Reads to the end of the stream, and counts the whole events. Errors are yet to be located. */
exectime_status *xt_chrome_read(xt_json_stream *stream, const xt_chrome_visitor *visitor,
                                uint64_t *event_count);

typedef enum xt_chrome_match {
    XT_CHROME_OTHER,
    XT_CHROME_MATCHES,
    XT_CHROME_UNREADABLE, /* it is damaged before anything tells, or has no events */
} xt_chrome_match;

/* Looks for a telling event among the first thousand, or for a member with this name (which may be
 * NULL), and goes back to the start. */
exectime_status *xt_chrome_probe(xt_opened_file *file, bool (*is_telling)(json_object *event),
                                 const char *telling_member, xt_chrome_match *match);

/* "" if the member is absent or no string. */
const char *xt_chrome_text(json_object *object, const char *key);

/* A member in microseconds. */
exectime_status *xt_chrome_time(json_object *event, const char *key, bool fractional, int64_t *ns);

/* For telling things apart, not for keeping. Start at 0. */
uint64_t xt_chrome_hash(uint64_t hash, const void *bytes, size_t length);

/* A member that is a number or a text, as a number that tells it from others; 0 if it is absent. */
uint64_t xt_chrome_id(json_object *object, const char *key);

#endif
