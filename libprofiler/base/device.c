#include "libprofiler/base/device.h"

#include "libprofiler/base/error.h"

#include <stdio.h>
#include <string.h>

#define SEPARATOR " + "

static void copy_part(char part[EXECTIME_MAX_NAME_BYTES + 2], const char *text, size_t length)
{
    length = length <= EXECTIME_MAX_NAME_BYTES ? length : EXECTIME_MAX_NAME_BYTES + 1;
    memcpy(part, text, length);
    part[length] = '\0';
}

static void parse(const char *text, size_t length, xt_device *device)
{
    const char *at = memchr(text, '@', length);
    size_t id_length = at ? (size_t)(at - text) : length;
    copy_part(device->id, text, id_length);
    copy_part(device->name, at ? at + 1 : "", at ? length - id_length - 1 : 0);
    device->named = at;
}

xt_device xt_device_parse(const char *text)
{
    xt_device device;
    parse(text, strlen(text), &device);
    return device;
}

const char *xt_device_name_in(const char *text)
{
    const char *at = strchr(text, '@');
    return at ? at + 1 : NULL;
}

xt_device_text xt_device_join(const char *id, const char *name)
{
    xt_device_text joined;
    snprintf(joined.text, sizeof joined.text, "%s@%s", id, name);
    return joined;
}

xt_device_text xt_device_label(const char *id, const char *name)
{
    if (name && name[0])
        return xt_device_join(id, name);
    xt_device_text bare;
    snprintf(bare.text, sizeof bare.text, "%s", id);
    return bare;
}

bool xt_device_matches(const char *text, const char *id, const char *name)
{
    size_t id_length = strcspn(text, "@");
    if (strncmp(text, id, id_length) != 0 || id[id_length])
        return false;
    return !name || !text[id_length] || strcmp(text + id_length + 1, name) == 0;
}

/* A list's next device begins where " + " is followed by an id and '@'. A name may hold " + " too,
 * as in "A55 + A78 [path=a@b]" and "A + B @ 2GHz", so such an id has no '[' and no last space. */
static const char *find_separator(const char *name)
{
    for (const char *mark = name; (mark = strstr(mark, SEPARATOR)); mark++) {
        const char *id = mark + strlen(SEPARATOR);
        const char *end = id + strcspn(id, "@[");
        const char *next_mark = strstr(id, SEPARATOR);
        if (*end == '@' && end > id && end[-1] != ' ' && (!next_mark || end < next_mark))
            return mark;
    }
    return NULL;
}

const char *xt_devices_next(const char *list, xt_device *first)
{
    if (!list[0])
        return NULL;
    const char *separator = find_separator(list + strcspn(list, "@"));
    size_t length = separator ? (size_t)(separator - list) : strlen(list);
    parse(list, length, first);
    return separator ? separator + strlen(SEPARATOR) : list + length;
}

size_t xt_devices_count(const char *list)
{
    size_t count = 0;
    for (xt_device each; (list = xt_devices_next(list, &each));)
        count++;
    return count;
}

int xt_devices_label_length(const char *list)
{
    size_t length = strlen(list);
    return (int)length - (length && list[length - 1] == '@');
}

bool xt_devices_have(const char *list, const char *text)
{
    for (xt_device each; (list = xt_devices_next(list, &each));)
        if (xt_device_matches(text, each.id, each.name))
            return true;
    return false;
}

exectime_status *xt_devices_add(char list[XT_MAX_DEVICES_BYTES + 1], const char *id,
                                const char *name)
{
    xt_device_text added = xt_device_join(id, name);
    if (find_separator(name))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "\"%s\" would read as two devices: take the '+' or the '@' out of its name",
                        added.text);
    const char *later = list;
    xt_device each;
    for (const char *rest; (rest = xt_devices_next(later, &each)); later = rest) {
        int order = strcmp(xt_device_join(each.id, each.name).text, added.text);
        if (order == 0)
            return NULL;
        if (order > 0)
            break;
    }
    char all[XT_MAX_DEVICES_BYTES + 1];
    int length = snprintf(all, sizeof all, "%.*s%s%s%s%s", (int)(later - list), list,
                          list[0] && !later[0] ? SEPARATOR : "", added.text,
                          later[0] ? SEPARATOR : "", later);
    if (length > XT_MAX_DEVICES_BYTES)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "the names of a workload's devices are limited to %d bytes in all",
                        XT_MAX_DEVICES_BYTES);
    memcpy(list, all, (size_t)length + 1);
    return NULL;
}
