/* Both files are arrays. A profile has the count of runs and then each layer's mean, and a timing
 * file has each run's latency. */
#include "importers/tensorrt/tensorrt.h"

#include "importers/chrome/events.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

static exectime_status *get_ns(json_object *row, const char *key, double *ns)
{
    json_object *value = xt_json_find(row, key);
    if (!json_object_is_type(value, json_type_double) && !json_object_is_type(value, json_type_int))
        return xt_error(EXECTIME_ERROR_FORMAT, "%s should be a number", key);
    *ns = json_object_get_double(value) * XT_MILLISECOND;
    return NULL;
}

static exectime_status *read_row(void *user, json_object *row)
{
    xt_means *means = user;
    double ns;
    if (xt_json_find(row, "latencyMs")) {
        XT_TRY(get_ns(row, "latencyMs", &ns));
        return xt_means_add_latency(means, &(xt_latency_summary){.runs = 1, .mean = ns});
    }
    if (xt_json_find(row, "count")) {
        int64_t count;
        XT_TRY(xt_json_get_integer(row, "count", INT64_MAX, &count));
        means->runs = (uint64_t)count;
        return NULL;
    }
    exectime_op op = EXECTIME_STRUCT(exectime_op, .name = "Layer");
    XT_TRY(xt_json_get_text(row, "name", &op.label));
    XT_TRY(get_ns(row, "averageMs", &ns));
    return xt_means_add_layer(means, &op, 1, ns);
}

static exectime_status *read_times(xt_file_reading *reading)
{
    xt_means *means = &reading->means;
    xt_json_stream *stream = &reading->file.stream;
    means->backend = "tensorrt";
    uint64_t rows;
    XT_TRY(xt_json_locate(
        stream, xt_chrome_read(stream, &(xt_chrome_visitor){read_row, NULL, means}, &rows)));
    if (!means->layer_count)
        means->needs = XT_TENSORRT_PROFILE;
    for (size_t i = 0; means->runs && i < means->layer_count; i++)
        means->layers[i].calls = means->runs;
    return NULL;
}

static bool is_telling(json_object *row)
{
    return xt_json_find(row, "averageMs") || xt_json_find(row, "latencyMs");
}

static exectime_status *probe(xt_opened_file *file, bool *recognised)
{
    xt_chrome_match match;
    XT_TRY(xt_chrome_probe(file, is_telling, NULL, &match));
    *recognised = match == XT_CHROME_MATCHES;
    return NULL;
}

const xt_importer xt_tensorrt_times_importer = {probe, read_times};
