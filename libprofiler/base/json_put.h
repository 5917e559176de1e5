/* Building JSON. A value that could not be made is NULL, and a parent that cannot take a value is
 * released and becomes NULL, so only the root needs a check. Each call consumes its value. */
#ifndef XT_JSON_PUT_H
#define XT_JSON_PUT_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/* Adds a new member to an object, or with no name to an array. The name must outlive the parent. */
void xt_json_put(json_object **parent, const char *name, json_object *value);

void xt_json_put_null(json_object **parent, const char *name);

/* A NULL text is JSON's null. */
void xt_json_put_text(json_object **parent, const char *name, const char *text);

static inline void xt_json_put_integer(json_object **parent, const char *name, int64_t number)
{
    xt_json_put(parent, name, json_object_new_int64(number));
}

static inline void xt_json_put_bool(json_object **parent, const char *name, bool flag)
{
    xt_json_put(parent, name, json_object_new_boolean(flag));
}

/* The value as text, which stays the value's. NULL if the value is, or without memory. */
const char *xt_json_text(json_object *value, bool pretty);

#endif
