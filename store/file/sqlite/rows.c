#include "store/file/sqlite/rows.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "store/file/sqlite/pairs.h"

static exectime_status *is_not(sqlite3_stmt *row, int column, const char *expected)
{
    const char *name = sqlite3_column_name(row, column);
    return name ? xt_error(EXECTIME_ERROR_FORMAT, "\"%s\" is not %s", name, expected)
                : xt_no_memory();
}

exectime_status *xt_column_number(sqlite3_stmt *row, int column, int64_t *number)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    *number = sqlite3_value_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : -1;
    return *number < 0 ? is_not(row, column, "a whole number of 0 or more") : NULL;
}

exectime_status *xt_column_flag(sqlite3_stmt *row, int column, bool *flag)
{
    int64_t number;
    XT_TRY(xt_column_number(row, column, &number));
    *flag = number;
    return number > 1 ? is_not(row, column, "0 or 1") : NULL;
}

exectime_status *xt_column_text(sqlite3_stmt *row, int column, const char **text)
{
    if (sqlite3_column_type(row, column) != SQLITE_TEXT)
        return xt_failed(is_not(row, column, "text"));
    *text = (const char *)sqlite3_column_text(row, column);
    if (!*text)
        return xt_no_memory();
    if (strlen(*text) != (size_t)sqlite3_column_bytes(row, column))
        return is_not(row, column, "free of NUL characters");
    return NULL;
}

exectime_status *xt_column_series(sqlite3_stmt *row, int first, xt_series_key *key)
{
    const char *kind;
    const char **texts[] = {&key->backend, &key->device, &kind, &key->name, &key->to_device};
    for (size_t i = 0; i < XT_LENGTH(texts); i++)
        XT_TRY(xt_column_text(row, first++, texts[i]));
    XT_TRY(xt_column_flag(row, first, &key->quantized));
    return xt_kind_parse(kind, key);
}

exectime_status *xt_column_stats(sqlite3_stmt *row, int first, int lists, xt_stats *stats)
{
    xt_stats_reset(stats);
    int64_t *numbers[] = {(int64_t *)&stats->count, &stats->total_ns, &stats->self_ns,
                          &stats->host_ns,          &stats->min_ns,   &stats->max_ns};
    for (size_t i = 0; i < XT_LENGTH(numbers); i++)
        XT_TRY(xt_column_number(row, first++, numbers[i]));
    for (int list = 0; list < lists; list++, first++) {
        if (sqlite3_column_type(row, first) != SQLITE_BLOB)
            return is_not(row, first, "a blob");
        const uint8_t *blob = sqlite3_column_blob(row, first);
        size_t size = blob ? (size_t)sqlite3_column_bytes(row, first) : 0;
        XT_TRY(xt_pairs_decode(blob, size, (xt_pair_list)list, stats));
    }
    return NULL;
}

static exectime_status *read_source(void *sources, sqlite3_stmt *row)
{
    xt_source source = {0};
    XT_TRY(xt_column_text(row, 0, &source.id));
    XT_TRY(xt_column_text(row, 1, &source.checksum));
    XT_TRY(xt_column_text(row, 2, &source.name));
    return xt_sources_put(sources, &source);
}

exectime_status *xt_db_read_sources(sqlite3 *db, xt_source **sources)
{
    return xt_error_within(
        xt_db_each(db, "SELECT id, checksum, name FROM sources", read_source, sources),
        "the table \"sources\"");
}
