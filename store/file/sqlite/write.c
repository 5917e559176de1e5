#include "store/file/sqlite/sqlite_store.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "store/file/sqlite/histogram.h"
#include "store/file/sqlite/rows.h"

/* SQLite keeps these comments, and its shell shows them with `.schema`. */
static const char schema[] =
    "CREATE TABLE exectime ( -- one row\n"
    "  version INTEGER NOT NULL, -- of the format\n"
    "  id TEXT NOT NULL -- random; tells this store from others\n"
    ") STRICT;"
    "CREATE TABLE series ( -- an op or a transfer on one device, at all sizes\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  backend TEXT NOT NULL,\n"
    "  device TEXT NOT NULL,\n"
    "  kind TEXT NOT NULL, -- 'op' or 'transfer'\n"
    "  name TEXT NOT NULL, -- the op, or the backend that a transfer goes to\n"
    "  to_device TEXT NOT NULL, -- '' for an op\n"
    "  quantized INTEGER NOT NULL,\n"
    "  unsupported INTEGER NOT NULL,\n"
    "  UNIQUE (" XT_SERIES_COLUMNS ")\n"
    ") STRICT;"
    "CREATE TABLE entries (\n"
    "  series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,\n"
    "  size INTEGER NOT NULL, -- bytes in plus bytes out\n"
    "  shape TEXT NOT NULL, -- '' for none\n"
    "  work INTEGER NOT NULL,\n"
    "  count INTEGER NOT NULL,\n"
    "  total_ns INTEGER NOT NULL,\n"
    "  self_ns INTEGER NOT NULL,\n"
    "  host_ns INTEGER NOT NULL,\n"
    "  min_ns INTEGER NOT NULL,\n"
    "  max_ns INTEGER NOT NULL,\n"
    "  median_ns INTEGER NOT NULL, -- this and p90_ns follow from the histogram\n"
    "  p90_ns INTEGER NOT NULL,\n"
    "  histogram BLOB NOT NULL,\n"
    "  PRIMARY KEY (series, size, shape)\n"
    ") STRICT, WITHOUT ROWID;"
    "CREATE TABLE sources ( -- what has been imported\n"
    "  id TEXT PRIMARY KEY, -- a store's id, or any other file's checksum\n"
    "  checksum TEXT NOT NULL,\n"
    "  name TEXT NOT NULL\n"
    ") STRICT, WITHOUT ROWID;"
    "CREATE VIEW times AS SELECT -- start here: one row for each entry\n"
    "  backend, device, kind,\n"
    "  CASE kind WHEN 'op' THEN name END AS op,\n"
    "  CASE kind WHEN 'transfer' THEN name END AS to_backend,\n"
    "  CASE kind WHEN 'transfer' THEN to_device END AS to_device,\n"
    "  quantized, size, nullif(shape, '') AS shape, unsupported, ifnull(count, 0) AS count,\n"
    "  median_ns, p90_ns, min_ns, max_ns, total_ns, self_ns, host_ns\n"
    "FROM series LEFT JOIN entries ON entries.series = series.id;";

typedef enum statement {
    FIND_SERIES,
    ADD_SERIES,
    MARK_SERIES,
    FIND_ENTRY,
    PUT_ENTRY,
    PUT_SOURCE,
    DROP_ENTRIES,
    DROP_SERIES,
    STATEMENT_COUNT
} statement;

static const char *const statement_sql[STATEMENT_COUNT] = {
    [FIND_SERIES] = "SELECT id FROM series WHERE (" XT_SERIES_COLUMNS ") = (?, ?, ?, ?, ?, ?)",
    [ADD_SERIES] = "INSERT INTO series (" XT_SERIES_COLUMNS ", unsupported)"
                   " VALUES (?, ?, ?, ?, ?, ?, 0)",
    [MARK_SERIES] = "UPDATE series SET unsupported = 1 WHERE id = ?",
    [FIND_ENTRY] = "SELECT " XT_STATS_COLUMNS " FROM entries"
                   " WHERE (series, size, shape) = (?, ?, ?)",
    [PUT_ENTRY] = "REPLACE INTO entries (series, size, shape, median_ns, p90_ns, " XT_STATS_COLUMNS
                  ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    [PUT_SOURCE] = "REPLACE INTO sources (id, checksum, name) VALUES (?, ?, ?)",
    [DROP_ENTRIES] = "DELETE FROM entries WHERE series = ?",
    [DROP_SERIES] = "DELETE FROM series WHERE id = ?",
};

typedef struct transaction {
    sqlite3 *db;
    xt_origin origin; /* only the id */
    sqlite3_stmt *statements[STATEMENT_COUNT];
    const xt_filter *forgetting;
    xt_stats merged;
    uint8_t blob[XT_MAX_HISTOGRAM_BYTES];
} transaction;

static exectime_status *create_store(transaction *writer)
{
    XT_TRY(xt_origin_invent_id(&writer->origin));
    char *sql = sqlite3_mprintf("%s INSERT INTO exectime VALUES (%d, %Q);"
                                "PRAGMA user_version = %d; PRAGMA application_id = %d",
                                schema, XT_FILE_VERSION, writer->origin.id, XT_FILE_VERSION,
                                XT_SQLITE_APPLICATION_ID);
    exectime_status *status = sql ? xt_db_run(writer->db, sql) : xt_no_memory();
    sqlite3_free(sql);
    return status;
}

/* Each save has a connection of its own, so a fork or a replaced file leaves none stale. */
static exectime_status *begin(const char *path, int64_t lock_timeout_ns, void **handle)
{
    transaction *writer = *handle = calloc(1, sizeof *writer);
    if (!writer)
        return xt_no_memory();
    XT_TRY(
        xt_db_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, lock_timeout_ns, &writer->db));
    /* A commit is the journal's removal, and only EXTRA makes that survive a power cut. */
    XT_TRY(xt_damaged(xt_db_run(writer->db, "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE")));
    XT_TRY(xt_db_identify(writer->db, &writer->origin));
    if (!writer->origin.id[0])
        XT_TRY(create_store(writer));
    for (size_t i = 0; i < STATEMENT_COUNT; i++) {
        int result =
            sqlite3_prepare_v2(writer->db, statement_sql[i], -1, &writer->statements[i], NULL);
        XT_TRY(xt_damaged(xt_db_check(writer->db, result)));
    }
    return NULL;
}

static exectime_status *read_origin(void *handle, xt_origin *origin)
{
    transaction *writer = handle;
    *origin = writer->origin;
    return xt_damaged(xt_db_read_sources(writer->db, &origin->sources));
}

/* `found`, if not NULL, says whether there is a row. Reset the statement after reading it. */
static exectime_status *step(sqlite3_stmt *bound, bool *found)
{
    int result = sqlite3_step(bound);
    if (found)
        *found = result == SQLITE_ROW;
    if (result == SQLITE_ROW)
        return NULL;
    if (result != SQLITE_DONE)
        return xt_db_error(sqlite3_db_handle(bound));
    sqlite3_reset(bound);
    return NULL;
}

static exectime_status *run_on_series(transaction *writer, statement which, int64_t series)
{
    sqlite3_bind_int64(writer->statements[which], 1, series);
    return step(writer->statements[which], NULL);
}

static void bind_texts(sqlite3_stmt *target, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_text(target, (int)i + 1, texts[i], -1, SQLITE_STATIC);
}

static sqlite3_stmt *with_series(sqlite3_stmt *target, const xt_series_key *key)
{
    const char *texts[] = {key->backend, key->device, xt_kind_name(key), key->name, key->to_device};
    bind_texts(target, texts, XT_LENGTH(texts));
    sqlite3_bind_int(target, XT_SERIES_COLUMN_COUNT, key->quantized);
    return target;
}

static sqlite3_stmt *with_entry(sqlite3_stmt *target, int64_t series, const xt_entry *entry)
{
    sqlite3_bind_int64(target, 1, series);
    sqlite3_bind_int64(target, 2, (int64_t)entry->size);
    sqlite3_bind_text(target, 3, entry->shape, -1, SQLITE_STATIC);
    return target;
}

static exectime_status *put_entry(transaction *writer, int64_t series, const xt_entry *entry,
                                  uint64_t work, const xt_stats *stats)
{
    sqlite3_stmt *put = with_entry(writer->statements[PUT_ENTRY], series, entry);
    int64_t numbers[] = {xt_stats_percentile(stats, 50),
                         xt_stats_percentile(stats, 90),
                         (int64_t)work,
                         (int64_t)stats->count,
                         stats->total_ns,
                         stats->self_ns,
                         stats->host_ns,
                         stats->min_ns,
                         stats->max_ns};
    int parameter = 4;
    for (size_t i = 0; i < XT_LENGTH(numbers); i++)
        sqlite3_bind_int64(put, parameter++, numbers[i]);
    size_t size = xt_histogram_encode(stats, writer->blob);
    sqlite3_bind_blob(put, parameter, writer->blob, (int)size, SQLITE_STATIC);
    return step(put, NULL);
}

static exectime_status *merge_entry(transaction *writer, int64_t series, const xt_entry *entry)
{
    sqlite3_stmt *old = with_entry(writer->statements[FIND_ENTRY], series, entry);
    bool found;
    XT_TRY(step(old, &found));
    if (!found)
        return put_entry(writer, series, entry, entry->work, &entry->stats);
    uint64_t work;
    XT_TRY(xt_column_stats(old, 0, &work, &writer->merged));
    sqlite3_reset(old);
    XT_TRY(xt_stats_check(&writer->merged));
    XT_TRY(xt_stats_merge(&writer->merged, &entry->stats));
    return put_entry(writer, series, entry, work > entry->work ? work : entry->work,
                     &writer->merged);
}

static exectime_status *add_series(transaction *writer, const xt_series *series)
{
    sqlite3_stmt *old = with_series(writer->statements[FIND_SERIES], &series->key);
    bool found;
    XT_TRY(step(old, &found));
    if (!found)
        XT_TRY(step(with_series(writer->statements[ADD_SERIES], &series->key), NULL));
    int64_t id = found ? sqlite3_column_int64(old, 0) : sqlite3_last_insert_rowid(writer->db);
    sqlite3_reset(old);
    if (series->unsupported)
        XT_TRY(run_on_series(writer, MARK_SERIES, id));
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
        XT_TRY(found ? merge_entry(writer, id, entry)
                     : put_entry(writer, id, entry, entry->work, &entry->stats));
    return NULL;
}

static exectime_status *add_table(void *handle, const xt_table *table)
{
    for (const xt_series *series = table->series; series; series = series->hh.next)
        XT_TRY(xt_damaged(add_series(handle, series)));
    return NULL;
}

static exectime_status *add_sources(void *handle, const xt_source *sources)
{
    sqlite3_stmt *put = ((transaction *)handle)->statements[PUT_SOURCE];
    for (const xt_source *source = sources; source; source = source->hh.next) {
        const char *texts[] = {source->id, source->checksum, source->name};
        bind_texts(put, texts, XT_LENGTH(texts));
        XT_TRY(xt_damaged(step(put, NULL)));
    }
    return NULL;
}

/* SQLite allows deleting the row that a query stands on. */
static exectime_status *forget_if_matching(void *handle, sqlite3_stmt *row)
{
    transaction *writer = handle;
    xt_series_key key;
    XT_TRY(xt_column_series(row, 1, &key));
    if (!xt_filter_matches(writer->forgetting, &key))
        return NULL;
    int64_t id = sqlite3_column_int64(row, 0);
    XT_TRY(run_on_series(writer, DROP_ENTRIES, id));
    return run_on_series(writer, DROP_SERIES, id);
}

static exectime_status *forget(void *handle, const xt_filter *filter)
{
    transaction *writer = handle;
    writer->forgetting = filter;
    return xt_damaged(xt_db_each(writer->db, "SELECT id, " XT_SERIES_COLUMNS " FROM series",
                                 forget_if_matching, writer));
}

static exectime_status *commit(void *handle)
{
    sqlite3 *db = ((transaction *)handle)->db;
    if (sqlite3_exec(db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK)
        return NULL;
    /* These arise only once the journal is gone, when the changes are in the file to stay. */
    int cause = sqlite3_extended_errcode(db);
    if (cause == SQLITE_IOERR_DIR_FSYNC || cause == SQLITE_IOERR_RDLOCK ||
        cause == SQLITE_IOERR_UNLOCK)
        return NULL;
    return xt_damaged(xt_db_error(db));
}

static void end(void *handle)
{
    transaction *writer = handle;
    if (!writer)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(writer->statements[i]);
    /* After a failed write SQLite leaves the rollback to the next reader: be that reader. */
    if (writer->db && sqlite3_errcode(writer->db) != SQLITE_BUSY) {
        sqlite3_busy_timeout(writer->db, 0);
        sqlite3_exec(writer->db, "PRAGMA schema_version", NULL, NULL, NULL);
    }
    sqlite3_close(writer->db);
    xt_stats_release(&writer->merged);
    free(writer);
}

const xt_format xt_sqlite_format = {
    .begin = begin,
    .read_origin = read_origin,
    .forget = forget,
    .add_table = add_table,
    .add_sources = add_sources,
    .commit = commit,
    .end = end,
};
