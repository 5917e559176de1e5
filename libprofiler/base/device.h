/* A device, and its text: "id@name", or several as "cpu@A + cuda@B". Only this file splits or joins
 * such a text. A name may end in settings: see libprofiler/model/settings.h. */
#ifndef XT_DEVICE_H
#define XT_DEVICE_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>

#define XT_DEVICE_SIZE (2 * (EXECTIME_MAX_NAME_BYTES + 2))
#define XT_MAX_DEVICES_BYTES 8192

/* A part past the limit on names keeps one byte too many, so that a check of it fails. */
typedef struct xt_device {
    char id[EXECTIME_MAX_NAME_BYTES + 2]; /* the backend's */
    char name[EXECTIME_MAX_NAME_BYTES + 2];
    bool named; /* false for a bare id, whose name is "" */
} xt_device;

typedef struct xt_device_text {
    char text[XT_DEVICE_SIZE];
} xt_device_text;

xt_device xt_device_parse(const char *text);

/* The name in "id@name", without a copy; NULL for a bare id. */
const char *xt_device_name_in(const char *text);

/* "id@name", which stands for just that device. */
xt_device_text xt_device_join(const char *id, const char *name);

/* For people: the bare id if the name is NULL or empty. */
xt_device_text xt_device_label(const char *id, const char *name);

/* Whether the text stands for this device. A bare id stands for all of its devices, and a NULL name
 * asks about the id alone. */
bool xt_device_matches(const char *text, const char *id, const char *name);

/* Adds to a list, which starts as "" and stays sorted, with each device once. A name that would
 * read as two devices is refused. */
exectime_status *xt_devices_add(char list[XT_MAX_DEVICES_BYTES + 1], const char *id,
                                const char *name);

/* Steps through a list: sets `first` and returns the rest, or NULL at the end. */
const char *xt_devices_next(const char *list, xt_device *first);

size_t xt_devices_count(const char *list);

/* How much of a list to show to people: a last device without a name needs no '@'. */
int xt_devices_label_length(const char *list);

/* Whether "id" or "id@name" stands for one of the list. */
bool xt_devices_have(const char *list, const char *text);

#endif
