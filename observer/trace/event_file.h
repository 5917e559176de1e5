/* A file that holds one JSON array, whose writer may die at any moment. Viewers accept an array
 * that lacks its end, but not half an element. In a forked child it writes nothing. */
#ifndef XT_EVENT_FILE_H
#define XT_EVENT_FILE_H

#include "libprofiler/base/fork.h"

#include <exectime/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A kill or a full disk cuts a write only at a multiple of this. */
#define XT_EVENT_PAGE 4096

typedef struct xt_event_file {
    char *path;
    int descriptor;
    unsigned fork_count;
    off_t size;
    bool empty;
    exectime_status *failure; /* the first; nothing is written after it */
    size_t used;
    char buffer[XT_EVENT_PAGE];
} xt_event_file;

/* Refuses a file that holds anything but a timeline. Creating checks that too. */
exectime_status *xt_event_file_check(const char *path);

/* Also refuses a file that another is still writing. */
exectime_status *xt_event_file_create(xt_event_file *file, const char *path);

static inline bool xt_event_file_is_inherited(const xt_event_file *file)
{
    return file->fork_count != xt_fork_count();
}

/* `event` is JSON on one line. */
void xt_event_file_add(xt_event_file *file, const char *event, size_t length);

/* Consumes `failure`. */
void xt_event_file_fail(xt_event_file *file, exectime_status *failure);

void xt_event_file_flush(xt_event_file *file);

/* Ends the array, and returns the first failure. */
exectime_status *xt_event_file_close(xt_event_file *file);

#endif
