#include "store/file/sqlite/sqlite_store.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "store/file/sqlite/schema.h"
#include "store/file/sqlite/workloads.h"

/* Each save has a connection of its own, so a fork or a replaced file leaves none stale. */
static exectime_status *begin(const char *path, int64_t lock_timeout_ns, void **handle)
{
    xt_db_writer *writer = *handle = calloc(1, sizeof *writer);
    if (!writer)
        return xt_no_memory();
    XT_TRY(
        xt_db_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, lock_timeout_ns, &writer->db));
    /* A commit is the journal's removal, and only EXTRA makes that survive a power cut. */
    XT_TRY(xt_damaged(xt_db_run(writer->db, "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE")));
    int64_t version;
    XT_TRY(xt_db_identify(writer->db, &writer->origin, &version));
    return xt_damaged(xt_db_migrate(writer->db, version, &writer->origin));
}

static exectime_status *read_origin(void *handle, xt_origin *origin)
{
    xt_db_writer *writer = handle;
    *origin = writer->origin;
    return xt_damaged(xt_db_read_sources(writer->db, &origin->sources));
}

static int bind_entry(sqlite3_stmt *target, int64_t series, const xt_entry *entry)
{
    int next = xt_bind_numbers(target, 1, (int64_t[]){series, (int64_t)entry->size}, 2);
    return xt_bind_texts(target, next, &(const char *){entry->shape}, 1);
}

static int64_t larger(int64_t stored, uint64_t given)
{
    return stored > (int64_t)given ? stored : (int64_t)given;
}

static exectime_status *put_entry(xt_db_writer *writer, int64_t series, const xt_entry *entry,
                                  int64_t work, int64_t bytes, const xt_stats *stats)
{
    sqlite3_stmt *put;
    XT_TRY(xt_db_statement(writer,
                           "REPLACE INTO entries (series, size, shape, work, bytes, last_run_us, "
                           "median_ns, p90_ns, " XT_ENTRY_STATS_COLUMNS
                           ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           &put));
    const int64_t numbers[] = {larger(work, entry->work), larger(bytes, entry->bytes),
                               xt_recent_last_us(&stats->recent)};
    int next = xt_bind_numbers(put, bind_entry(put, series, entry), numbers, XT_LENGTH(numbers));
    xt_bind_stats(writer, put, next, stats, XT_PAIR_LIST_COUNT);
    return xt_db_step(put, NULL);
}

static exectime_status *merge_entry(xt_db_writer *writer, int64_t series, const xt_entry *entry)
{
    sqlite3_stmt *old;
    bool found;
    XT_TRY(xt_db_statement(writer,
                           "SELECT work, bytes, " XT_ENTRY_STATS_COLUMNS
                           " FROM entries WHERE (series, size, shape) = (?, ?, ?)",
                           &old));
    bind_entry(old, series, entry);
    XT_TRY(xt_db_step(old, &found));
    if (!found)
        return put_entry(writer, series, entry, 0, 0, &entry->stats);
    int64_t work, bytes;
    XT_TRY(xt_column_number(old, 0, &work));
    XT_TRY(xt_column_number(old, 1, &bytes));
    XT_TRY(xt_db_merge_stats(writer, old, 2, XT_PAIR_LIST_COUNT, &entry->stats));
    sqlite3_reset(old);
    return put_entry(writer, series, entry, work, bytes, &writer->merged);
}

static exectime_status *on_series(xt_db_writer *writer, const char *sql, const xt_series_key *key,
                                  sqlite3_stmt **statement, bool *found)
{
    const char *texts[] = {key->backend, key->device, xt_kind_name(key), key->name, key->to_device};
    XT_TRY(xt_db_statement(writer, sql, statement));
    sqlite3_bind_int(*statement, xt_bind_texts(*statement, 1, texts, XT_LENGTH(texts)),
                     key->quantized);
    return xt_db_step(*statement, found);
}

static exectime_status *add_series(xt_db_writer *writer, const xt_series *series)
{
    sqlite3_stmt *row;
    bool found;
    XT_TRY(on_series(writer,
                     "SELECT id FROM series WHERE (" XT_SERIES_COLUMNS ") = (?, ?, ?, ?, ?, ?)",
                     &series->key, &row, &found));
    if (!found)
        XT_TRY(on_series(writer,
                         "INSERT INTO series (" XT_SERIES_COLUMNS ", unsupported)"
                         " VALUES (?, ?, ?, ?, ?, ?, 0)",
                         &series->key, &row, NULL));
    int64_t id = found ? sqlite3_column_int64(row, 0) : sqlite3_last_insert_rowid(writer->db);
    sqlite3_reset(row);
    if (series->unsupported)
        XT_TRY(xt_db_run_on(writer, "UPDATE series SET unsupported = 1 WHERE id = ?", id));
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
        XT_TRY(found ? merge_entry(writer, id, entry)
                     : put_entry(writer, id, entry, 0, 0, &entry->stats));
    return NULL;
}

static exectime_status *add_table(void *handle, const xt_table *table)
{
    for (const xt_series *series = table->series; series; series = series->hh.next)
        XT_TRY(xt_damaged(add_series(handle, series)));
    for (const xt_workload *workload = table->workloads; workload; workload = workload->hh.next)
        XT_TRY(xt_damaged(xt_db_add_workload(handle, workload)));
    return NULL;
}

static exectime_status *add_sources(void *handle, const xt_source *sources)
{
    sqlite3_stmt *put;
    XT_TRY(xt_damaged(xt_db_statement(
        handle, "REPLACE INTO sources (id, checksum, name) VALUES (?, ?, ?)", &put)));
    for (const xt_source *source = sources; source; source = source->hh.next) {
        const char *texts[] = {source->id, source->checksum, source->name};
        xt_bind_texts(put, 1, texts, XT_LENGTH(texts));
        XT_TRY(xt_damaged(xt_db_step(put, NULL)));
    }
    return NULL;
}

/* SQLite allows deleting the row that a query stands on. */
static exectime_status *forget_if_matching(void *handle, sqlite3_stmt *row)
{
    xt_db_writer *writer = handle;
    xt_series_key key;
    XT_TRY(xt_column_series(row, 1, &key));
    if (!xt_filter_matches(writer->forgetting, &key))
        return NULL;
    int64_t id = sqlite3_column_int64(row, 0);
    XT_TRY(xt_db_run_on(writer, "DELETE FROM entries WHERE series = ?", id));
    return xt_db_run_on(writer, "DELETE FROM series WHERE id = ?", id);
}

static exectime_status *forget(void *handle, const xt_filter *filter)
{
    xt_db_writer *writer = handle;
    writer->forgetting = filter;
    XT_TRY(xt_damaged(xt_db_forget_workloads(writer)));
    return xt_damaged(xt_db_each(writer->db, "SELECT id, " XT_SERIES_COLUMNS " FROM series",
                                 forget_if_matching, writer));
}

static exectime_status *commit(void *handle)
{
    sqlite3 *db = ((xt_db_writer *)handle)->db;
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
    xt_db_writer *writer = handle;
    if (!writer)
        return;
    for (size_t i = 0; i < XT_MAX_STATEMENTS; i++)
        sqlite3_finalize(writer->statements[i].prepared);
    /* After a failed write SQLite leaves the rollback to the next reader: be that reader. */
    if (writer->db && sqlite3_errcode(writer->db) != SQLITE_BUSY) {
        sqlite3_busy_timeout(writer->db, 0);
        sqlite3_exec(writer->db, "PRAGMA schema_version", NULL, NULL, NULL);
    }
    xt_db_close(writer->db);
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
