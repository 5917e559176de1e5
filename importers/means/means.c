#include "importers/means/means.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/settings.h"
#include "libprofiler/model/shape.h"
#include "store/conditions.h"
#include "store/model_hash.h"

#include <math.h>
#include <stdio.h>

/* A hundred days. */
#define MAX_NS 1e16

static exectime_status *check_time(double ns)
{
    if (ns >= 0 && ns <= MAX_NS)
        return NULL;
    return xt_error(EXECTIME_ERROR_FORMAT, "a time is negative, or too long to be true");
}

static xt_stats stats_of(double ns, double nested_ns, uint64_t count, xt_sample_room *room)
{
    const int64_t whole = (int64_t)(ns + 0.5);
    const xt_sample sample = {whole, nested_ns < ns ? (int64_t)(ns - nested_ns + 0.5) : 0, whole};
    return xt_stats_of_samples(&sample, count, 0, room);
}

exectime_status *xt_means_add_layer(xt_means *means, const exectime_op *op, uint64_t calls,
                                    double ns)
{
    XT_TRY(check_time(ns));
    if (means->layer_count == XT_MAX_LAYERS)
        return xt_error(EXECTIME_ERROR_LIMIT, "it is past the limit of %d layers", XT_MAX_LAYERS);
    char name[XT_MAX_NAME_BYTES + 1], label[XT_MAX_NAME_BYTES + 1], variant[XT_MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%s", op->name);
    snprintf(label, sizeof label, "%s", op->label);
    snprintf(variant, sizeof variant, "%s", op->variant ? op->variant : "");
    xt_name_repair(name);
    xt_name_repair(label);
    xt_name_repair(variant);
    exectime_op repaired = *op, checked;
    repaired.name = name[0] ? name : "(no name)";
    repaired.label = label;
    repaired.variant = variant;
    XT_TRY(xt_op_read(&repaired, &checked));
    XT_TRY(XT_RESERVE(means->layers, means->layer_capacity, means->layer_count + 1));
    exectime_op *copy = xt_op_copy(&checked);
    if (!copy)
        return xt_no_memory();
    means->layers[means->layer_count++] = (xt_mean_layer){copy, calls, ns, 0};
    return NULL;
}

static exectime_status *add_runs(xt_stats *latency, double ns, uint64_t runs)
{
    XT_TRY(check_time(ns));
    xt_sample_room room;
    const xt_stats added = stats_of(ns, 0, runs, &room);
    return xt_stats_merge(latency, &added);
}

/* All runs but the fastest and the slowest are put at the median, and the total is the mean's. */
exectime_status *xt_means_add_latency(xt_means *means, const xt_latency_summary *summary)
{
    xt_stats *latency = &means->latency;
    const double middle = summary->median > 0 ? summary->median : summary->mean;
    if (summary->runs < 3 || summary->min > fmin(middle, summary->mean) ||
        summary->max < fmax(middle, summary->mean))
        return add_runs(latency, summary->mean, summary->runs);
    XT_TRY(add_runs(latency, summary->min, 1));
    XT_TRY(add_runs(latency, middle, summary->runs - 2));
    XT_TRY(add_runs(latency, summary->max, 1));
    xt_sample_room room;
    latency->total_ns = stats_of(summary->mean, 0, summary->runs, &room).total_ns;
    latency->self_ns = latency->host_ns = latency->total_ns;
    return NULL;
}

exectime_status *xt_means_add_setting(xt_means *means, const char *key, const char *value)
{
    char setting[96], before[sizeof means->device];
    const size_t length = xt_type_name_length(value);
    if (!length)
        return NULL;
    snprintf(setting, sizeof setting, "%s=%.*s", key, length < 64 ? (int)length : 64, value);
    stpcpy(before, means->device);
    return xt_device_with_settings(before, (const char *[]){setting}, 1, means->device);
}

static int by_label(const void *a, const void *b)
{
    return strcmp(((const xt_mean_layer *)a)->op->label, ((const xt_mean_layer *)b)->op->label);
}

static exectime_status *describe_layers(xt_means *profile, xt_means *companion)
{
    qsort(companion->layers, companion->layer_count, sizeof(xt_mean_layer), by_label);
    for (size_t i = 0; i < profile->layer_count; i++) {
        xt_mean_layer *layer = &profile->layers[i];
        const xt_mean_layer *found =
            bsearch(layer, companion->layers, companion->layer_count, sizeof *layer, by_label);
        if (!found)
            return xt_error(EXECTIME_ERROR_FORMAT,
                            "it lacks the layer \"%.200s\", so it is of "
                            "another engine",
                            layer->op->label);
        exectime_op *copy = xt_op_copy(found->op);
        if (!copy)
            return xt_no_memory();
        free(layer->op);
        layer->op = copy;
    }
    return NULL;
}

exectime_status *xt_means_join(xt_means *profile, xt_means *companion)
{
    if (companion->latency.count && profile->latency.count)
        return xt_error(EXECTIME_ERROR_AMBIGUOUS, "another file gives that profile's latency too");
    if (companion->layer_count)
        XT_TRY(describe_layers(profile, companion));
    if (companion->device[0])
        stpcpy(profile->device, companion->device);
    if (!profile->runs && companion->runs) {
        profile->runs = companion->runs;
        for (size_t i = 0; i < profile->layer_count; i++)
            profile->layers[i].calls = xt_multiply_count(profile->layers[i].calls, profile->runs);
    }
    return xt_stats_merge(&profile->latency, &companion->latency);
}

static const xt_workload_key workload = {"", "", 0};

static exectime_status *add_layer(const xt_means *means, const xt_mean_layer *layer,
                                  const char *shape, xt_table *table)
{
    const exectime_op *op = layer->op;
    xt_sample_room room;
    const xt_stats times = stats_of(layer->ns, layer->nested_ns, layer->calls, &room);
    const xt_key key = {{means->backend, means->device, op->name, "", false, op->quantized},
                        op->size,
                        shape,
                        op->bytes};
    XT_TRY(xt_table_add_stats(table, &key, op->work, &times));
    return xt_workloads_add_layer(
        &table->workloads, &workload,
        &(xt_layer_key){op->label, op->name, means->backend, means->device},
        &(xt_layer_stats){times, xt_multiply_count(op->work, layer->calls),
                          xt_multiply_count(xt_key_bytes(&key), layer->calls)});
}

/* A runtime numbers the layers that it adds, differently from one process to the next. */
static uint64_t hash_layer(const exectime_op *op)
{
    char text[XT_MAX_NAME_BYTES + 1];
    char *end = text;
    for (const char *at = op->label; *at; at++)
        if (*at < '0' || *at > '9')
            *end++ = *at;
    *end = '\0';
    return xt_hash_part(text);
}

exectime_status *xt_means_to_table(const xt_means *means, xt_table *table, uint64_t *model_hash)
{
    *model_hash = means->model_hash;
    for (size_t i = 0; i < means->layer_count; i++) {
        char *shape;
        XT_TRY(xt_shape_format(means->layers[i].op, &shape));
        exectime_status *status = add_layer(means, &means->layers[i], shape, table);
        free(shape);
        XT_TRY(status);
        *model_hash += hash_layer(means->layers[i].op);
    }
    XT_TRY(xt_workloads_add_runs(&table->workloads, &workload, &means->latency,
                                 means->runs ? means->runs : 1));
    return xt_workloads_add_value(&table->workloads, &workload, XT_METRIC(XT_MEANS), 1, 1);
}

void xt_means_release(xt_means *means)
{
    for (size_t i = 0; i < means->layer_count; i++)
        free(means->layers[i].op);
    free(means->layers);
    xt_stats_release(&means->latency);
    *means = (xt_means){0};
}
