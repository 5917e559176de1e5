/* A slip on the command line must not cost a store, a profile or a model. */
#ifndef XT_OVERWRITE_H
#define XT_OVERWRITE_H

#include "libprofiler/base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* Refuses a regular file unless it is an earlier output of this kind, all of which begin with
 * `start`. One that was cut shorter than that, or is empty, holds nothing to lose. */
static inline exectime_status *xt_check_overwrite(const char *path, const char *kind,
                                                  const char *start)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || !about.st_size)
        return NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return xt_system_error(errno, "%s: cannot check that it is an earlier %s", path, kind);
    int byte = 0;
    while (*start && (byte = getc(file)) == *start)
        start++;
    bool earlier = !*start || (byte == EOF && !ferror(file));
    fclose(file);
    if (earlier)
        return NULL;
    return xt_error(EXECTIME_ERROR_ARGUMENT,
                    "%s: this is not an earlier %s, so it is not overwritten: give another name",
                    path, kind);
}

#endif
