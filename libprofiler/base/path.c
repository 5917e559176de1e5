#include "libprofiler/base/path.h"

#include "libprofiler/base/error.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_LINKS 40 /* as in Linux, which then reports the loop */

bool xt_path_ends_in(const char *path, const char *suffix)
{
    size_t length = strlen(path);
    return length >= strlen(suffix) && strcasecmp(path + length - strlen(suffix), suffix) == 0;
}

const char *xt_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *xt_path_append(const char *path, const char *suffix)
{
    char *text;
    return asprintf(&text, "%s%s", path, suffix) < 0 ? NULL : text;
}

exectime_status *xt_path_absolute(const char *path, char **absolute)
{
    *absolute = NULL;
    if (path[0] == '/') {
        *absolute = strdup(path);
    } else {
        char *folder = getcwd(NULL, 0);
        if (!folder)
            return xt_system_error(errno, "cannot find the working directory");
        if (asprintf(absolute, "%s/%s", folder, path) < 0)
            *absolute = NULL;
        free(folder);
    }
    return *absolute ? NULL : xt_no_memory();
}

char *xt_path_follow(const char *absolute)
{
    char *path = strdup(absolute);
    for (int links = 0; path && links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *end_of_folder = target[0] == '/' ? path : strrchr(path, '/') + 1;
        *end_of_folder = '\0';
        char *next = xt_path_append(path, target);
        free(path);
        path = next;
    }
    return path;
}

char *xt_path_folder(const char *absolute)
{
    return strndup(absolute, (size_t)(strrchr(absolute, '/') - absolute) + 1);
}
