/* What the reader and the writer of onert's format agree on. */
#ifndef XT_ONERT_RULES_H
#define XT_ONERT_RULES_H

#include "libprofiler/base/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The time, in microseconds, that marks an op as unsupported at every size. */
#define XT_ONERT_UNSUPPORTED INT32_MAX

/* A transfer has its destination in the place of an op's name. So a name there is a transfer if it
 * is one of these, or one of the file's own backends. */
static inline bool xt_onert_has_backend(const char *name)
{
    static const char *const ids[] = {"cpu",    "acl_cl", "acl_neon", "ruy",    "xnnpack",
                                      "gpu_cl", "bcq",    "trix",     "builtin"};
    for (size_t i = 0; i < XT_LENGTH(ids); i++)
        if (strcmp(name, ids[i]) == 0)
            return true;
    return false;
}

#endif
