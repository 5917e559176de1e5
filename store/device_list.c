/* The text that names a workload's devices. */
#include "libprofiler/base/error.h"
#include "store/workload.h"

#include <stdio.h>

#define SEPARATOR " + "

/* A device's own name may hold the separator, but only the next device has an '@' after it. */
static size_t first_length(const char *devices)
{
    const char *at = strchr(devices, '@');
    const char *end = strchr(devices, '\0');
    for (const char *mark = at; mark && (mark = strstr(mark + 1, SEPARATOR));) {
        const char *id = mark + strlen(SEPARATOR);
        const char *next_at = strchr(id, '@');
        const char *next_mark = strstr(id, SEPARATOR);
        if (next_at && next_at > id && next_at[-1] != ' ' && (!next_mark || next_at < next_mark))
            return (size_t)(mark - devices);
    }
    return (size_t)(end - devices);
}

const char *xt_devices_next(const char *devices, char first[XT_DEVICE_SIZE])
{
    if (!devices[0])
        return NULL;
    size_t length = first_length(devices);
    snprintf(first, XT_DEVICE_SIZE, "%.*s", (int)length, devices);
    return devices + length + (devices[length] ? strlen(SEPARATOR) : 0);
}

exectime_status *xt_devices_add(char devices[XT_MAX_DEVICES_BYTES + 1], const char *id,
                                const char *device)
{
    char added[XT_DEVICE_SIZE];
    char each[XT_DEVICE_SIZE];
    snprintf(added, sizeof added, "%s@%s", id, device);
    const char *later = devices;
    for (const char *rest; (rest = xt_devices_next(later, each)); later = rest) {
        int order = strcmp(each, added);
        if (order == 0)
            return NULL;
        if (order > 0)
            break;
    }
    char all[XT_MAX_DEVICES_BYTES + 1];
    int length =
        snprintf(all, sizeof all, "%.*s%s%s%s%s", (int)(later - devices), devices,
                 devices[0] && !later[0] ? SEPARATOR : "", added, later[0] ? SEPARATOR : "", later);
    if (length > XT_MAX_DEVICES_BYTES)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "the names of a workload's devices are limited to %d bytes in all",
                        XT_MAX_DEVICES_BYTES);
    memcpy(devices, all, (size_t)length + 1);
    return NULL;
}
