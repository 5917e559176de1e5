#include "libprofiler/model/settings.h"

#include "libprofiler/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SETTINGS 32

/* Whether the text begins with a key and a value. */
static bool scan(const char *text, xt_setting *setting)
{
    size_t key_length = strcspn(text, "=,[] ");
    if (!key_length || text[key_length] != '=')
        return false;
    const char *value = text + key_length + 1;
    *setting = (xt_setting){text, value, key_length, strcspn(value, ",[]")};
    return setting->value_length > 0;
}

exectime_status *xt_setting_parse(const char *text, xt_setting *setting)
{
    XT_TRY(xt_name_check(text, "a setting"));
    if (!scan(text, setting) || setting->value[setting->value_length])
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "the setting \"%s\" is not KEY=VALUE, with no comma or bracket, and no "
                        "space in the key",
                        text);
    return NULL;
}

/* NULL if the device has none. */
static const char *first_setting(const char *device)
{
    const char *bracket = strrchr(device, '[');
    if (!bracket || (bracket != device && bracket[-1] != ' '))
        return NULL;
    xt_setting setting;
    for (const char *at = bracket + 1; scan(at, &setting); at += 2) {
        at = setting.value + setting.value_length;
        if (strcmp(at, "]") == 0)
            return bracket + 1;
        if (strncmp(at, ", ", 2) != 0)
            break;
    }
    return NULL;
}

size_t xt_device_hardware_length(const char *device)
{
    const char *first = first_setting(device);
    if (!first)
        return strlen(device);
    return first == device + 1 ? 0 : (size_t)(first - device) - 2;
}

bool xt_device_next_setting(const char *device, xt_setting *setting)
{
    if (!setting->key) {
        const char *first = first_setting(device);
        return first && scan(first, setting);
    }
    const char *end = setting->value + setting->value_length;
    return *end == ',' && scan(end + 2, setting);
}

static int compare_keys(const void *left, const void *right)
{
    const xt_setting *a = left;
    const xt_setting *b = right;
    size_t shorter = a->key_length < b->key_length ? a->key_length : b->key_length;
    int order = memcmp(a->key, b->key, shorter);
    return order ? order : (a->key_length > shorter) - (b->key_length > shorter);
}

bool xt_device_find_setting(const char *device, xt_setting *setting)
{
    for (xt_setting each = {0}; xt_device_next_setting(device, &each);) {
        if (compare_keys(&each, setting) == 0) {
            *setting = each;
            return true;
        }
    }
    return false;
}

static exectime_status *put(xt_setting *list, size_t *count, xt_setting setting)
{
    size_t at = 0;
    while (at < *count && compare_keys(&list[at], &setting) != 0)
        at++;
    if (at == MAX_SETTINGS)
        return xt_error(EXECTIME_ERROR_LIMIT, "a device is limited to %d settings", MAX_SETTINGS);
    list[at] = setting;
    *count += at == *count;
    return NULL;
}

exectime_status *xt_device_with_settings(const char *device, const char *const *settings,
                                         size_t count, char named[XT_MAX_NAME_BYTES + 1])
{
    if (count && !settings)
        return xt_null_argument("settings");
    xt_setting list[MAX_SETTINGS];
    size_t listed = 0;
    for (xt_setting own = {0}; count && xt_device_next_setting(device, &own);)
        XT_TRY(put(list, &listed, own));
    for (size_t i = 0; i < count; i++) {
        xt_setting given;
        XT_TRY(xt_setting_parse(settings[i], &given));
        XT_TRY(put(list, &listed, given));
    }
    qsort(list, listed, sizeof *list, compare_keys);

    const int room = XT_MAX_NAME_BYTES + 1;
    int hardware = (int)(count ? xt_device_hardware_length(device) : strlen(device));
    int used =
        snprintf(named, (size_t)room, "%.*s%s", hardware, device, hardware && listed ? " " : "");
    for (size_t i = 0; i < listed && used < room; i++)
        used += snprintf(named + used, (size_t)(room - used), "%s%.*s%s", i ? ", " : "[",
                         (int)(list[i].key_length + 1 + list[i].value_length), list[i].key,
                         i + 1 == listed ? "]" : "");
    if (used >= room)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "the device's name with its settings is longer than the limit of %d bytes",
                        XT_MAX_NAME_BYTES);
    return NULL;
}
