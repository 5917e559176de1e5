#include "store/estimate/expect.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/shape.h"
#include "store/estimate/device_law.h"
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
        [EXECTIME_BASIS_GUESSED] = "guessed",
    };
    return names[(size_t)basis < XT_LENGTH(names) ? basis : EXECTIME_BASIS_UNKNOWN];
}

static void leave_out_nested(const xt_entry *entry, exectime_estimate *estimate)
{
    double share = xt_self_share(&entry->stats);
    int64_t *times[] = {&estimate->ns, &estimate->low_ns, &estimate->high_ns, &estimate->recent_ns};
    for (size_t i = 0; share < 1 && i < XT_LENGTH(times); i++)
        *times[i] = xt_ns_from_double((double)*times[i] * share);
}

static inline exectime_status *expect_by_size(xt_series *series, uint64_t size, xt_asking how,
                                              exectime_estimate *estimate)
{
    xt_size_index *index;
    XT_TRY(xt_series_size_index(series, &index));
    xt_size_index_expect(index, size, estimate);
    if (how.self_time)
        leave_out_nested(xt_size_index_entry_near(index, size), estimate);
    return NULL;
}

static exectime_status *expect_by_shape(exectime_store *store, xt_series *series,
                                        const exectime_op *op, xt_asking how,
                                        exectime_estimate *estimate)
{
    char *shape;
    XT_TRY(xt_shape_format(op, &shape));
    const xt_entry *entry = xt_series_find(series, op->size, shape);
    free(shape);
    if (entry) {
        xt_times times = how.unstalled ? xt_unstalled_times_of(&entry->stats)
                                       : xt_times_of(&entry->stats, &entry->stats);
        xt_times_answer(&times, EXECTIME_BASIS_MEASURED, estimate);
        if (how.self_time)
            leave_out_nested(entry, estimate);
        return NULL;
    }
    const xt_shape_index *index;
    XT_TRY(xt_series_shape_index(series, &index));
    if (!index->count)
        return expect_by_size(series, op->size, how, estimate);
    const xt_device_law *device;
    XT_TRY(xt_device_law_of(store, series, &device));
    xt_times times;
    XT_TRY(xt_shape_model_expect(index, device, op, how, &times));
    xt_times_answer(&times, EXECTIME_BASIS_MODELLED, estimate);
    return NULL;
}

static inline exectime_status *answer(exectime_store *store, xt_series *series,
                                      const exectime_op *op, xt_asking how,
                                      exectime_estimate *estimate)
{
    if (series && !series->unsupported)
        return xt_op_has_shape(op) ? expect_by_shape(store, series, op, how, estimate)
                                   : expect_by_size(series, op->size, how, estimate);
    *estimate = EXECTIME_STRUCT(exectime_estimate, .basis = series ? EXECTIME_BASIS_UNSUPPORTED
                                                                   : EXECTIME_BASIS_UNKNOWN);
    return NULL;
}

static exectime_status *guess(exectime_store *store, const char *backend, const exectime_op *op,
                              xt_asking how, exectime_estimate *estimate)
{
    how.self_time = true;
    xt_series *other;
    XT_TRY(xt_lookup_any_op(store, backend, &other));
    xt_times times = {0};
    if (other) {
        const xt_device_law *device;
        XT_TRY(xt_device_law_of(store, other, &device));
        XT_TRY(xt_shape_model_expect(NULL, device, op, how, &times));
    }
    if (!times.samples)
        return answer(store, NULL, op, (xt_asking){0}, estimate);
    xt_times_answer(&times, EXECTIME_BASIS_GUESSED, estimate);
    return NULL;
}

static inline exectime_status *ask(exectime_store *store, const char *backend,
                                   const exectime_op *op, xt_asking how,
                                   exectime_estimate *estimate)
{
    exectime_op own;
    XT_TRY(xt_op_read(op, &own));
    if (estimate->struct_size != sizeof *estimate)
        return xt_sized_check(estimate, sizeof *estimate, "exectime_estimate");
    xt_series *series;
    xt_store_lock(store);
    exectime_status *status = xt_lookup_op(store, backend, &own, &series);
    if (!status)
        status = !series && how.guess ? guess(store, backend, &own, how, estimate)
                                      : answer(store, series, &own, how, estimate);
    xt_store_unlock(store);
    return status;
}

exectime_status *xt_store_expect(exectime_store *store, const char *backend, const exectime_op *op,
                                 xt_asking how, exectime_estimate *estimate)
{
    return ask(store, backend, op, how, estimate);
}

exectime_status *exectime_store_expect(exectime_store *store, const char *backend,
                                       const exectime_op *op, exectime_estimate *estimate)
{
    if (!store || !backend || !op || !estimate)
        return xt_null_argument(__func__);
    return ask(store, backend, op, (xt_asking){0}, estimate);
}

exectime_status *exectime_store_guess(exectime_store *store, const char *backend,
                                      const exectime_op *op, exectime_estimate *estimate)
{
    if (!store || !backend || !op || !estimate)
        return xt_null_argument(__func__);
    return xt_store_expect(store, backend, op, (xt_asking){.guess = true}, estimate);
}

exectime_status *exectime_store_expect_transfer(exectime_store *store, const char *from,
                                                const char *to, uint64_t size, bool quantized,
                                                exectime_estimate *estimate)
{
    if (!store || !from || !to || !estimate)
        return xt_null_argument(__func__);
    xt_series *series;
    exectime_estimate own;
    xt_store_lock(store);
    exectime_status *status = xt_lookup_transfer(store, from, to, quantized, &series);
    if (!status)
        status = answer(store, series, &(exectime_op){.size = size}, (xt_asking){0}, &own);
    xt_store_unlock(store);
    return status ? status : XT_SIZED_WRITE(estimate, own, "exectime_estimate");
}
