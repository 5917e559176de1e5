#include "importers/reader/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void xt_warn(xt_warning_fn warn, void *user, const char *format, ...)
{
    if (!warn)
        return;
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    warn(user, length < 0 ? "there was no memory for a warning" : message);
    if (length >= 0)
        free(message);
}
