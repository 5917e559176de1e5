#include "store/file/json/json_store.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

const char *const xt_json_pair_list_names[] = {"histogram", "host_histogram", "recent"};

typedef struct reading {
    xt_json_stream *stream;
    xt_contents *contents;
    xt_stats stats;
} reading;

/* A save writes the file anew, so a member that was passed over would be lost. */
static exectime_status *check_member_count(json_object *object, int expected)
{
    if (json_object_object_length(object) > expected)
        return xt_error(EXECTIME_ERROR_FORMAT, "this object has a member that the format lacks");
    return NULL;
}

static exectime_status *read_series_key(json_object *object, int other_members, xt_series_key *key)
{
    const char *kind;
    XT_TRY(xt_json_get_text(object, "backend", &key->backend));
    XT_TRY(xt_json_get_text(object, "device", &key->device));
    XT_TRY(xt_json_get_bool(object, "quantized", &key->quantized));
    XT_TRY(xt_json_get_text(object, "kind", &kind));
    XT_TRY(xt_kind_parse(kind, key));
    XT_TRY(xt_json_get_text(object, key->transfer ? "to" : "op", &key->name));
    key->to_device = "";
    if (key->transfer)
        XT_TRY(xt_json_get_text(object, "to_device", &key->to_device));
    return check_member_count(object, 5 + key->transfer + other_members);
}

static exectime_status *read_pair(json_object *pair, xt_pair_list list, xt_stats *stats)
{
    int64_t numbers[2];
    if (!json_object_is_type(pair, json_type_array) || json_object_array_length(pair) != 2)
        return xt_error(EXECTIME_ERROR_FORMAT, "it is not all pairs of numbers");
    for (size_t i = 0; i < 2; i++)
        XT_TRY(xt_json_as_integer(json_object_array_get_idx(pair, i), "a number", INT64_MAX,
                                  &numbers[i]));
    return xt_pair_append(stats, list, (xt_pair){(uint64_t)numbers[0], (uint64_t)numbers[1]});
}

/* Reads `lists` of the lists of pairs, and says how many of the object's members it took. */
static exectime_status *read_stats(json_object *object, xt_pair_list lists, xt_stats *stats,
                                   int *taken)
{
    int64_t derived_ns;
    xt_stats_reset(stats);
    const struct {
        const char *name;
        int64_t *value;
    } numbers[] = {
        {"count", (int64_t *)&stats->count}, {"total_ns", &stats->total_ns},
        {"self_ns", &stats->self_ns},        {"host_ns", &stats->host_ns},
        {"min_ns", &stats->min_ns},          {"max_ns", &stats->max_ns},
        {"median_ns", &derived_ns},
    };
    *taken = XT_LENGTH(numbers);
    for (size_t i = 0; i < XT_LENGTH(numbers); i++)
        XT_TRY(xt_json_get_integer(object, numbers[i].name, INT64_MAX, numbers[i].value));
    for (xt_pair_list list = 0; list < lists; list++) {
        const char *name = xt_json_pair_list_names[list];
        json_object *pairs;
        if (list != XT_TIMES && !xt_json_find(object, name))
            continue;
        XT_TRY(xt_json_get(object, name, json_type_array, &pairs));
        for (size_t i = 0; i < json_object_array_length(pairs); i++)
            XT_TRY(xt_error_within(read_pair(json_object_array_get_idx(pairs, i), list, stats),
                                   "%s", name));
        ++*taken;
    }
    return NULL;
}

/* A number that is left out where it is 0. Adds 1 to `taken` if it is there. */
static exectime_status *read_optional(json_object *object, const char *name, int64_t most,
                                      int64_t *number, int *taken)
{
    *number = 0;
    if (!xt_json_find(object, name))
        return NULL;
    ++*taken;
    return xt_json_get_integer(object, name, most, number);
}

static exectime_status *read_entry(reading *state, json_object *object)
{
    xt_key key;
    int64_t work;
    int taken;
    XT_TRY(xt_json_get_integer(object, "size", INT64_MAX, (int64_t *)&key.size));
    XT_TRY(xt_json_get_integer(object, "work", INT64_MAX, &work));
    XT_TRY(xt_json_get_text(object, "shape", &key.shape));
    XT_TRY(read_stats(object, XT_PAIR_LIST_COUNT, &state->stats, &taken));
    XT_TRY(read_optional(object, "bytes", INT64_MAX, (int64_t *)&key.bytes, &taken));
    XT_TRY(read_series_key(object, taken + 3, &key.series));
    return xt_table_load_entry(&state->contents->table, &key, (uint64_t)work, &state->stats);
}

/* The part that runs, layers and metrics have in common. */
static exectime_status *read_workload_stats(reading *state, json_object *object, int other_members,
                                            xt_workload_key *key)
{
    int taken;
    key->model = 0;
    XT_TRY(xt_json_get_text(object, "workload", &key->name));
    XT_TRY(xt_json_get_text(object, "devices", &key->devices));
    XT_TRY(read_stats(object, 1, &state->stats, &taken));
    return check_member_count(object, 2 + taken + other_members);
}

static exectime_status *read_runs(reading *state, json_object *object)
{
    xt_workload_key key;
    int64_t timed_runs, model;
    int taken = 1;
    XT_TRY(xt_json_get_integer(object, "timed_runs", INT64_MAX, &timed_runs));
    XT_TRY(read_optional(object, "model", UINT32_MAX, &model, &taken));
    XT_TRY(read_workload_stats(state, object, taken, &key));
    key.model = (uint32_t)model;
    return xt_workloads_load_runs(&state->contents->table.workloads, &key, &state->stats,
                                  (uint64_t)timed_runs);
}

static exectime_status *read_layer(reading *state, json_object *object)
{
    xt_workload_key key;
    xt_layer_key layer;
    xt_layer_stats stats;
    XT_TRY(xt_json_get_text(object, "label", &layer.label));
    XT_TRY(xt_json_get_text(object, "op", &layer.op));
    XT_TRY(xt_json_get_text(object, "backend", &layer.backend));
    XT_TRY(xt_json_get_text(object, "device", &layer.device));
    XT_TRY(xt_json_get_integer(object, "total_work", INT64_MAX, (int64_t *)&stats.work));
    XT_TRY(xt_json_get_integer(object, "total_bytes", INT64_MAX, (int64_t *)&stats.bytes));
    XT_TRY(read_workload_stats(state, object, 6, &key));
    stats.times = state->stats;
    return xt_workloads_load_layer(&state->contents->table.workloads, &key, &layer, &stats);
}

static exectime_status *read_metric(reading *state, json_object *object)
{
    xt_workload_key key;
    xt_metric_key metric;
    XT_TRY(xt_json_get_text(object, "name", &metric.name));
    XT_TRY(xt_json_get_text(object, "label", &metric.label));
    XT_TRY(xt_json_get_text(object, "op", &metric.op));
    XT_TRY(xt_json_get_text(object, "detail", &metric.detail));
    XT_TRY(read_workload_stats(state, object, 4, &key));
    return xt_workloads_load_metric(&state->contents->table.workloads, &key, &metric,
                                    &state->stats);
}

static exectime_status *read_mark(reading *state, json_object *object)
{
    xt_series_key key;
    XT_TRY(read_series_key(object, 0, &key));
    return xt_table_mark_unsupported(&state->contents->table, &key);
}

static exectime_status *read_source(reading *state, json_object *object)
{
    xt_source source = {0};
    XT_TRY(xt_json_get_text(object, "id", &source.id));
    XT_TRY(xt_json_get_text(object, "checksum", &source.checksum));
    XT_TRY(xt_json_get_text(object, "name", &source.name));
    XT_TRY(check_member_count(object, 3));
    return xt_sources_put(&state->contents->origin.sources, &source);
}

static exectime_status *read_id(reading *state, json_object *value)
{
    const char *id;
    XT_TRY(xt_json_as_text(value, "id", &id));
    return xt_origin_set_id(&state->contents->origin, id);
}

typedef struct member {
    const char *name;
    int since_version;
    bool is_list;
    exectime_status *(*read)(reading *state, json_object *value); /* NULL: checked beforehand */
} member;

static const member members[] = {
    {"format", 1, false, NULL},          {"version", 1, false, NULL},
    {"id", 1, false, read_id},           {"sources", 1, true, read_source},
    {"unsupported", 1, true, read_mark}, {"entries", 1, true, read_entry},
    {"workloads", 2, true, read_runs},   {"layers", 2, true, read_layer},
    {"metrics", 3, true, read_metric},
};

static exectime_status *read_value(reading *state, const member *which)
{
    json_object *value;
    XT_TRY(xt_json_read(state->stream, &value));
    return which->read ? which->read(state, value) : NULL;
}

static exectime_status *read_list(reading *state, const member *which)
{
    XT_TRY(xt_json_enter_array(state->stream));
    for (bool more;;) {
        XT_TRY(xt_json_next_element(state->stream, &more));
        if (!more)
            return NULL;
        XT_TRY(read_value(state, which));
    }
}

static exectime_status *read_extra(xt_json_stream *stream, const char *name, json_object *extras)
{
    json_object *value;
    XT_TRY(xt_json_read(stream, &value));
    if (!extras || json_object_object_add(extras, name, json_object_get(value)) == 0)
        return NULL;
    json_object_put(value);
    return xt_no_memory();
}

static exectime_status *read_member(reading *state, const char *name, bool *seen,
                                    json_object *extras)
{
    for (size_t i = 0; i < XT_LENGTH(members); i++) {
        if (strcmp(name, members[i].name) != 0)
            continue;
        if (state->contents->version < members[i].since_version) {
            /* A user's own member, whose name a later version took. */
            char renamed[32];
            stpcpy(stpcpy(renamed, "own_"), members[i].name);
            return read_extra(state->stream, renamed, extras);
        }
        if (seen[i])
            return xt_error(EXECTIME_ERROR_FORMAT, "%s appears twice", name);
        seen[i] = true;
        return members[i].is_list ? read_list(state, &members[i]) : read_value(state, &members[i]);
    }
    return read_extra(state->stream, name, extras);
}

static exectime_status *read_members(reading *state, json_object *extras)
{
    bool seen[XT_LENGTH(members)] = {false};
    XT_TRY(xt_json_enter_object(state->stream));
    for (const char *name;;) {
        XT_TRY(xt_json_next_member(state->stream, &name));
        if (!name)
            break;
        XT_TRY(read_member(state, name, seen, extras));
    }
    for (size_t i = 0; i < XT_LENGTH(members); i++)
        if (!seen[i] && state->contents->version >= members[i].since_version)
            return xt_error(EXECTIME_ERROR_FORMAT, "%s is missing", members[i].name);
    return xt_json_finish(state->stream);
}

/* Reads the value of a top-level member, wherever it stands. NULL if there is none. */
static exectime_status *find_member(xt_json_stream *stream, const char *wanted, json_object **value)
{
    *value = NULL;
    XT_TRY(xt_json_rewind(stream));
    XT_TRY(xt_json_enter_object(stream));
    for (const char *name;;) {
        XT_TRY(xt_json_next_member(stream, &name));
        if (!name)
            return NULL;
        if (strcmp(name, wanted) == 0)
            return xt_json_read(stream, value);
        XT_TRY(xt_json_skip(stream));
    }
}

static exectime_status *check_version(xt_json_stream *stream, int64_t *version)
{
    json_object *value;
    XT_TRY(find_member(stream, "version", &value));
    if (!value)
        return xt_error(EXECTIME_ERROR_FORMAT, "version is missing");
    XT_TRY(xt_json_as_integer(value, "version", INT64_MAX, version));
    return xt_file_version_check(*version);
}

exectime_status *xt_json_store_recognise(xt_json_stream *stream, bool *recognised)
{
    json_object *format;
    XT_TRY(xt_error_within(find_member(stream, "format", &format), "damaged, or not a store"));
    *recognised = json_object_is_type(format, json_type_string) &&
                  strcmp(json_object_get_string(format), XT_JSON_FORMAT_NAME) == 0;
    return NULL;
}

exectime_status *xt_json_store_read(xt_json_stream *stream, xt_contents *contents,
                                    json_object *extras)
{
    /* First, even in a file whose keys were sorted: a newer store is not a damaged one. */
    XT_TRY(xt_damaged(check_version(stream, &contents->version)));
    XT_TRY(xt_json_rewind(stream));
    reading state = {.stream = stream, .contents = contents};
    exectime_status *status = read_members(&state, extras);
    xt_stats_release(&state.stats);
    return xt_damaged(status);
}
