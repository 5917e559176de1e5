/* How a save changes a file, whatever its format. */
#ifndef XT_FORMAT_H
#define XT_FORMAT_H

#include "libprofiler/base/error.h"
#include "store/file/format/contents.h"

/* The calls between `begin` and `end` are one transaction: other writers wait, and the file is as
 * it was unless `commit` succeeds. Errors do not name the file. */
typedef struct xt_format {
    /* `path` is absolute. Makes the file if it is missing, and fails if it holds anything but a
     * store that this release can write. Call `end` even then. */
    exectime_status *(*begin)(const char *path, int64_t lock_timeout_ns, void **transaction);
    /* Fills an empty origin. */
    exectime_status *(*read_origin)(void *transaction, xt_origin *origin);
    exectime_status *(*forget)(void *transaction, const xt_filter *filter);
    exectime_status *(*add_table)(void *transaction, const xt_table *table);
    exectime_status *(*add_sources)(void *transaction, const xt_source *sources);
    /* Succeeds exactly if the file now holds the changes: a retry must not add them again. */
    exectime_status *(*commit)(void *transaction);
    void (*end)(void *transaction);
} xt_format;

#endif
