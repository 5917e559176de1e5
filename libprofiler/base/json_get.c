#include "libprofiler/base/json_get.h"

#include "libprofiler/base/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const type_names[] = {
    [json_type_null] = "null",        [json_type_boolean] = "true or false",
    [json_type_double] = "a number",  [json_type_int] = "a number",
    [json_type_object] = "an object", [json_type_array] = "an array",
    [json_type_string] = "a string",
};

exectime_status *xt_json_check_type(json_object *value, const char *what, json_type type)
{
    json_type found = json_object_get_type(value);
    if (found == type)
        return NULL;
    return xt_error(EXECTIME_ERROR_FORMAT, "%s should be %s, and is %s", what, type_names[type],
                    type_names[found]);
}

static exectime_status *bad_number(const char *what, const char *fault)
{
    return xt_error(EXECTIME_ERROR_FORMAT, "%s is %s", what, fault);
}

static exectime_status *too_large(const char *what, int64_t most)
{
    return xt_error(EXECTIME_ERROR_LIMIT, "%s is past the limit of %" PRId64, what, most);
}

/* Tools that keep every number as a double write 100 as 100.0 or 1e2. */
static exectime_status *whole_double(double real, const char *what, int64_t most, int64_t *number)
{
    const int64_t most_exact = (INT64_C(1) << 53) - 1;
    most = most < most_exact ? most : most_exact;
    if (isnan(real))
        return bad_number(what, "NaN, not a number");
    if (real < 0)
        return bad_number(what, "negative");
    if (real > (double)most)
        return too_large(what, most);
    *number = (int64_t)real;
    return (double)*number == real ? NULL : bad_number(what, "fractional, not a whole number");
}

exectime_status *xt_json_as_integer(json_object *value, const char *what, int64_t most,
                                    int64_t *number)
{
    if (json_object_is_type(value, json_type_double))
        return whole_double(json_object_get_double(value), what, most, number);
    XT_TRY(xt_json_check_type(value, what, json_type_int));
    *number = json_object_get_int64(value);
    if (*number < 0)
        return bad_number(what, "negative");
    if (*number > most || (*number == INT64_MAX && json_object_get_uint64(value) > INT64_MAX))
        return too_large(what, most);
    return NULL;
}

exectime_status *xt_json_as_text(json_object *value, const char *what, const char **text)
{
    XT_TRY(xt_json_check_type(value, what, json_type_string));
    *text = json_object_get_string(value);
    if (strlen(*text) != (size_t)json_object_get_string_len(value))
        return xt_error(EXECTIME_ERROR_FORMAT, "%s has a NUL character in it", what);
    return NULL;
}

static exectime_status *require(json_object *object, const char *key, json_object **value)
{
    if (json_object_object_get_ex(object, key, value))
        return NULL;
    XT_TRY(xt_json_check_type(object, "this value", json_type_object));
    return xt_error(EXECTIME_ERROR_FORMAT, "%s is missing", key);
}

exectime_status *xt_json_get(json_object *object, const char *key, json_type type,
                             json_object **value)
{
    XT_TRY(require(object, key, value));
    return xt_json_check_type(*value, key, type);
}

exectime_status *xt_json_get_integer(json_object *object, const char *key, int64_t most,
                                     int64_t *number)
{
    json_object *value;
    XT_TRY(require(object, key, &value));
    return xt_json_as_integer(value, key, most, number);
}

exectime_status *xt_json_get_text(json_object *object, const char *key, const char **text)
{
    json_object *value;
    XT_TRY(require(object, key, &value));
    return xt_json_as_text(value, key, text);
}

exectime_status *xt_json_get_bool(json_object *object, const char *key, bool *flag)
{
    json_object *value;
    XT_TRY(xt_json_get(object, key, json_type_boolean, &value));
    *flag = json_object_get_boolean(value);
    return NULL;
}
