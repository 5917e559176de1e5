/* Queries by name. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/shape.h"
#include "store/estimate/lookup.h"
#include "store/estimate/series_cache.h"
#include "store/estimate/shape_model.h"

const char *exectime_basis_name(exectime_basis basis)
{
    static const char *const names[] = {
        [EXECTIME_BASIS_UNKNOWN] = "unknown",
        [EXECTIME_BASIS_UNSUPPORTED] = "unsupported",
        [EXECTIME_BASIS_MEASURED] = "measured",
        [EXECTIME_BASIS_INTERPOLATED] = "interpolated",
        [EXECTIME_BASIS_EXTRAPOLATED] = "extrapolated",
        [EXECTIME_BASIS_SINGLE] = "single",
        [EXECTIME_BASIS_MODELLED] = "modelled",
    };
    return names[(size_t)basis < XT_LENGTH(names) ? basis : EXECTIME_BASIS_UNKNOWN];
}

static exectime_status *expect_by_size(xt_series *series, uint64_t size,
                                       exectime_estimate *estimate)
{
    const xt_size_curve *curve;
    XT_TRY(xt_series_size_curve(series, &curve));
    xt_size_curve_expect(curve, size, estimate);
    return NULL;
}

static exectime_status *expect_by_shape(xt_series *series, const exectime_op *op,
                                        exectime_estimate *estimate)
{
    char *shape;
    XT_TRY(xt_shape_format(op, &shape));
    const xt_entry *entry = xt_series_find(series, op->size, shape);
    free(shape);
    if (entry) {
        xt_estimate_measured(&entry->stats, estimate);
        return NULL;
    }
    const xt_shape_index *index;
    XT_TRY(xt_series_shape_index(series, &index));
    if (!index->count)
        return expect_by_size(series, op->size, estimate);
    xt_shape_model_expect(index, op, estimate);
    return NULL;
}

static exectime_status *answer(xt_series *series, const exectime_op *op,
                               exectime_estimate *estimate)
{
    exectime_estimate own = {.struct_size = sizeof own};
    if (!series)
        own.basis = EXECTIME_BASIS_UNKNOWN;
    else if (series->unsupported)
        own.basis = EXECTIME_BASIS_UNSUPPORTED;
    else if (xt_op_has_shape(op))
        XT_TRY(expect_by_shape(series, op, &own));
    else
        XT_TRY(expect_by_size(series, op->size, &own));
    return XT_SIZED_WRITE(estimate, own, "exectime_estimate");
}

exectime_status *exectime_store_expect(exectime_store *store, const char *backend,
                                       const exectime_op *op, exectime_estimate *estimate)
{
    if (!store || !backend || !op || !estimate)
        return xt_null_argument(__func__);
    exectime_op own;
    XT_TRY(xt_op_read(op, &own));
    xt_series *series;
    xt_store_lock(store);
    exectime_status *status = xt_lookup_op(store, backend, &own, &series);
    if (!status)
        status = answer(series, &own, estimate);
    xt_store_unlock(store);
    return status;
}

exectime_status *exectime_store_expect_transfer(exectime_store *store, const char *from,
                                                const char *to, uint64_t size, bool quantized,
                                                exectime_estimate *estimate)
{
    if (!store || !from || !to || !estimate)
        return xt_null_argument(__func__);
    xt_series *series;
    xt_store_lock(store);
    exectime_status *status = xt_lookup_transfer(store, from, to, quantized, &series);
    if (!status)
        status = answer(series, &(exectime_op){.size = size}, estimate);
    xt_store_unlock(store);
    return status;
}
