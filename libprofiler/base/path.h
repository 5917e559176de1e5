/* File names. */
#ifndef XT_PATH_H
#define XT_PATH_H

#include <exectime/status.h>

#include <stdbool.h>

/* In any case of letters. */
bool xt_path_ends_in(const char *path, const char *suffix);

/* What follows the last '/'. */
const char *xt_path_name(const char *path);

/* Each of the rest makes a text for free(). */

/* NULL without memory. */
char *xt_path_append(const char *path, const char *suffix);

/* The same file, whatever the working directory becomes. It need not exist. */
exectime_status *xt_path_absolute(const char *path, char **absolute);

/* Where the symbolic links at an absolute path lead, even if nothing is there yet. NULL without
 * memory. */
char *xt_path_follow(const char *absolute);

/* The folder of an absolute path, ending in '/'. NULL without memory. */
char *xt_path_folder(const char *absolute);

#endif
