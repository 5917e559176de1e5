/* Connections and statements, with errors as statuses. */
#ifndef XT_SQLITE_DATABASE_H
#define XT_SQLITE_DATABASE_H

#include "store/file/format/contents.h"

#include <sqlite3.h>

#define XT_SQLITE_APPLICATION_ID 0x7874696d /* "xtim" */

/* Pass *db to xt_db_close, on the same thread, even after a failure. */
exectime_status *xt_db_open(const char *path, int flags, int64_t lock_timeout_ns, sqlite3 **db);
void xt_db_close(sqlite3 *db);

/* The connection's latest error. Never NULL. */
exectime_status *xt_db_error(sqlite3 *db);

static inline exectime_status *xt_db_check(sqlite3 *db, int result)
{
    return result == SQLITE_OK ? NULL : xt_db_error(db);
}

exectime_status *xt_db_run(sqlite3 *db, const char *sql);

/* Calls `visit` with each row of a query. */
typedef exectime_status *(*xt_db_row_fn)(void *user, sqlite3_stmt *row);
exectime_status *xt_db_each(sqlite3 *db, const char *sql, xt_db_row_fn visit, void *user);

/* SQLite's own handle on the file, to read bytes without disturbing any lock. */
sqlite3_file *xt_db_file(sqlite3 *db);

/* Checks that this is a store that we know, and reads its id and version: "" and 0 for a
 * database with nothing in. */
exectime_status *xt_db_identify(sqlite3 *db, xt_origin *origin, int64_t *version);

#endif
