#include "store/file/sqlite/database.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "store/file/sqlite/fork_gate.h"
#include "store/file/sqlite/sqlite_store.h"
#include "store/file/sqlite/vfs.h"

/* Far above the longest shape and the fullest histogram together. */
#define MAX_ROW_BYTES (1 << 20)

exectime_status *xt_db_error(sqlite3 *db)
{
    const char *message = sqlite3_errmsg(db);
    switch (sqlite3_errcode(db)) {
    case SQLITE_NOMEM:
        return xt_no_memory();
    case SQLITE_BUSY:
        return xt_locked_too_long();
    case SQLITE_TOOBIG:
        return xt_error(EXECTIME_ERROR_LIMIT, "a row is past the limit of %d bytes", MAX_ROW_BYTES);
    case SQLITE_NOTADB:
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "it has no valid SQLite header, so it may be no store");
    case SQLITE_CONSTRAINT:
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
    case SQLITE_MISMATCH:
        return xt_error(EXECTIME_ERROR_FORMAT, "%s", message);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        if (sqlite3_system_errno(db))
            return xt_system_error(sqlite3_system_errno(db), "%s", message);
        break;
    default:
        break;
    }
    return xt_error(EXECTIME_ERROR_IO, "%s", message);
}

/* A thread waits on one connection at a time. */
static _Thread_local int64_t wait_limit_ns;
static _Thread_local xt_wait lock_wait;

static int wait_for_lock(void *db, int earlier_tries)
{
    if (!earlier_tries)
        lock_wait = xt_wait_begin(wait_limit_ns);
    /* The default file system keeps its locks in tables, which a child would inherit. */
    bool may_fork = xt_db_vfs() || sqlite3_txn_state(db, NULL) == SQLITE_TXN_NONE;
    if (may_fork)
        xt_fork_gate_leave();
    bool try_again = xt_wait_pause(&lock_wait);
    if (may_fork)
        xt_fork_gate_enter();
    return try_again;
}

void xt_db_close(sqlite3 *db)
{
    if (!db)
        return;
    sqlite3_close(db);
    xt_fork_gate_leave();
}

exectime_status *xt_db_open(const char *path, int flags, int64_t lock_timeout_ns, sqlite3 **db)
{
    xt_fork_gate_enter();
    int result = sqlite3_open_v2(path, db, flags | SQLITE_OPEN_NOMUTEX, xt_db_vfs());
    if (!*db)
        xt_fork_gate_leave();
    XT_TRY(xt_db_check(*db, result));
    wait_limit_ns = lock_timeout_ns;
    sqlite3_busy_handler(*db, wait_for_lock, *db);
    /* Whoever wrote the file must not get to run queries of their own in this process. */
    sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES);
    return NULL;
}

exectime_status *xt_db_run(sqlite3 *db, const char *sql)
{
    return xt_db_check(db, sqlite3_exec(db, sql, NULL, NULL, NULL));
}

exectime_status *xt_db_each(sqlite3 *db, const char *sql, xt_db_row_fn visit, void *user)
{
    sqlite3_stmt *query;
    XT_TRY(xt_db_check(db, sqlite3_prepare_v2(db, sql, -1, &query, NULL)));
    exectime_status *status = NULL;
    for (int result; !status && (result = sqlite3_step(query)) != SQLITE_DONE;)
        status = result == SQLITE_ROW ? visit(user, query) : xt_db_error(db);
    sqlite3_finalize(query);
    return status;
}

sqlite3_file *xt_db_file(sqlite3 *db)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

exectime_status *xt_sqlite_check_path(const char *path)
{
    const sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    size_t most = vfs ? (size_t)vfs->mxPathname - strlen("-journal") : SIZE_MAX;
    if (strlen(path) > most)
        return xt_error(EXECTIME_ERROR_LIMIT, "its full path is past SQLite's limit of %zu bytes",
                        most);
    return NULL;
}

exectime_status *xt_sqlite_recognise(const char *path, bool *recognised)
{
    /* A first save that is large, and under way or killed, has not yet written the header. */
    static const char unwritten[sizeof XT_SQLITE_MAGIC] = {0};
    char header[sizeof XT_SQLITE_MAGIC];
    sqlite3 *db;
    exectime_status *status = xt_db_open(path, SQLITE_OPEN_READONLY, 0, &db);
    sqlite3_file *file = status ? NULL : xt_db_file(db);
    *recognised = file && file->pMethods->xRead(file, header, sizeof header, 0) == SQLITE_OK &&
                  (memcmp(header, XT_SQLITE_MAGIC, sizeof header) == 0 ||
                   memcmp(header, unwritten, sizeof header) == 0);
    /* Then SQLite holds no lock by this path, and other readers may do better. */
    if (sqlite3_errcode(db) == SQLITE_CANTOPEN) {
        exectime_status_free(status);
        status = NULL;
    }
    xt_db_close(db);
    return status;
}
