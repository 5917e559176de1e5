/* What ties a store to its file. */
#ifndef XT_FILE_H
#define XT_FILE_H

#include "libprofiler/base/clock.h"
#include "store/file/format/format.h"
#include "store/store.h"

#define XT_LOCK_TIMEOUT_NS (60 * XT_SECOND)

/* A call of exectime_store_forget that has yet to reach the file. */
typedef struct xt_forgetting {
    struct xt_forgetting *prev, *next;
    unsigned fork_count;
    xt_filter filter;
    char texts[];
} xt_forgetting;

typedef struct xt_store_file {
    char *name; /* as it was given, for messages */
    char *path; /* absolute */
    int64_t lock_timeout_ns;
    const char *why_read_only;    /* NULL if it may be saved */
    char id[XT_MAX_ID_BYTES + 1]; /* when it was opened */

    xt_forgetting *forgettings; /* guarded by the store's lock, as `unsaved` is */

    /* A save takes what is unsaved, and writes it without the store's lock. What it fails to write
     * stays here for the next. */
    xt_mutex saving;     /* guards the rest; take it before the store's lock */
    unsigned fork_count; /* of the process that these belong to; guarded by the store's lock */
    xt_forgetting *taken_forgettings;
    xt_table taken;
    bool is_written; /* it held a store when it was opened, or has been saved since */
} xt_store_file;

void xt_forgettings_free(xt_forgetting **list);

/* In a forked child, leaves to the parent what it had taken to save. Needs the store's lock. */
void xt_disown_parents_save(xt_store_file *file);

/* Fails for a file or folder that we may not write. */
exectime_status *xt_file_check_access(const xt_store_file *file);

/* By the file's content, or by its name if it has none. Each save asks anew, since another writer
 * may have made or replaced the file. */
exectime_status *xt_choose_format(const char *path, const xt_format **format);

/* More changes for a save to make, within its transaction. */
typedef exectime_status *(*xt_save_step)(void *user, const xt_format *format, void *transaction);

/* exectime_store_save, with such a step, which may be NULL. */
exectime_status *xt_store_save_with(exectime_store *store, xt_save_step step, void *user);

#endif
