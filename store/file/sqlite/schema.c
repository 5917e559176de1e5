#include "store/file/sqlite/schema.h"

#include "libprofiler/base/error.h"

/* A new store takes the same steps as an old one, so the two cannot come to differ. SQLite keeps
 * these comments, and its shell shows them with `.schema`. */
static const char version_1[] =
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
    "  UNIQUE (backend, device, kind, name, to_device, quantized)\n"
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
    ") STRICT, WITHOUT ROWID;";

#define STATS                                                                                      \
    "  count INTEGER NOT NULL,\n"                                                                  \
    "  total_ns INTEGER NOT NULL,\n"                                                               \
    "  self_ns INTEGER NOT NULL,\n"                                                                \
    "  host_ns INTEGER NOT NULL,\n"                                                                \
    "  min_ns INTEGER NOT NULL,\n"                                                                 \
    "  max_ns INTEGER NOT NULL,\n"                                                                 \
    "  median_ns INTEGER NOT NULL,\n"                                                              \
    "  p90_ns INTEGER NOT NULL,\n"                                                                 \
    "  histogram BLOB NOT NULL,\n"

static const char version_2[] =
    "ALTER TABLE entries ADD COLUMN host_histogram BLOB NOT NULL DEFAULT x'';"
    "ALTER TABLE entries ADD COLUMN recent BLOB NOT NULL DEFAULT x'';"
    "ALTER TABLE entries ADD COLUMN last_run_us INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE workload_runs ( -- the statistics are of its runs' latency\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  name TEXT NOT NULL,\n"
    "  devices TEXT NOT NULL,\n"
    "  timed_runs INTEGER NOT NULL, -- how many runs its layers' samples come from\n" STATS
    "  UNIQUE (name, devices)\n"
    ") STRICT;"
    "CREATE TABLE workload_layers (\n"
    "  workload INTEGER NOT NULL REFERENCES workload_runs ON DELETE CASCADE,\n"
    "  label TEXT NOT NULL, -- '' for the ops that have none\n"
    "  op TEXT NOT NULL,\n"
    "  backend TEXT NOT NULL,\n"
    "  device TEXT NOT NULL,\n"
    "  total_work INTEGER NOT NULL, -- this and total_bytes are sums over the samples\n"
    "  total_bytes INTEGER NOT NULL,\n" STATS
    "  PRIMARY KEY (workload, label, op, backend, device)\n"
    ") STRICT, WITHOUT ROWID;"
    "DROP VIEW IF EXISTS times;"
    "CREATE VIEW times AS SELECT -- one row for each entry\n"
    "  backend, device, kind,\n"
    "  CASE kind WHEN 'op' THEN name END AS op,\n"
    "  CASE kind WHEN 'transfer' THEN name END AS to_backend,\n"
    "  CASE kind WHEN 'transfer' THEN to_device END AS to_device,\n"
    "  quantized, size, nullif(shape, '') AS shape, unsupported, ifnull(count, 0) AS count,\n"
    "  median_ns, p90_ns, min_ns, max_ns, total_ns, self_ns, host_ns,\n"
    "  work, nullif(last_run_us, 0) AS last_run_us\n"
    "FROM series LEFT JOIN entries ON entries.series = series.id;";

static const char version_3[] =
    "ALTER TABLE entries ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE workload_runs ADD COLUMN model INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE workload_metrics ( -- the statistics are in the metric's own unit\n"
    "  workload INTEGER NOT NULL REFERENCES workload_runs ON DELETE CASCADE,\n"
    "  metric TEXT NOT NULL,\n"
    "  label TEXT NOT NULL,\n"
    "  op TEXT NOT NULL,\n"
    "  detail TEXT NOT NULL,\n" STATS "  PRIMARY KEY (workload, metric, label, op, detail)\n"
    ") STRICT, WITHOUT ROWID;";

static const char *const steps[XT_FILE_VERSION] = {version_1, version_2, version_3};

/* xt_layer_timed_runs, of the layer `own`. */
#define COUNT_OF(key)                                                                              \
    "ifnull((SELECT count FROM workload_metrics AS m WHERE\n    (m.workload, metric, m.label, "    \
    "m.op, detail) = (id, " key ", own.op, own.backend)), 0)"
#define LAYER_RUNS                                                                                 \
    "((timed_runs - " COUNT_OF("'forgotten_runs', ''") ") * 1.0 * own.count /\n    (own.count "    \
                                                       "+ " COUNT_OF(                              \
                                                           "'missed_calls', own.label") "))"

/* A migration makes these anew. They give way to a user's own tables and views of their names. */
static const char views[] =
    "CREATE VIEW IF NOT EXISTS workloads AS SELECT -- one row for each workload\n"
    "  name AS workload, devices, runs.count + ifnull(slowed.count, 0) AS runs,\n"
    "  iif(runs.count, runs.median_ns, slowed.median_ns) AS median_ns,\n"
    "  iif(runs.count, runs.p90_ns, slowed.p90_ns) AS p90_ns,\n"
    "  iif(runs.count, runs.min_ns, slowed.min_ns) AS min_ns,\n"
    "  iif(runs.count, runs.max_ns, slowed.max_ns) AS max_ns, timed_runs,\n"
    "  iif(timed_runs, (SELECT CAST(round(total(own.self_ns / " LAYER_RUNS "), 3) AS INTEGER)\n"
    "   FROM workload_layers AS own WHERE own.workload = id), NULL) AS ops_ns\n"
    "FROM workload_runs AS runs LEFT JOIN workload_metrics AS slowed ON\n"
    "  (slowed.workload, metric, label, op, detail) = (id, 'slowed_latency', '', '', '');"
    "CREATE VIEW IF NOT EXISTS layers AS SELECT -- one row for each labelled layer\n"
    "  name AS workload, label AS layer, op, backend, device, count, self_ns, total_ns,\n"
    "  median_ns, p90_ns, CAST(self_ns / " LAYER_RUNS " AS INTEGER) AS per_run_ns,\n"
    "  total_work / count AS work, total_bytes / count AS bytes, devices\n"
    "FROM workload_layers AS own JOIN (SELECT id, name, devices, timed_runs FROM workload_runs)\n"
    "ON id = workload WHERE label <> '';";

static exectime_status *list_view(void *user, sqlite3_stmt *row)
{
    sqlite3_str_appendf(user, "DROP VIEW \"%w\";", sqlite3_column_text(row, 0));
    return NULL;
}

static exectime_status *renew_views(sqlite3 *db)
{
    sqlite3_str *drops = sqlite3_str_new(db);
    sqlite3_str_appendchar(drops, 1, ';');
    exectime_status *status =
        xt_db_each(db,
                   "SELECT name FROM sqlite_master WHERE type = 'view' AND name IN ('workloads', "
                   "'layers') AND sql LIKE '%AS SELECT -- one row for each %'",
                   list_view, drops);
    char *sql = sqlite3_str_finish(drops);
    if (!status)
        status = sql ? xt_db_run(db, sql) : xt_no_memory();
    sqlite3_free(sql);
    return status ? status : xt_db_run(db, views);
}

exectime_status *xt_db_migrate(sqlite3 *db, int64_t version, xt_origin *origin)
{
    if (version == XT_FILE_VERSION)
        return NULL;
    if (!version)
        XT_TRY(xt_origin_invent_id(origin));
    for (; version < XT_FILE_VERSION; version++)
        XT_TRY(xt_db_run(db, steps[version]));
    XT_TRY(renew_views(db));
    char *sql =
        sqlite3_mprintf("DELETE FROM exectime; INSERT INTO exectime (version, id) VALUES (%d, %Q);"
                        "PRAGMA user_version = %d; PRAGMA application_id = %d",
                        XT_FILE_VERSION, origin->id, XT_FILE_VERSION, XT_SQLITE_APPLICATION_ID);
    exectime_status *status = sql ? xt_db_run(db, sql) : xt_no_memory();
    sqlite3_free(sql);
    return status;
}
