#include "tests/observer/trace/fixture.h"

#include "libprofiler/base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fake_command pretend_kernel(const char *name, int64_t start_ns, int64_t end_ns)
{
    static int64_t base_ns;
    if (!base_ns)
        base_ns = xt_now_ns() + 1000 * XT_SECOND;
    return (fake_command){.command = {sizeof(exectime_command), name, "queue", base_ns,
                                      base_ns + start_ns, base_ns + end_ns}};
}

json_object *read_events(const char *path, bool cut_short)
{
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    fclose(file);
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    json_object *events = json_tokener_parse_ex(tokener, text, (int)length);
    if (cut_short) {
        ck_assert_int_eq(json_tokener_get_error(tokener), json_tokener_continue);
        events = json_tokener_parse_ex(tokener, "]", 1);
    }
    ck_assert(json_object_is_type(events, json_type_array));
    json_tokener_free(tokener);
    free(text);
    return events;
}

static bool is_named(json_object *event, const char *name)
{
    return strcmp(json_object_get_string(json_object_object_get(event, "name")), name) == 0;
}

size_t count_events(json_object *events, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < json_object_array_length(events); i++)
        count += is_named(json_object_array_get_idx(events, i), name);
    return count;
}

const char *event_field(json_object *events, const char *name, const char *pointer)
{
    ck_assert_msg(count_events(events, name), "no event is named %s", name);
    size_t index = 0;
    while (!is_named(json_object_array_get_idx(events, index), name))
        index++;
    json_object *value = NULL;
    json_pointer_get(json_object_array_get_idx(events, index), pointer, &value);
    return json_object_to_json_string(value);
}
