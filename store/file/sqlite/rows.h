/* Taking values out of rows. Types are checked: a damaged file keeps no promise of its schema. */
#ifndef XT_SQLITE_ROWS_H
#define XT_SQLITE_ROWS_H

#include "store/file/sqlite/database.h"

/* The columns that xt_column_series and xt_column_stats expect, from `first` on. */
#define XT_SERIES_COLUMNS "backend, device, kind, name, to_device, quantized"
#define XT_STATS_COLUMNS "count, total_ns, self_ns, host_ns, min_ns, max_ns, histogram"
#define XT_ENTRY_STATS_COLUMNS XT_STATS_COLUMNS ", host_histogram, recent"

/* No number is negative. Texts live as long as the row. */
exectime_status *xt_column_number(sqlite3_stmt *row, int column, int64_t *number);
exectime_status *xt_column_flag(sqlite3_stmt *row, int column, bool *flag);
exectime_status *xt_column_text(sqlite3_stmt *row, int column, const char **text);
exectime_status *xt_column_series(sqlite3_stmt *row, int first, xt_series_key *key);

/* Overwrites `stats`, using its memory again, and reads `lists` blobs.
 * It is for the caller to check that they add up. */
exectime_status *xt_column_stats(sqlite3_stmt *row, int first, int lists, xt_stats *stats);

exectime_status *xt_db_read_sources(sqlite3 *db, xt_source **sources);

#endif
