/* Recording by name. Observers go through store/shard.h, which takes no shared lock. */
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/shape.h"
#include "store/device_choice.h"

#include <inttypes.h>

static exectime_status *check_time(int64_t ns)
{
    if (ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the time %" PRId64 " ns is negative", ns);
    return NULL;
}

static exectime_status *add_sample(exectime_store *store, const xt_key *key, uint64_t work,
                                   int64_t ns)
{
    XT_TRY(check_time(ns));
    xt_sample_room room;
    xt_stats stats = xt_stats_of_sample(&(xt_sample){ns, ns, ns}, xt_wall_clock_us(), &room);
    return xt_store_add_stats(store, key, work, &stats);
}

exectime_status *exectime_store_record(exectime_store *store, const char *backend,
                                       const exectime_op *op, int64_t ns)
{
    if (!store || !backend || !op)
        return xt_null_argument(__func__);
    exectime_op own;
    char *shape;
    XT_TRY(xt_op_read(op, &own));
    XT_TRY(xt_shape_format(&own, &shape));
    xt_device_choice place;
    xt_store_lock(store);
    exectime_status *status = xt_choose_device_to_add_to(store, backend, &place);
    if (!status)
        status = add_sample(store, &(xt_key){xt_op_series_key(&place, &own), own.size, shape},
                            own.work, ns);
    xt_store_unlock(store);
    free(shape);
    return status;
}

exectime_status *exectime_store_record_transfer(exectime_store *store, const char *from,
                                                const char *to, uint64_t size, bool quantized,
                                                int64_t ns)
{
    if (!store || !from || !to)
        return xt_null_argument(__func__);
    xt_device_choice source;
    xt_device_choice destination;
    xt_store_lock(store);
    exectime_status *status = xt_choose_device_to_add_to(store, from, &source);
    if (!status)
        status = xt_choose_device_to_add_to(store, to, &destination);
    if (!status) {
        xt_key key = {xt_transfer_series_key(&source, &destination, quantized), size, ""};
        status = add_sample(store, &key, 0, ns);
    }
    xt_store_unlock(store);
    return status;
}

static exectime_status *add_run(exectime_store *store, const char *workload,
                                const char *const *backends, size_t backend_count, int64_t ns)
{
    char devices[XT_MAX_DEVICES_BYTES + 1] = "";
    for (size_t i = 0; i < backend_count; i++) {
        xt_device_choice choice;
        XT_TRY(xt_name_check(backends[i], "a backend"));
        XT_TRY(xt_choose_device_to_add_to(store, backends[i], &choice));
        XT_TRY(xt_backend_id_check(choice.id));
        XT_TRY(xt_text_check(choice.device, XT_MAX_NAME_BYTES, "the device's name"));
        XT_TRY(xt_devices_add(devices, choice.id, choice.device));
    }
    xt_sample_room room;
    xt_stats latency = xt_stats_of_sample(&(xt_sample){ns, ns, ns}, 0, &room);
    return xt_store_add_runs(store, &(xt_workload_key){workload, devices}, &latency, 0);
}

exectime_status *exectime_store_record_run(exectime_store *store, const char *workload,
                                           const char *const *backends, size_t backend_count,
                                           int64_t ns)
{
    if (!store || !backends || !backend_count)
        return xt_null_argument(__func__);
    XT_TRY(check_time(ns));
    xt_store_lock(store);
    exectime_status *status = add_run(store, workload ? workload : "", backends, backend_count, ns);
    xt_store_unlock(store);
    return status;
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
