/* Telling a store from any other database. */
#include "libprofiler/base/error.h"
#include "store/file/sqlite/rows.h"

static exectime_status *keep_number(void *number, sqlite3_stmt *row)
{
    *(int64_t *)number = sqlite3_column_int64(row, 0);
    return NULL;
}

static exectime_status *check_version(void *user, sqlite3_stmt *row)
{
    int64_t *version = user;
    XT_TRY(xt_column_number(row, 0, version));
    return xt_file_version_check(*version);
}

static exectime_status *keep_id(void *user, sqlite3_stmt *row)
{
    xt_origin *origin = user;
    const char *id;
    if (origin->id[0])
        return xt_error(EXECTIME_ERROR_FORMAT, "the table \"exectime\" has several rows");
    XT_TRY(xt_column_text(row, 0, &id));
    return xt_origin_set_id(origin, id);
}

static exectime_status *read_identity(sqlite3 *db, xt_origin *origin, int64_t *version)
{
    XT_TRY(xt_db_each(db, "SELECT version FROM exectime", check_version, version));
    XT_TRY(xt_db_each(db, "SELECT id FROM exectime", keep_id, origin));
    return origin->id[0] ? NULL
                         : xt_error(EXECTIME_ERROR_FORMAT, "the table \"exectime\" is empty");
}

/* `.dump` drops the header's two numbers, so the table is what counts; but they are heeded. */
typedef struct marks {
    int64_t application_id;
    int64_t user_version;
    int64_t objects;
    int64_t has_our_table;
} marks;

static exectime_status *read_marks(sqlite3 *db, marks *found)
{
    XT_TRY(xt_db_each(db, "PRAGMA application_id", keep_number, &found->application_id));
    XT_TRY(xt_db_each(db, "PRAGMA user_version", keep_number, &found->user_version));
    XT_TRY(xt_db_each(db, "SELECT count(*) FROM sqlite_schema", keep_number, &found->objects));
    return xt_db_each(db, "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = 'exectime'",
                      keep_number, &found->has_our_table);
}

exectime_status *xt_db_identify(sqlite3 *db, xt_origin *origin, int64_t *version)
{
    marks found = {0};
    *version = 0;
    XT_TRY(xt_damaged(read_marks(db, &found)));
    if (!found.objects && !found.application_id && !found.user_version)
        return NULL;
    if (found.application_id != XT_SQLITE_APPLICATION_ID &&
        (found.application_id || !found.has_our_table))
        return xt_error(EXECTIME_ERROR_FORMAT,
                        "this is not a store, but some other SQLite database");
    if (found.user_version)
        XT_TRY(xt_damaged(xt_file_version_check(found.user_version)));
    return xt_damaged(read_identity(db, origin, version));
}
