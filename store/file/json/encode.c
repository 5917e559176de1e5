#include "store/file/json/json_store.h"

#include "libprofiler/base/error.h"
#include "store/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

/* After the first failure nothing more is written, so only the end needs a check. */
typedef struct output {
    gzFile file;
    int error; /* an errno */
    bool list_is_empty;
} output;

static void put_text(output *out, const char *text)
{
    if (!out->error && gzputs(out->file, text) < 0)
        out->error = errno ? errno : EIO;
}

static json_object *made(output *out, json_object *value)
{
    if (!value && !out->error)
        out->error = ENOMEM;
    return value;
}

/* Consumes the value. */
static void put_value(output *out, json_object *value)
{
    const int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    errno = 0;
    const char *text = json_object_to_json_string_ext(value, flags);
    /* Without memory, json-c leaves pieces out and says nothing. */
    if (text && errno != ENOMEM)
        put_text(out, text);
    else
        made(out, NULL);
    json_object_put(value);
}

static void put_name(output *out, const char *before, const char *name)
{
    put_text(out, before);
    put_value(out, made(out, json_object_new_string(name)));
    put_text(out, ": ");
}

static void begin_list(output *out, const char *name)
{
    put_name(out, ",\n", name);
    put_text(out, "[");
    out->list_is_empty = true;
}

static void put_item(output *out, json_object *item)
{
    put_text(out, out->list_is_empty ? "\n" : ",\n");
    put_value(out, item);
    out->list_is_empty = false;
}

static void end_list(output *out)
{
    put_text(out, out->list_is_empty ? "]" : "\n]");
}

/* Adds to an object, or with no name to an array. Consumes the value. */
static void add(output *out, json_object *parent, const char *name, json_object *value)
{
    const unsigned flags = JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT;
    if (parent && value &&
        (name ? json_object_object_add_ex(parent, name, value, flags)
              : json_object_array_add(parent, value)) == 0)
        return;
    json_object_put(value);
    made(out, NULL);
}

static json_object *encode_source(output *out, const xt_source *source)
{
    json_object *object = json_object_new_object();
    add(out, object, "id", json_object_new_string(source->id));
    add(out, object, "checksum", json_object_new_string(source->checksum));
    add(out, object, "name", json_object_new_string(source->name));
    return object;
}

static json_object *encode_series_key(output *out, const xt_series_key *key)
{
    json_object *object = json_object_new_object();
    add(out, object, "backend", json_object_new_string(key->backend));
    add(out, object, "device", json_object_new_string(key->device));
    add(out, object, "kind", json_object_new_string(xt_kind_name(key)));
    add(out, object, key->transfer ? "to" : "op", json_object_new_string(key->name));
    if (key->transfer)
        add(out, object, "to_device", json_object_new_string(key->to_device));
    add(out, object, "quantized", json_object_new_boolean(key->quantized));
    return object;
}

static json_object *encode_histogram(output *out, const xt_stats *stats)
{
    json_object *histogram = json_object_new_array_ext((int)stats->times.length);
    for (size_t i = 0; i < stats->times.length; i++) {
        json_object *pair = json_object_new_array_ext(2);
        add(out, pair, NULL,
            json_object_new_int64(xt_bucket_floor_ns(stats->times.buckets[i].index)));
        add(out, pair, NULL, json_object_new_uint64(stats->times.buckets[i].count));
        add(out, histogram, NULL, pair);
    }
    return histogram;
}

static json_object *encode_entry(output *out, xt_row row)
{
    const xt_stats *stats = &row.entry->stats;
    json_object *object = encode_series_key(out, &row.series->key);
    add(out, object, "size", json_object_new_uint64(row.entry->size));
    add(out, object, "shape", json_object_new_string(row.entry->shape));
    add(out, object, "work", json_object_new_uint64(row.entry->work));
    add(out, object, "count", json_object_new_uint64(stats->count));
    add(out, object, "total_ns", json_object_new_int64(stats->total_ns));
    add(out, object, "self_ns", json_object_new_int64(stats->self_ns));
    add(out, object, "host_ns", json_object_new_int64(stats->host_ns));
    add(out, object, "min_ns", json_object_new_int64(stats->min_ns));
    add(out, object, "median_ns", json_object_new_int64(xt_stats_percentile(stats, 50)));
    add(out, object, "max_ns", json_object_new_int64(stats->max_ns));
    add(out, object, "histogram", encode_histogram(out, stats));
    return object;
}

static void put_header(output *out, const xt_origin *origin, json_object *extras)
{
    put_name(out, "{", "format");
    put_value(out, made(out, json_object_new_string(XT_JSON_FORMAT_NAME)));
    put_name(out, ",\n", "version");
    put_value(out, made(out, json_object_new_int(XT_FILE_VERSION)));
    put_name(out, ",\n", "id");
    put_value(out, made(out, json_object_new_string(origin->id)));
    json_object_iter extra;
    json_object_object_foreachC (extras, extra) {
        put_name(out, ",\n", extra.key);
        put_value(out, json_object_get(extra.val));
    }
    begin_list(out, "sources");
    for (const xt_source *source = origin->sources; source; source = source->hh.next)
        put_item(out, encode_source(out, source));
    end_list(out);
}

static void put_rows(output *out, const xt_row *rows, size_t count)
{
    begin_list(out, "unsupported");
    for (size_t i = 0; i < count; i++)
        if (rows[i].series->unsupported && (!i || rows[i].series != rows[i - 1].series))
            put_item(out, encode_series_key(out, &rows[i].series->key));
    end_list(out);
    begin_list(out, "entries");
    for (size_t i = 0; i < count && !out->error; i++)
        if (rows[i].entry)
            put_item(out, encode_entry(out, rows[i]));
    end_list(out);
}

static exectime_status *open_output(int descriptor, bool compress, output *out)
{
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return xt_system_error(errno, "cannot write it");
    out->file = gzdopen(own, compress ? "wb" : "wbT");
    if (out->file)
        return NULL;
    close(own);
    return xt_no_memory();
}

exectime_status *xt_json_store_encode(const xt_contents *contents, json_object *extras,
                                      bool compress, int descriptor)
{
    xt_row *rows;
    size_t count;
    XT_TRY(xt_table_rows(&contents->table, &rows, &count));
    output out = {0};
    exectime_status *status = open_output(descriptor, compress, &out);
    if (!status) {
        put_header(&out, &contents->origin, extras);
        put_rows(&out, rows, count);
        put_text(&out, "}\n");
        if (gzclose_w(out.file) != Z_OK && !out.error)
            out.error = errno ? errno : EIO;
    }
    free(rows);
    return out.error ? xt_system_error(out.error, "cannot write it") : status;
}
