/* Stores in SQLite. Paths are absolute, which keeps SQLite from reading one as a URI or as
 * ":memory:". Errors do not name the file. */
#ifndef XT_SQLITE_STORE_H
#define XT_SQLITE_STORE_H

#include "store/file/format/format.h"

extern const xt_format xt_sqlite_format;

#define XT_SQLITE_MAGIC "SQLite format 3"

/* Fails if the path is too long for SQLite. */
exectime_status *xt_sqlite_check_path(const char *path);

/* Whether a regular file is SQLite's. Ask this before opening a file in any other way: closing a
 * descriptor drops the locks that SQLite holds on that file for other threads. */
exectime_status *xt_sqlite_recognise(const char *path, bool *recognised);

/* Both fill empty contents, and change no file. */
exectime_status *xt_sqlite_read(const char *path, int64_t lock_timeout_ns, xt_contents *contents);
exectime_status *xt_sqlite_read_image(void *bytes, size_t size, xt_contents *contents);

#endif
