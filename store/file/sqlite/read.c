#include "store/file/sqlite/sqlite_store.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "store/file/sqlite/recover.h"
#include "store/file/sqlite/workloads.h"

/* The header has the mode twice, for writers and for readers. */
enum { JOURNAL_MODE_OFFSET = 18, ROLLBACK_MODE = 1, WAL_MODE = 2 };

typedef struct reading {
    xt_table *table;
    sqlite3_stmt *entries; /* those of one series */
    int lists;
    xt_stats stats;
} reading;

static exectime_status *read_entry(reading *state, xt_key *key)
{
    uint64_t work;
    XT_TRY(xt_column_number(state->entries, 0, (int64_t *)&key->size));
    XT_TRY(xt_column_text(state->entries, 1, &key->shape));
    XT_TRY(xt_column_number(state->entries, 2, (int64_t *)&work));
    XT_TRY(xt_column_number(state->entries, 3, (int64_t *)&key->bytes));
    XT_TRY(xt_column_stats(state->entries, 4, state->lists, &state->stats));
    return xt_table_load_entry(state->table, key, work, &state->stats);
}

static exectime_status *read_series(reading *state, sqlite3_stmt *row)
{
    xt_key key;
    bool unsupported;
    XT_TRY(xt_column_flag(row, 1, &unsupported));
    XT_TRY(xt_column_series(row, 2, &key.series));
    XT_TRY(xt_series_key_check(&key.series));
    if (unsupported)
        XT_TRY(xt_table_mark_unsupported(state->table, &key.series));
    sqlite3_reset(state->entries);
    sqlite3_bind_int64(state->entries, 1, sqlite3_column_int64(row, 0));
    int result;
    while ((result = sqlite3_step(state->entries)) == SQLITE_ROW)
        XT_TRY(xt_error_within(read_entry(state, &key), "the entry of size %lld",
                               sqlite3_column_int64(state->entries, 0)));
    return result == SQLITE_DONE ? NULL : xt_db_error(sqlite3_db_handle(row));
}

static exectime_status *visit_series(void *state, sqlite3_stmt *row)
{
    return xt_error_within(read_series(state, row), "series %lld", sqlite3_column_int64(row, 0));
}

static exectime_status *check_entry_count(void *user, sqlite3_stmt *row)
{
    const xt_table *table = user;
    if ((size_t)sqlite3_column_int64(row, 0) != table->entry_count)
        return xt_error(EXECTIME_ERROR_FORMAT, "some entries belong to no series");
    return NULL;
}

static exectime_status *read_entries(sqlite3 *db, int64_t version, xt_table *table)
{
    reading state = {.table = table, .lists = version == 1 ? 1 : XT_PAIR_LIST_COUNT};
    static const char *const queries[XT_FILE_VERSION] = {
        "SELECT size, shape, work, 0, " XT_STATS_COLUMNS " FROM entries WHERE series = ?",
        "SELECT size, shape, work, 0, " XT_ENTRY_STATS_COLUMNS " FROM entries WHERE series = ?",
        "SELECT size, shape, work, bytes, " XT_ENTRY_STATS_COLUMNS " FROM entries WHERE series = ?",
    };
    const char *sql = queries[version - 1];
    XT_TRY(xt_db_check(db, sqlite3_prepare_v2(db, sql, -1, &state.entries, NULL)));
    exectime_status *status = xt_db_each(
        db, "SELECT id, unsupported, " XT_SERIES_COLUMNS " FROM series", visit_series, &state);
    sqlite3_finalize(state.entries);
    xt_stats_release(&state.stats);
    return status ? status
                  : xt_db_each(db, "SELECT count(*) FROM entries", check_entry_count, table);
}

static exectime_status *check_verdict(void *unused, sqlite3_stmt *row)
{
    (void)unused;
    const char *verdict;
    XT_TRY(xt_column_text(row, 0, &verdict));
    const char *last_line = strrchr(verdict, '\n');
    return strcmp(verdict, "ok") == 0
               ? NULL
               : xt_error(EXECTIME_ERROR_FORMAT, "%s", last_line ? last_line + 1 : verdict);
}

static exectime_status *read_contents(sqlite3 *db, xt_contents *contents)
{
    int64_t version;
    XT_TRY(xt_db_identify(db, &contents->origin, &version));
    if (!contents->origin.id[0])
        return NULL;
    /* A save touches few pages and trusts the index, so damage is found here or never. */
    XT_TRY(xt_damaged(xt_db_each(db, "PRAGMA integrity_check(1)", check_verdict, NULL)));
    XT_TRY(xt_damaged(xt_db_read_sources(db, &contents->origin.sources)));
    XT_TRY(xt_damaged(read_entries(db, version, &contents->table)));
    return xt_damaged(xt_db_read_workloads(db, version, &contents->table.workloads));
}

static exectime_status *read_copy(sqlite3 *original, bool has_wal, xt_contents *contents,
                                  bool *done)
{
    xt_db_copy copy = {0};
    sqlite3 *db = NULL;
    exectime_status *status = xt_error_within(
        xt_db_copy_with_journal(original, has_wal, &copy, done),
        has_wal ? "it is in WAL mode and its folder is read-only, so it must be read from a copy"
                : "cannot undo an unfinished save in a copy");
    if (*done)
        status = xt_db_open(copy.path, SQLITE_OPEN_READWRITE, 0, &db);
    if (*done && !status)
        status = read_contents(db, contents);
    xt_db_close(db);
    xt_db_copy_discard(&copy);
    return status;
}

static bool is_in_wal_mode(sqlite3 *db)
{
    uint8_t mode;
    sqlite3_file *file = xt_db_file(db);
    return file->pMethods->xRead(file, &mode, 1, JOURNAL_MODE_OFFSET) == SQLITE_OK &&
           mode == WAL_MODE;
}

static exectime_status *try_reading(sqlite3 *db, xt_contents *contents, bool *done)
{
    /* The first read takes the lock, which the transaction then keeps. */
    if (sqlite3_exec(db, "BEGIN; PRAGMA schema_version", NULL, NULL, NULL) == SQLITE_OK)
        return read_contents(db, contents);
    if (sqlite3_extended_errcode(db) == SQLITE_READONLY_ROLLBACK)
        return read_copy(db, false, contents, done);
    if ((sqlite3_errcode(db) == SQLITE_READONLY || sqlite3_errcode(db) == SQLITE_CANTOPEN) &&
        is_in_wal_mode(db))
        return read_copy(db, true, contents, done);
    return xt_damaged(xt_db_error(db));
}

exectime_status *xt_sqlite_read(const char *path, int64_t lock_timeout_ns, xt_contents *contents)
{
    xt_wait wait = xt_wait_begin(lock_timeout_ns);
    do {
        sqlite3 *db;
        bool done = true;
        exectime_status *status = xt_db_open(path, SQLITE_OPEN_READONLY, lock_timeout_ns, &db);
        if (!status)
            status = try_reading(db, contents, &done);
        xt_db_close(db);
        if (status || done)
            return status;
    } while (xt_wait_pause(&wait));
    return xt_error(EXECTIME_ERROR_IO, "its journal keeps changing");
}

exectime_status *xt_sqlite_read_image(void *bytes, size_t size, xt_contents *contents)
{
    /* SQLite cannot open an image in WAL mode, though the pages are the same. */
    uint8_t *header = bytes;
    if (size > JOURNAL_MODE_OFFSET + 1 && header[JOURNAL_MODE_OFFSET] == WAL_MODE)
        memset(header + JOURNAL_MODE_OFFSET, ROLLBACK_MODE, 2);
    sqlite3 *db;
    exectime_status *status = xt_db_open(":memory:", SQLITE_OPEN_READWRITE, 0, &db);
    if (!status)
        status =
            xt_db_check(db, sqlite3_deserialize(db, "main", bytes, (sqlite3_int64)size,
                                                (sqlite3_int64)size, SQLITE_DESERIALIZE_READONLY));
    if (!status)
        status = read_contents(db, contents);
    xt_db_close(db);
    return status;
}
