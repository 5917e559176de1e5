#include "libprofiler/base/json_put.h"

#include <errno.h>

static void give_up(json_object **parent, json_object *value)
{
    json_object_put(value);
    json_object_put(*parent);
    *parent = NULL;
}

static bool add(json_object *parent, const char *name, json_object *value)
{
    const unsigned flags = JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT;
    return parent && (name ? json_object_object_add_ex(parent, name, value, flags)
                           : json_object_array_add(parent, value)) == 0;
}

void xt_json_put(json_object **parent, const char *name, json_object *value)
{
    if (!value || !add(*parent, name, value))
        give_up(parent, value);
}

void xt_json_put_null(json_object **parent, const char *name)
{
    if (!add(*parent, name, NULL))
        give_up(parent, NULL);
}

void xt_json_put_text(json_object **parent, const char *name, const char *text)
{
    if (text)
        xt_json_put(parent, name, json_object_new_string(text));
    else
        xt_json_put_null(parent, name);
}

const char *xt_json_text(json_object *value, bool pretty)
{
    const int spacing = pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
    errno = 0;
    const char *text =
        value ? json_object_to_json_string_ext(value, spacing | JSON_C_TO_STRING_NOSLASHESCAPE)
              : NULL;
    /* Without memory, json-c leaves pieces out and says nothing. */
    return errno == ENOMEM ? NULL : text;
}
