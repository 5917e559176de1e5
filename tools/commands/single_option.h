/* For an option that names one thing, where a user might expect a second to add to the first. */
#ifndef CLI_SINGLE_OPTION_H
#define CLI_SINGLE_OPTION_H

#include "libprofiler/base/error.h"

static inline exectime_status *cli_set_once(const char **option, const char *value)
{
    if (*option)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "give it only once");
    *option = value;
    return NULL;
}

#endif
