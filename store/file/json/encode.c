#include "store/file/json/json_store.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/json_put.h"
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

/* Consumes the value. */
static void put_value(output *out, json_object *value)
{
    const char *text = xt_json_text(value, false);
    if (text)
        put_text(out, text);
    else if (!out->error)
        out->error = ENOMEM;
    json_object_put(value);
}

static void put_name(output *out, const char *before, const char *name)
{
    put_text(out, before);
    put_value(out, json_object_new_string(name));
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

static json_object *encode_source(const xt_source *source)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "id", source->id);
    xt_json_put_text(&object, "checksum", source->checksum);
    xt_json_put_text(&object, "name", source->name);
    return object;
}

static json_object *encode_series_key(const xt_series_key *key)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "backend", key->backend);
    xt_json_put_text(&object, "device", key->device);
    xt_json_put_text(&object, "kind", xt_kind_name(key));
    xt_json_put_text(&object, key->transfer ? "to" : "op", key->name);
    if (key->transfer)
        xt_json_put_text(&object, "to_device", key->to_device);
    xt_json_put_bool(&object, "quantized", key->quantized);
    return object;
}

static json_object *encode_pairs(const xt_stats *stats, xt_pair_list list)
{
    size_t count = xt_pair_count(stats, list);
    json_object *pairs = json_object_new_array_ext((int)count + 1);
    for (size_t i = 0; i < count; i++) {
        xt_pair pair = xt_pair_at(stats, list, i);
        json_object *both = json_object_new_array_ext(2);
        xt_json_put_integer(&both, NULL, (int64_t)pair.first);
        xt_json_put_integer(&both, NULL, (int64_t)pair.second);
        xt_json_put(&pairs, NULL, both);
    }
    return pairs;
}

static json_object *with_stats(json_object *object, const xt_stats *stats)
{
    xt_json_put_integer(&object, "count", (int64_t)stats->count);
    xt_json_put_integer(&object, "total_ns", stats->total_ns);
    xt_json_put_integer(&object, "self_ns", stats->self_ns);
    xt_json_put_integer(&object, "host_ns", stats->host_ns);
    xt_json_put_integer(&object, "min_ns", stats->min_ns);
    xt_json_put_integer(&object, "median_ns", xt_stats_percentile(stats, 50));
    xt_json_put_integer(&object, "max_ns", stats->max_ns);
    for (xt_pair_list list = 0; list < XT_PAIR_LIST_COUNT; list++)
        if (list == XT_TIMES || xt_pair_count(stats, list))
            xt_json_put(&object, xt_json_pair_list_names[list], encode_pairs(stats, list));
    return object;
}

static json_object *encode_entry(xt_row row)
{
    json_object *object = encode_series_key(&row.series->key);
    xt_json_put_integer(&object, "size", (int64_t)row.entry->size);
    xt_json_put_text(&object, "shape", row.entry->shape);
    xt_json_put_integer(&object, "work", (int64_t)row.entry->work);
    if (row.entry->bytes)
        xt_json_put_integer(&object, "bytes", (int64_t)row.entry->bytes);
    return with_stats(object, &row.entry->stats);
}

static json_object *encode_workload_key(const xt_workload_key *key)
{
    json_object *object = json_object_new_object();
    xt_json_put_text(&object, "workload", key->name);
    xt_json_put_text(&object, "devices", key->devices);
    return object;
}

static json_object *encode_runs(const xt_workload *workload)
{
    json_object *object = encode_workload_key(&workload->key);
    if (workload->key.model)
        xt_json_put_integer(&object, "model", workload->key.model);
    xt_json_put_integer(&object, "timed_runs", (int64_t)workload->timed_runs);
    return with_stats(object, &workload->latency);
}

static json_object *encode_layer(const xt_workload *workload, const xt_layer *layer)
{
    json_object *object = encode_workload_key(&workload->key);
    xt_json_put_text(&object, "label", layer->key.label);
    xt_json_put_text(&object, "op", layer->key.op);
    xt_json_put_text(&object, "backend", layer->key.backend);
    xt_json_put_text(&object, "device", layer->key.device);
    xt_json_put_integer(&object, "total_work", (int64_t)layer->stats.work);
    xt_json_put_integer(&object, "total_bytes", (int64_t)layer->stats.bytes);
    return with_stats(object, &layer->stats.times);
}

static json_object *encode_metric(const xt_workload *workload, const xt_metric *metric)
{
    json_object *object = encode_workload_key(&workload->key);
    xt_json_put_text(&object, "name", metric->key.name);
    xt_json_put_text(&object, "label", metric->key.label);
    xt_json_put_text(&object, "op", metric->key.op);
    xt_json_put_text(&object, "detail", metric->key.detail);
    return with_stats(object, &metric->values);
}

static int order_layers(const xt_layer *a, const xt_layer *b)
{
    return xt_layer_key_compare(&a->key, &b->key);
}

static void put_workloads(output *out, xt_workload **workloads)
{
    xt_workloads_sort(workloads);
    begin_list(out, "workloads");
    for (const xt_workload *workload = *workloads; workload; workload = workload->hh.next)
        put_item(out, encode_runs(workload));
    end_list(out);
    begin_list(out, "layers");
    for (xt_workload *workload = *workloads; workload; workload = workload->hh.next) {
        HASH_SORT(workload->layers, order_layers);
        for (const xt_layer *layer = workload->layers; layer && !out->error; layer = layer->hh.next)
            put_item(out, encode_layer(workload, layer));
    }
    end_list(out);
    begin_list(out, "metrics");
    for (xt_workload *workload = *workloads; workload; workload = workload->hh.next) {
        xt_metrics_sort(&workload->metrics);
        for (const xt_metric *each = workload->metrics; each && !out->error; each = each->hh.next)
            put_item(out, encode_metric(workload, each));
    }
    end_list(out);
}

static void put_header(output *out, const xt_origin *origin, json_object *extras)
{
    put_name(out, "{", "format");
    put_value(out, json_object_new_string(XT_JSON_FORMAT_NAME));
    put_name(out, ",\n", "version");
    put_value(out, json_object_new_int(XT_FILE_VERSION));
    put_name(out, ",\n", "id");
    put_value(out, json_object_new_string(origin->id));
    json_object_iter extra;
    json_object_object_foreachC (extras, extra) {
        put_name(out, ",\n", extra.key);
        if (extra.val)
            put_value(out, json_object_get(extra.val));
        else
            put_text(out, "null");
    }
    begin_list(out, "sources");
    for (const xt_source *source = origin->sources; source; source = source->hh.next)
        put_item(out, encode_source(source));
    end_list(out);
}

static void put_rows(output *out, const xt_row *rows, size_t count)
{
    begin_list(out, "unsupported");
    for (size_t i = 0; i < count; i++)
        if (rows[i].series->unsupported && (!i || rows[i].series != rows[i - 1].series))
            put_item(out, encode_series_key(&rows[i].series->key));
    end_list(out);
    begin_list(out, "entries");
    for (size_t i = 0; i < count && !out->error; i++)
        if (rows[i].entry)
            put_item(out, encode_entry(rows[i]));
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

exectime_status *xt_json_store_encode(xt_contents *contents, json_object *extras, bool compress,
                                      int descriptor)
{
    xt_row *rows;
    size_t count;
    XT_TRY(xt_table_rows(&contents->table, &rows, &count));
    output out = {0};
    exectime_status *status = open_output(descriptor, compress, &out);
    if (!status) {
        put_header(&out, &contents->origin, extras);
        put_rows(&out, rows, count);
        put_workloads(&out, &contents->table.workloads);
        put_text(&out, "}\n");
        if (gzclose_w(out.file) != Z_OK && !out.error)
            out.error = errno ? errno : EIO;
    }
    free(rows);
    return out.error ? xt_system_error(out.error, "cannot write it") : status;
}
