/* Recording by name. Observers go through store/shard.h, which takes no shared lock. */
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/shape.h"
#include "store/conditions.h"
#include "store/device_choice.h"

#include <inttypes.h>

static exectime_status *check_time(int64_t ns)
{
    if (ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the time %" PRId64 " ns is negative", ns);
    return NULL;
}

/* A sample as a table takes it. Its texts are valid while the store's lock is held. */
typedef struct keyed_sample {
    xt_device_choice source;
    xt_device_choice destination;
    exectime_op op;
    char *shape; /* for free() */
    xt_key key;
    xt_sample_room room;
    xt_stats stats;
} keyed_sample;

static exectime_status *take_times(const exectime_sample *sample, keyed_sample *keyed)
{
    XT_TRY(check_time(sample->ns));
    XT_TRY(check_time(sample->host_ns));
    if (sample->nested_ns < 0 || sample->nested_ns > sample->ns)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the nested time is not a part of the whole");
    xt_sample one = {sample->ns, sample->ns - sample->nested_ns,
                     sample->host_ns ? sample->host_ns : sample->ns};
    keyed->stats = xt_stats_of_samples(&one, sample->count ? sample->count : 1, xt_wall_clock_us(),
                                       &keyed->room);
    return NULL;
}

static exectime_status *find_key(const exectime_store *store, const exectime_sample *sample,
                                 keyed_sample *keyed)
{
    free(keyed->shape);
    keyed->shape = NULL;
    if (!sample->backend || !sample->op)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a sample needs a backend and an op");
    XT_TRY(xt_sized_read(&keyed->op, sizeof keyed->op, sample->op, "exectime_op"));
    exectime_op given = keyed->op;
    given.name = sample->to ? XT_TRANSFER_OP : given.name;
    XT_TRY(xt_op_read(&given, &keyed->op));
    XT_TRY(xt_choose_device_to_add_to(store, sample->backend, &keyed->source));
    if (sample->to) {
        XT_TRY(xt_choose_device_to_add_to(store, sample->to, &keyed->destination));
        keyed->op.work = 0;
        keyed->key = (xt_key){
            xt_transfer_series_key(&keyed->source, &keyed->destination, keyed->op.quantized),
            keyed->op.size, "", 0};
        return NULL;
    }
    XT_TRY(xt_shape_format(&keyed->op, &keyed->shape));
    keyed->key = (xt_key){xt_op_series_key(&keyed->source, &keyed->op), keyed->op.size,
                          keyed->shape, keyed->op.bytes};
    return NULL;
}

static exectime_status *record(exectime_store *store, const exectime_sample *sample)
{
    keyed_sample keyed;
    keyed.shape = NULL;
    XT_TRY(take_times(sample, &keyed));
    xt_store_lock(store);
    exectime_status *status = find_key(store, sample, &keyed);
    if (!status)
        status = xt_store_add_stats(store, &keyed.key, keyed.op.work, &keyed.stats);
    xt_store_unlock(store);
    free(keyed.shape);
    return status;
}

exectime_status *exectime_store_record(exectime_store *store, const char *backend,
                                       const exectime_op *op, int64_t ns)
{
    if (!store || !backend || !op)
        return xt_null_argument(__func__);
    return record(store, &(exectime_sample){.backend = backend, .op = op, .ns = ns});
}

exectime_status *exectime_store_record_transfer(exectime_store *store, const char *from,
                                                const char *to, uint64_t size, bool quantized,
                                                int64_t ns)
{
    if (!store || !from || !to)
        return xt_null_argument(__func__);
    exectime_op copy = EXECTIME_STRUCT(exectime_op, .size = size, .quantized = quantized);
    return record(store, &(exectime_sample){.backend = from, .to = to, .op = &copy, .ns = ns});
}

static exectime_status *list_devices(const exectime_store *store, const exectime_runs *runs,
                                     char devices[XT_MAX_DEVICES_BYTES + 1])
{
    for (size_t i = 0; i < runs->backend_count; i++) {
        xt_device_choice choice;
        XT_TRY(xt_text_check(runs->backends[i], XT_DEVICE_SIZE, "a backend"));
        XT_TRY(xt_choose_device_to_add_to(store, runs->backends[i], &choice));
        XT_TRY(xt_backend_id_check(choice.id));
        XT_TRY(xt_text_check(choice.device, XT_MAX_NAME_BYTES, "the device's name"));
        XT_TRY(xt_devices_add(devices, choice.id, choice.device));
    }
    return NULL;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static exectime_status *add_keyed(xt_table *table, const xt_workload_key *workload,
                                  const exectime_sample *sample, keyed_sample *keyed)
{
    XT_TRY(take_times(sample, keyed));
    XT_TRY(xt_table_add_stats(table, &keyed->key, keyed->op.work, &keyed->stats));
    if (!workload->devices[0])
        return NULL;
    uint64_t count = sample->wrapper ? 0 : keyed->stats.count;
    xt_layer_key layer = {or_empty(keyed->op.label), keyed->op.name, keyed->source.id,
                          keyed->source.device};
    xt_layer_stats stats = {keyed->stats, xt_multiply_count(count, keyed->op.work),
                            xt_multiply_count(count, xt_key_bytes(&keyed->key))};
    return xt_workloads_add_layer(&table->workloads, workload, &layer, &stats);
}

static exectime_status *gather_runs(const exectime_runs *runs, const xt_workload_key *key,
                                    xt_workload **into)
{
    XT_TRY(xt_workloads_add_runs(into, key, &(xt_stats){0}, runs->timed_runs));
    int64_t latest_ns = runs->time_count ? runs->times[runs->time_count - 1].ns : 0;
    XT_TRY(check_time(latest_ns));
    XT_TRY(xt_workloads_add_value(into, key, XT_METRIC(XT_SKIPPED_RUNS), latest_ns,
                                  runs->skipped_runs));
    XT_TRY(xt_workloads_add_value(into, key, XT_METRIC(XT_MEANS), 1, runs->means));
    for (size_t i = 0; i < runs->time_count; i++) {
        XT_TRY(check_time(runs->times[i].ns));
        XT_TRY(xt_workloads_add_time(into, key, &runs->times[i], runs->slowed));
    }
    for (size_t i = 0; i < runs->metric_count; i++) {
        const exectime_metric *metric = &runs->metrics[i];
        xt_metric_key named = {or_empty(metric->name), or_empty(metric->label),
                               or_empty(metric->op), or_empty(metric->detail)};
        if (metric->value < 0)
            return xt_error(EXECTIME_ERROR_ARGUMENT, "the metric \"%s\" is negative", named.name);
        XT_TRY(xt_workloads_add_value(into, key, &named, metric->value,
                                      metric->count ? metric->count : 1));
    }
    return NULL;
}

static exectime_status *gather(const exectime_store *store, const exectime_runs *runs,
                               xt_table *table)
{
    char devices[XT_MAX_DEVICES_BYTES + 1] = "";
    XT_TRY(list_devices(store, runs, devices));
    xt_workload_key key = {or_empty(runs->workload), devices, xt_model_id(runs->model)};
    keyed_sample keyed = {0};
    exectime_status *status = NULL;
    for (size_t i = 0; !status && i < runs->sample_count; i++) {
        const exectime_sample *sample = &runs->samples[i];
        if (!i || sample->op != sample[-1].op || sample->backend != sample[-1].backend ||
            sample->to != sample[-1].to)
            status = find_key(store, sample, &keyed);
        if (!status)
            status = add_keyed(table, &key, sample, &keyed);
        status = xt_error_within(status, "sample %zu", i);
    }
    free(keyed.shape);
    XT_TRY(status);
    if (devices[0])
        return gather_runs(runs, &key, &table->workloads);
    if (runs->time_count || runs->metric_count || runs->timed_runs || runs->skipped_runs)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "runs need the backends that they ran on");
    return NULL;
}

exectime_status *exectime_store_add_runs(exectime_store *store, const exectime_runs *runs)
{
    if (!store || !runs)
        return xt_null_argument(__func__);
    XT_TRY(xt_sized_check(runs, sizeof *runs, "exectime_runs"));
    if ((runs->backend_count && !runs->backends) || (runs->time_count && !runs->times) ||
        (runs->sample_count && !runs->samples) || (runs->metric_count && !runs->metrics))
        return xt_null_argument(__func__);
    xt_table gathered = {0};
    xt_store_lock(store);
    exectime_status *status = gather(store, runs, &gathered);
    if (!status)
        status = xt_store_add_table(store, &gathered);
    xt_store_unlock(store);
    xt_table_release(&gathered);
    return status;
}

exectime_status *exectime_store_record_run(exectime_store *store, const char *workload,
                                           const char *const *backends, size_t backend_count,
                                           int64_t ns)
{
    if (!store || !backends || !backend_count)
        return xt_null_argument(__func__);
    return exectime_store_add_runs(
        store, &EXECTIME_STRUCT(exectime_runs, .workload = workload, .backends = backends,
                                .backend_count = backend_count,
                                .times = &(exectime_run_time){.ns = ns}, .time_count = 1));
}

static exectime_status *mark_unsupported(exectime_store *store, const char *backend,
                                         const exectime_op *op)
{
    xt_device_choice place;
    XT_TRY(xt_choose_device_to_add_to(store, backend, &place));
    xt_series_key key = xt_op_series_key(&place, op);
    xt_store_changed(store);
    XT_TRY(xt_table_mark_unsupported(&store->table, &key));
    return store->file ? xt_table_mark_unsupported(&store->unsaved, &key) : NULL;
}

exectime_status *exectime_store_mark_unsupported(exectime_store *store, const char *backend,
                                                 const exectime_op *op)
{
    if (!store || !backend || !op)
        return xt_null_argument(__func__);
    exectime_op own;
    XT_TRY(xt_op_read(op, &own));
    xt_store_lock(store);
    exectime_status *status = mark_unsupported(store, backend, &own);
    xt_store_unlock(store);
    return status;
}
