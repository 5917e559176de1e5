/* Settings that change costs are part of a device's name: "Pixel 8 [power=low, threads=4]". */
#ifndef XT_SETTINGS_H
#define XT_SETTINGS_H

#include "libprofiler/model/names.h"

/* Both point into a text, and neither ends in NUL. */
typedef struct xt_setting {
    const char *key;
    const char *value;
    size_t key_length;
    size_t value_length;
} xt_setting;

/* Reads a user's "KEY=VALUE". */
exectime_status *xt_setting_parse(const char *text, xt_setting *setting);

/* The length of a device's name without its settings. */
size_t xt_device_hardware_length(const char *device);

/* Steps through a device's settings, from a zeroed `setting`. False after the last. */
bool xt_device_next_setting(const char *device, xt_setting *setting);

/* Sets the value of `setting`, if the device has its key. */
bool xt_device_find_setting(const char *device, xt_setting *setting);

/* The device with these "KEY=VALUE" too, in place of any with the same key, sorted by key. */
exectime_status *xt_device_with_settings(const char *device, const char *const *settings,
                                         size_t count, char named[XT_MAX_NAME_BYTES + 1]);

#endif
