#include "store/file/sqlite/workloads.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define LAYER_KEY_COLUMNS "label, op, backend, device"
#define METRIC_KEY_COLUMNS "metric, label, op, detail"
#define OF_WORKLOAD " LEFT JOIN (SELECT id, name, devices FROM workload_runs) ON id = workload"
#define METRIC_IS " WHERE (workload, " METRIC_KEY_COLUMNS ") = (?, ?, ?, ?, ?)"
#define LAYER_IS " WHERE (workload, " LAYER_KEY_COLUMNS ") = (?, ?, ?, ?, ?)"

static exectime_status *column_workload_key(sqlite3_stmt *row, xt_workload_key *key)
{
    key->model = 0;
    XT_TRY(xt_column_text(row, 0, &key->name));
    return xt_column_text(row, 1, &key->devices);
}

static exectime_status *column_layer_key(sqlite3_stmt *row, int first, xt_layer_key *key)
{
    const char **texts[] = {&key->label, &key->op, &key->backend, &key->device};
    for (size_t i = 0; i < XT_LENGTH(texts); i++)
        XT_TRY(xt_column_text(row, first++, texts[i]));
    return NULL;
}

typedef struct reading {
    xt_workload **workloads;
    xt_layer_stats stats;
} reading;

static exectime_status *read_runs(void *user, sqlite3_stmt *row)
{
    reading *state = user;
    xt_workload_key key;
    int64_t timed_runs, model;
    XT_TRY(column_workload_key(row, &key));
    XT_TRY(xt_column_number(row, 2, &timed_runs));
    XT_TRY(xt_column_number(row, 3, &model));
    key.model = (uint32_t)model;
    XT_TRY(xt_column_stats(row, 4, 1, &state->stats.times));
    return xt_workloads_load_runs(state->workloads, &key, &state->stats.times,
                                  (uint64_t)timed_runs);
}

static exectime_status *read_layer(void *user, sqlite3_stmt *row)
{
    reading *state = user;
    xt_workload_key key;
    xt_layer_key layer;
    XT_TRY(column_workload_key(row, &key));
    XT_TRY(column_layer_key(row, 2, &layer));
    XT_TRY(xt_column_number(row, 6, (int64_t *)&state->stats.work));
    XT_TRY(xt_column_number(row, 7, (int64_t *)&state->stats.bytes));
    XT_TRY(xt_column_stats(row, 8, 1, &state->stats.times));
    return xt_workloads_load_layer(state->workloads, &key, &layer, &state->stats);
}

static exectime_status *read_metric(void *user, sqlite3_stmt *row)
{
    reading *state = user;
    xt_workload_key key;
    xt_metric_key metric;
    XT_TRY(column_workload_key(row, &key));
    const char **texts[] = {&metric.name, &metric.label, &metric.op, &metric.detail};
    for (size_t i = 0; i < XT_LENGTH(texts); i++)
        XT_TRY(xt_column_text(row, 2 + (int)i, texts[i]));
    XT_TRY(xt_column_stats(row, 6, 1, &state->stats.times));
    return xt_workloads_load_metric(state->workloads, &key, &metric, &state->stats.times);
}

/* A row of no workload gets NULL for a name, which is refused. */
static const struct {
    int first_version, last_version;
    const char *table;
    const char *sql;
    exectime_status *(*read)(void *user, sqlite3_stmt *row);
} queries[] = {
    {2, 2, "workload_runs",
     "SELECT name, devices, timed_runs, 0, " XT_STATS_COLUMNS " FROM workload_runs", read_runs},
    {3, XT_FILE_VERSION, "workload_runs",
     "SELECT name, devices, timed_runs, model, " XT_STATS_COLUMNS " FROM workload_runs", read_runs},
    {2, XT_FILE_VERSION, "workload_layers",
     "SELECT name, devices, " LAYER_KEY_COLUMNS ", total_work, total_bytes, " XT_STATS_COLUMNS
     " FROM workload_layers" OF_WORKLOAD,
     read_layer},
    {3, XT_FILE_VERSION, "workload_metrics",
     "SELECT name, devices, " METRIC_KEY_COLUMNS ", " XT_STATS_COLUMNS
     " FROM workload_metrics" OF_WORKLOAD,
     read_metric},
};

exectime_status *xt_db_read_workloads(sqlite3 *db, int64_t version, xt_workload **workloads)
{
    reading state = {.workloads = workloads};
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < XT_LENGTH(queries); i++)
        if (version >= queries[i].first_version && version <= queries[i].last_version)
            status = xt_error_within(xt_db_each(db, queries[i].sql, queries[i].read, &state),
                                     "the table \"%s\"", queries[i].table);
    xt_stats_release(&state.stats.times);
    return status;
}

/* One workload's rows, while its layers are added. */
typedef struct target {
    int64_t id;
    int64_t labels; /* how many of its layers have one of their own; -1 until that matters */
} target;

typedef struct search {
    xt_db_writer *writer;
    const char *devices;
    exectime_status *failure;
} search;

static exectime_status *find_runs(xt_db_writer *writer, const char *name, const char *devices,
                                  sqlite3_stmt **row, bool *found)
{
    XT_TRY(xt_db_statement(writer,
                           "SELECT id, timed_runs, model, " XT_STATS_COLUMNS
                           " FROM workload_runs WHERE (name, devices) = (?, ?)",
                           row));
    xt_bind_texts(*row, 1, (const char *[]){name, devices}, 2);
    return xt_db_step(*row, found);
}

static int64_t look_up_model(void *user, const char *name)
{
    search *among = user;
    sqlite3_stmt *row;
    bool found;
    if (among->failure ||
        (among->failure = find_runs(among->writer, name, among->devices, &row, &found)) || !found)
        return XT_NO_WORKLOAD;
    int64_t model = sqlite3_column_int64(row, 2);
    sqlite3_reset(row);
    return model;
}

static exectime_status *add_runs(xt_db_writer *writer, const xt_workload *workload, target *into)
{
    char room[XT_MAX_NAME_BYTES + 1];
    search among = {writer, workload->key.devices, NULL};
    const char *key[] = {
        xt_model_name(workload->key.name, workload->key.model, look_up_model, &among, room),
        workload->key.devices};
    XT_TRY(among.failure);
    sqlite3_stmt *old;
    bool found;
    XT_TRY(find_runs(writer, key[0], key[1], &old, &found));
    int64_t timed_runs = 0, model = workload->key.model;
    if (found) {
        into->id = sqlite3_column_int64(old, 0);
        XT_TRY(xt_column_number(old, 1, &timed_runs));
        model = model ? model : sqlite3_column_int64(old, 2);
        XT_TRY(xt_db_merge_stats(writer, old, 3, 1, &workload->latency));
        sqlite3_reset(old);
    }

    sqlite3_stmt *put;
    XT_TRY(xt_db_statement(writer,
                           "REPLACE INTO workload_runs (name, devices, id, timed_runs, model, "
                           "median_ns, p90_ns, " XT_STATS_COLUMNS
                           ") VALUES (?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           &put));
    const int64_t numbers[] = {into->id, xt_add_ns(timed_runs, (int64_t)workload->timed_runs),
                               model};
    int next = xt_bind_texts(put, 1, key, XT_LENGTH(key));
    next = xt_bind_numbers(put, next, numbers, XT_LENGTH(numbers));
    xt_bind_stats(writer, put, next, found ? &writer->merged : &workload->latency, 1);
    XT_TRY(xt_db_step(put, NULL));
    *into = (target){sqlite3_last_insert_rowid(writer->db), found ? -1 : 0};
    return NULL;
}

static int bind_layer(sqlite3_stmt *statement, int64_t workload, const xt_layer_key *key)
{
    const char *texts[] = {key->label, key->op, key->backend, key->device};
    sqlite3_bind_int64(statement, 1, workload);
    return xt_bind_texts(statement, 2, texts, XT_LENGTH(texts));
}

static exectime_status *count_labels(xt_db_writer *writer, target *into)
{
    sqlite3_stmt *query;
    XT_TRY(xt_db_statement(writer,
                           "SELECT count(*) FROM workload_layers WHERE workload = ?"
                           " AND label NOT IN ('', '" XT_FOLDED_LABEL "')",
                           &query));
    sqlite3_bind_int64(query, 1, into->id);
    XT_TRY(xt_db_step(query, NULL));
    into->labels = sqlite3_column_int64(query, 0);
    sqlite3_reset(query);
    return NULL;
}

/* Folds a new label as memory does, so that a file does not grow with each process that adds to it.
 * `*old` stands on the layer's row, or is NULL. */
static exectime_status *find_layer(xt_db_writer *writer, target *into, xt_layer_key *key,
                                   sqlite3_stmt **old)
{
    bool found;
    XT_TRY(xt_db_statement(
        writer,
        "SELECT total_work, total_bytes, " XT_STATS_COLUMNS " FROM workload_layers" LAYER_IS, old));
    bind_layer(*old, into->id, key);
    XT_TRY(xt_db_step(*old, &found));
    if (!found && xt_is_own_label(key->label)) {
        if (into->labels < 0)
            XT_TRY(count_labels(writer, into));
        if (into->labels++ >= XT_MAX_LAYERS) {
            key->label = XT_FOLDED_LABEL;
            bind_layer(*old, into->id, key);
            XT_TRY(xt_db_step(*old, &found));
        }
    }
    *old = found ? *old : NULL;
    return NULL;
}

static exectime_status *add_layer(xt_db_writer *writer, target *into, const xt_layer *layer)
{
    xt_layer_key key = layer->key;
    sqlite3_stmt *old;
    XT_TRY(find_layer(writer, into, &key, &old));
    int64_t totals[2] = {0};
    if (old) {
        XT_TRY(xt_column_number(old, 0, &totals[0]));
        XT_TRY(xt_column_number(old, 1, &totals[1]));
        XT_TRY(xt_db_merge_stats(writer, old, 2, 1, &layer->stats.times));
        sqlite3_reset(old);
    }
    totals[0] = xt_add_ns(totals[0], (int64_t)layer->stats.work);
    totals[1] = xt_add_ns(totals[1], (int64_t)layer->stats.bytes);

    sqlite3_stmt *put;
    XT_TRY(xt_db_statement(writer,
                           "REPLACE INTO workload_layers (workload, " LAYER_KEY_COLUMNS
                           ", total_work, total_bytes, median_ns, p90_ns, " XT_STATS_COLUMNS
                           ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           &put));
    int next = xt_bind_numbers(put, bind_layer(put, into->id, &key), totals, XT_LENGTH(totals));
    xt_bind_stats(writer, put, next, old ? &writer->merged : &layer->stats.times, 1);
    return xt_db_step(put, NULL);
}

static int bind_metric(sqlite3_stmt *statement, int64_t workload, const xt_metric_key *key)
{
    const char *texts[] = {key->name, key->label, key->op, key->detail};
    sqlite3_bind_int64(statement, 1, workload);
    return xt_bind_texts(statement, 2, texts, XT_LENGTH(texts));
}

static exectime_status *put_metric(xt_db_writer *writer, int64_t workload, const xt_metric_key *key,
                                   const xt_stats *values)
{
    sqlite3_stmt *put;
    XT_TRY(xt_db_statement(writer,
                           "REPLACE INTO workload_metrics (workload, " METRIC_KEY_COLUMNS
                           ", median_ns, p90_ns, " XT_STATS_COLUMNS
                           ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           &put));
    xt_bind_stats(writer, put, bind_metric(put, workload, key), values, 1);
    return xt_db_step(put, NULL);
}

static exectime_status *add_metric(xt_db_writer *writer, int64_t workload, const xt_metric *metric)
{
    sqlite3_stmt *old;
    bool found;
    XT_TRY(xt_db_statement(writer, "SELECT " XT_STATS_COLUMNS " FROM workload_metrics" METRIC_IS,
                           &old));
    bind_metric(old, workload, &metric->key);
    XT_TRY(xt_db_step(old, &found));
    if (found) {
        XT_TRY(xt_db_merge_stats(writer, old, 0, 1, &metric->values));
        sqlite3_reset(old);
    }
    return put_metric(writer, workload, &metric->key, found ? &writer->merged : &metric->values);
}

exectime_status *xt_db_add_workload(xt_db_writer *writer, const xt_workload *workload)
{
    target into = {0};
    XT_TRY(add_runs(writer, workload, &into));
    for (const xt_layer *layer = workload->layers; layer; layer = layer->hh.next)
        XT_TRY(add_layer(writer, &into, layer));
    for (const xt_metric *metric = workload->metrics; metric; metric = metric->hh.next)
        XT_TRY(add_metric(writer, into.id, metric));
    return NULL;
}

/* SQLite allows deleting the row that a query stands on. */
static exectime_status *forget_workload(void *user, sqlite3_stmt *row)
{
    xt_db_writer *writer = user;
    xt_workload_key key;
    XT_TRY(column_workload_key(row, &key));
    if (!xt_filter_matches_workload(writer->forgetting, &key))
        return NULL;
    int64_t id = sqlite3_column_int64(row, 2);
    XT_TRY(xt_db_run_on(writer, "DELETE FROM workload_layers WHERE workload = ?", id));
    XT_TRY(xt_db_run_on(writer, "DELETE FROM workload_metrics WHERE workload = ?", id));
    return xt_db_run_on(writer, "DELETE FROM workload_runs WHERE id = ?", id);
}

static exectime_status *forget_layer(void *user, sqlite3_stmt *row)
{
    xt_db_writer *writer = user;
    xt_layer_key key;
    XT_TRY(column_layer_key(row, 1, &key));
    if (!xt_filter_matches_layer(writer->forgetting, &key))
        return NULL;
    int64_t workload = sqlite3_column_int64(row, 0), timed_runs;
    XT_TRY(xt_column_number(row, 5, &timed_runs));
    xt_sample_room room;
    xt_stats runs = xt_stats_of_samples(&(xt_sample){1, 1, 1}, (uint64_t)timed_runs, 0, &room);
    xt_metric_key forgotten = xt_forgotten_runs_of(&key);
    XT_TRY(timed_runs ? put_metric(writer, workload, &forgotten, &runs) : NULL);
    sqlite3_stmt *drop;
    xt_metric_key missed = xt_missed_calls_of(&key);
    XT_TRY(xt_db_statement(writer, "DELETE FROM workload_metrics" METRIC_IS, &drop));
    bind_metric(drop, workload, &missed);
    XT_TRY(xt_db_step(drop, NULL));
    XT_TRY(xt_db_statement(writer, "DELETE FROM workload_layers" LAYER_IS, &drop));
    bind_layer(drop, workload, &key);
    return xt_db_step(drop, NULL);
}

exectime_status *xt_db_forget_workloads(xt_db_writer *writer)
{
    XT_TRY(xt_db_each(writer->db, "SELECT name, devices, id FROM workload_runs", forget_workload,
                      writer));
    return xt_db_each(writer->db,
                      "SELECT workload, " LAYER_KEY_COLUMNS
                      ", (SELECT timed_runs FROM workload_runs WHERE id = workload)"
                      " FROM workload_layers",
                      forget_layer, writer);
}
