/* Prepared queries. A curve answers from its own copy of the series, so it needs no lock. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/op.h"
#include "store/estimate/lookup.h"
#include "store/estimate/series_cache.h"

struct exectime_curve {
    exectime_store *store;
    uint_fast64_t store_changes; /* when the copy was taken */
    xt_size_curve copy;
    bool unsupported;
    exectime_op op;
    char backend[];
};

static exectime_status *copy_series(exectime_curve *curve)
{
    xt_series *series;
    XT_TRY(xt_lookup_op(curve->store, curve->backend, &curve->op, &series));
    const xt_size_curve *current = &(xt_size_curve){0};
    if (series && !series->unsupported)
        XT_TRY(xt_series_size_curve(series, &current));
    XT_TRY(xt_size_curve_copy(&curve->copy, current));
    curve->unsupported = series && series->unsupported;
    curve->store_changes = atomic_load(&curve->store->changes);
    return NULL;
}

static exectime_status *refresh(exectime_curve *curve)
{
    xt_store_lock(curve->store);
    exectime_status *status = copy_series(curve);
    xt_store_unlock(curve->store);
    return status;
}

exectime_status *exectime_curve_new(exectime_store *store, const char *backend,
                                    const exectime_op *op, exectime_curve **curve)
{
    if (curve)
        *curve = NULL;
    if (!store || !backend || !op || !curve)
        return xt_null_argument(__func__);
    exectime_op own;
    XT_TRY(xt_op_read(op, &own));
    exectime_curve *made = calloc(1, sizeof *made + strlen(backend) + strlen(own.name) + 2);
    if (!made)
        return xt_no_memory();
    char *name = stpcpy(made->backend, backend) + 1;
    stpcpy(name, own.name);
    made->store = store;
    made->op = (exectime_op){.name = name, .quantized = own.quantized};
    exectime_status *status = refresh(made);
    if (status)
        exectime_curve_free(made);
    else
        *curve = made;
    return status;
}

exectime_status *exectime_curve_expect(exectime_curve *curve, uint64_t size,
                                       exectime_estimate *estimate)
{
    if (!curve || !estimate)
        return xt_null_argument(__func__);
    if (atomic_load(&curve->store->shards_have_news) ||
        atomic_load(&curve->store->changes) != curve->store_changes)
        XT_TRY(refresh(curve));
    exectime_estimate own;
    exectime_estimate *target = estimate->struct_size == sizeof own ? estimate : &own;
    xt_size_curve_expect(&curve->copy, size, target);
    if (curve->unsupported)
        target->basis = EXECTIME_BASIS_UNSUPPORTED;
    return target == estimate ? NULL : XT_SIZED_WRITE(estimate, own, "exectime_estimate");
}

void exectime_curve_free(exectime_curve *curve)
{
    if (curve)
        xt_size_curve_release(&curve->copy);
    free(curve);
}
