/* Replacing a file all at once, by one writer at a time. Readers need no lock. */
#ifndef XT_REPLACE_H
#define XT_REPLACE_H

#include <exectime/status.h>

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct xt_locked_file {
    char *path; /* with symbolic links followed, so that they stay links */
    int descriptor;
    struct stat about;
    bool is_placeholder; /* made only to be locked, and not yet replaced */
} xt_locked_file;

/* Makes an empty file if there is none. Unlock it even after a failure. */
exectime_status *xt_file_lock(const char *path, int64_t timeout_ns, xt_locked_file *file);
void xt_file_unlock(xt_locked_file *file);

/* Has `fill` write the new file, which gets the old one's owner and permissions. The old one is
 * untouched after a failure. */
exectime_status *xt_file_replace(xt_locked_file *file,
                                 exectime_status *(*fill)(void *user, int descriptor), void *user);

#endif
