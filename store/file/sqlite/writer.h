/* A save's connection, with its statements. */
#ifndef XT_SQLITE_WRITER_H
#define XT_SQLITE_WRITER_H

#include "store/file/sqlite/pairs.h"
#include "store/file/sqlite/rows.h"

#define XT_MAX_STATEMENTS 32

typedef struct xt_db_writer {
    sqlite3 *db;
    xt_origin origin; /* only the id */
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[XT_MAX_STATEMENTS];
    const xt_filter *forgetting;
    xt_stats merged;
    uint8_t blobs[XT_PAIR_LIST_COUNT][XT_MAX_PAIRS_BYTES];
} xt_db_writer;

/* The statement for a static text, prepared at its first use, with nothing bound yet. */
exectime_status *xt_db_statement(xt_db_writer *writer, const char *sql, sqlite3_stmt **statement);

/* Each binds from the parameter `first` on, and returns the one after its last. */
int xt_bind_texts(sqlite3_stmt *target, int first, const char *const *texts, size_t count);
int xt_bind_numbers(sqlite3_stmt *target, int first, const int64_t *numbers, size_t count);

/* median_ns, p90_ns and XT_STATS_COLUMNS, with `lists` of the blobs. */
int xt_bind_stats(xt_db_writer *writer, sqlite3_stmt *target, int first, const xt_stats *stats,
                  int lists);

/* `found`, if not NULL, says whether there is a row. Reset the statement after reading it. */
exectime_status *xt_db_step(sqlite3_stmt *bound, bool *found);

/* Runs a statement whose one parameter is an id. */
exectime_status *xt_db_run_on(xt_db_writer *writer, const char *sql, int64_t id);

/* Adds to writer->merged the statistics in a row, from its column `first` on, and `added`. */
exectime_status *xt_db_merge_stats(xt_db_writer *writer, sqlite3_stmt *row, int first, int lists,
                                   const xt_stats *added);

#endif
