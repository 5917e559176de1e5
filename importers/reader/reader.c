#include "importers/reader/reader.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void xt_warn(const xt_file_reading *reading, const char *format, ...)
{
    if (!reading->options->warn)
        return;
    char message[PATH_MAX + 4 * XT_MAX_NAME_BYTES];
    size_t used = (size_t)snprintf(message, sizeof message, "%.*s: ", PATH_MAX, reading->file.path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - used, format, arguments);
    va_end(arguments);
    reading->options->warn(reading->options->user, message);
}

void xt_warn_of_profile_options(const xt_file_reading *reading, const char *what)
{
    const exectime_import_options *options = reading->options;
    if (options->model || options->backend || options->warmup_runs)
        xt_warn(reading, "a model, a backend and a warm-up apply to profiles, and this is %s",
                what);
}
