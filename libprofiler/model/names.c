#include "libprofiler/model/names.h"

#include "libprofiler/base/error.h"

#include <stdint.h>
#include <string.h>

exectime_status *xt_text_check(const char *text, size_t max_bytes, const char *what)
{
    if (strnlen(text, max_bytes + 1) > max_bytes)
        return xt_error(EXECTIME_ERROR_LIMIT, "%s is longer than the limit of %zu bytes", what,
                        max_bytes);
    for (size_t at = 0; text[at];) {
        size_t length = xt_utf8_length(text + at);
        if (!length)
            return xt_error(EXECTIME_ERROR_ARGUMENT, "%s is not UTF-8 at byte %zu", what, at + 1);
        at += length;
    }
    return NULL;
}

exectime_status *xt_name_check(const char *name, const char *what)
{
    if (!name || !name[0])
        return xt_error(EXECTIME_ERROR_ARGUMENT, "%s is empty", what);
    return xt_text_check(name, XT_MAX_NAME_BYTES, what);
}

exectime_status *xt_backend_id_check(const char *id)
{
    XT_TRY(xt_name_check(id, "the backend's id"));
    if (strchr(id, '@'))
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "the backend's id \"%s\" has an '@', which parts an id from its device",
                        id);
    return NULL;
}

void xt_name_repair(char *name)
{
    const char *blanks = " \t\r\n";
    const char *first = name + strspn(name, blanks);
    size_t end = strnlen(first, XT_MAX_NAME_BYTES);
    memmove(name, first, end);
    while (end && strchr(blanks, name[end - 1]))
        end--;
    name[end] = '\0';
    while (*name) {
        size_t length = xt_utf8_length(name);
        if (!length)
            *name = '?';
        name += length ? length : 1;
    }
}
