/* Recording by name. Observers go through store/shard.h, which takes no shared lock. */
#include "libprofiler/base/error.h"
#include "libprofiler/model/shape.h"
#include "store/device_choice.h"

#include <inttypes.h>

static exectime_status *add_sample(exectime_store *store, const xt_key *key, uint64_t work,
                                   int64_t ns)
{
    if (ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the time %" PRId64 " ns is negative", ns);
    xt_bucket bucket;
    xt_stats stats = xt_stats_of_sample(&(xt_sample){ns, ns, ns}, &bucket);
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
