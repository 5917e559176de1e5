/* Getters that refuse what json-c's would coerce. `what` or `key` names the value in an error. */
#ifndef XT_JSON_GET_H
#define XT_JSON_GET_H

#include <exectime/status.h>

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

exectime_status *xt_json_check_type(json_object *value, const char *what, json_type type);

/* A whole number from 0 to `most`. */
exectime_status *xt_json_as_integer(json_object *value, const char *what, int64_t most,
                                    int64_t *number);

/* A string with no NUL in it, which stays the value's. */
exectime_status *xt_json_as_text(json_object *value, const char *what, const char **text);

/* The same for a member that must be there. */
exectime_status *xt_json_get(json_object *object, const char *key, json_type type,
                             json_object **value);
exectime_status *xt_json_get_integer(json_object *object, const char *key, int64_t most,
                                     int64_t *number);
exectime_status *xt_json_get_text(json_object *object, const char *key, const char **text);
exectime_status *xt_json_get_bool(json_object *object, const char *key, bool *flag);

/* NULL if the member is absent or null, or if `object` is no object. */
static inline json_object *xt_json_find(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

#endif
