#include "store/file/json/json_store.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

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

static exectime_status *read_bucket(json_object *pair, xt_stats *stats)
{
    int64_t floor_ns;
    int64_t count;
    if (!json_object_is_type(pair, json_type_array) || json_object_array_length(pair) != 2)
        return xt_error(EXECTIME_ERROR_FORMAT, "the histogram is not all [time, count] pairs");
    XT_TRY(xt_json_as_integer(json_object_array_get_idx(pair, 0), "a time in the histogram",
                              INT64_MAX, &floor_ns));
    XT_TRY(xt_json_as_integer(json_object_array_get_idx(pair, 1), "a count in the histogram",
                              INT64_MAX, &count));
    return xt_stats_append_bucket(stats, (uint64_t)floor_ns, (uint64_t)count);
}

static exectime_status *read_entry(reading *state, json_object *object)
{
    xt_key key;
    int64_t work;
    int64_t derived_ns;
    xt_stats *stats = &state->stats;
    xt_stats_reset(stats);
    const struct {
        const char *name;
        int64_t *value;
    } numbers[] = {
        {"size", (int64_t *)&key.size},      {"work", &work},
        {"count", (int64_t *)&stats->count}, {"total_ns", &stats->total_ns},
        {"self_ns", &stats->self_ns},        {"host_ns", &stats->host_ns},
        {"min_ns", &stats->min_ns},          {"max_ns", &stats->max_ns},
        {"median_ns", &derived_ns},
    };
    for (size_t i = 0; i < XT_LENGTH(numbers); i++)
        XT_TRY(xt_json_get_integer(object, numbers[i].name, INT64_MAX, numbers[i].value));
    XT_TRY(xt_json_get_text(object, "shape", &key.shape));
    json_object *histogram;
    XT_TRY(xt_json_get(object, "histogram", json_type_array, &histogram));
    XT_TRY(read_series_key(object, XT_LENGTH(numbers) + 2, &key.series));
    for (size_t i = 0; i < json_object_array_length(histogram); i++)
        XT_TRY(read_bucket(json_object_array_get_idx(histogram, i), stats));
    return xt_table_load_entry(&state->contents->table, &key, (uint64_t)work, stats);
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
    bool is_list;
    exectime_status *(*read)(reading *state, json_object *value); /* NULL: checked beforehand */
} member;

static const member members[] = {
    {"format", false, NULL},        {"version", false, NULL},         {"id", false, read_id},
    {"sources", true, read_source}, {"unsupported", true, read_mark}, {"entries", true, read_entry},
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
        if (!seen[i])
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

static exectime_status *check_version(xt_json_stream *stream)
{
    json_object *value;
    int64_t version;
    XT_TRY(find_member(stream, "version", &value));
    if (!value)
        return xt_error(EXECTIME_ERROR_FORMAT, "version is missing");
    XT_TRY(xt_json_as_integer(value, "version", INT64_MAX, &version));
    return xt_file_version_check(version);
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
    XT_TRY(xt_damaged(check_version(stream)));
    XT_TRY(xt_json_rewind(stream));
    reading state = {.stream = stream, .contents = contents};
    exectime_status *status = read_members(&state, extras);
    xt_stats_release(&state.stats);
    return xt_damaged(status);
}
