#include "store/file/sqlite/writer.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

exectime_status *xt_db_statement(xt_db_writer *writer, const char *sql, sqlite3_stmt **statement)
{
    size_t at = 0;
    while (writer->statements[at].sql && writer->statements[at].sql != sql)
        at++;
    sqlite3_stmt **prepared = &writer->statements[at].prepared;
    if (!*prepared)
        XT_TRY(xt_db_check(writer->db, sqlite3_prepare_v2(writer->db, sql, -1, prepared, NULL)));
    writer->statements[at].sql = sql;
    *statement = *prepared;
    return NULL;
}

int xt_bind_texts(sqlite3_stmt *target, int first, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_text(target, first++, texts[i], -1, SQLITE_STATIC);
    return first;
}

int xt_bind_numbers(sqlite3_stmt *target, int first, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_int64(target, first++, numbers[i]);
    return first;
}

int xt_bind_stats(xt_db_writer *writer, sqlite3_stmt *target, int first, const xt_stats *stats,
                  int lists)
{
    const int64_t numbers[] = {xt_stats_percentile(stats, 50),
                               xt_stats_percentile(stats, 90),
                               (int64_t)stats->count,
                               stats->total_ns,
                               stats->self_ns,
                               stats->host_ns,
                               stats->min_ns,
                               stats->max_ns};
    first = xt_bind_numbers(target, first, numbers, XT_LENGTH(numbers));
    for (int list = 0; list < lists; list++) {
        size_t size = xt_pairs_encode(stats, (xt_pair_list)list, writer->blobs[list]);
        sqlite3_bind_blob(target, first++, writer->blobs[list], (int)size, SQLITE_STATIC);
    }
    return first;
}

exectime_status *xt_db_step(sqlite3_stmt *bound, bool *found)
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

exectime_status *xt_db_run_on(xt_db_writer *writer, const char *sql, int64_t id)
{
    sqlite3_stmt *statement;
    XT_TRY(xt_db_statement(writer, sql, &statement));
    sqlite3_bind_int64(statement, 1, id);
    return xt_db_step(statement, NULL);
}

exectime_status *xt_db_merge_stats(xt_db_writer *writer, sqlite3_stmt *row, int first, int lists,
                                   const xt_stats *added)
{
    XT_TRY(xt_column_stats(row, first, lists, &writer->merged));
    XT_TRY(xt_stats_check_unless_empty(&writer->merged));
    return xt_stats_merge(&writer->merged, added);
}
