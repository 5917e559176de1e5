#include "libprofiler/base/error.h"

#include "libprofiler/base/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct exectime_status {
    exectime_code code;
    char *message;
};

static const exectime_status out_of_memory = {EXECTIME_ERROR_MEMORY, (char *)"out of memory"};

exectime_status *xt_status_no_memory(void)
{
    return (exectime_status *)&out_of_memory;
}

EXECTIME_PRINTF(2, 0)
static exectime_status *format_status(exectime_code code, const char *format, va_list arguments)
{
    exectime_status *status = malloc(sizeof *status);
    if (!status || vasprintf(&status->message, format, arguments) < 0) {
        free(status);
        return xt_no_memory();
    }
    status->code = code;
    return status;
}

EXECTIME_PRINTF(3, 0)
static exectime_status *format_before(exectime_code code, const char *cause, const char *format,
                                      va_list arguments)
{
    exectime_status *place = format_status(code, format, arguments);
    exectime_status *status = xt_error(code, "%s: %s", place->message, cause);
    exectime_status_free(place);
    return status;
}

exectime_status *exectime_status_new(exectime_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exectime_status *status = format_status(code, format, arguments);
    va_end(arguments);
    return status;
}

exectime_status *xt_status_from_errno(int number, const char *format, ...)
{
    char buffer[128];
    va_list arguments;
    va_start(arguments, format);
    exectime_status *status = format_before(
        EXECTIME_ERROR_IO, xt_error_text(number, buffer, sizeof buffer), format, arguments);
    va_end(arguments);
    return status;
}

exectime_status *xt_status_within(exectime_status *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    exectime_status *status = format_before(cause->code, cause->message, format, arguments);
    va_end(arguments);
    exectime_status_free(cause);
    return status;
}

exectime_code exectime_status_code(const exectime_status *status)
{
    return status ? status->code : EXECTIME_OK;
}

const char *exectime_status_message(const exectime_status *status)
{
    return status ? status->message : "";
}

void exectime_status_free(exectime_status *status)
{
    if (!status || status == &out_of_memory)
        return;
    free(status->message);
    free(status);
}

const char *exectime_version(void)
{
    return XT_VERSION;
}
