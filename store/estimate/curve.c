/* Prepared queries. A curve answers from its own copy of the series, so it needs no lock. */
#include "libprofiler/base/error.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/op.h"
#include "store/estimate/lookup.h"
#include "store/estimate/series_cache.h"

/* A query of the store costs about as much as copying this many sizes. After a change, a curve asks
 * the store until that has cost as much as a new copy, which suits a series that keeps changing. */
#define SIZES_PER_QUERY 8

struct exectime_curve {
    exectime_store *store;
    uint_fast64_t store_changes; /* when it last looked */
    size_t queries_since_change;
    bool has_copy;
    xt_size_index copy;
    bool unsupported;
    exectime_op op;
    char backend[];
};

static exectime_status *ask_series(exectime_curve *curve, bool must_copy, uint64_t size,
                                   exectime_estimate *estimate)
{
    xt_series *series;
    XT_TRY(xt_lookup_op(curve->store, curve->backend, &curve->op, &series));
    xt_size_index *current = &(xt_size_index){0};
    if (series && !series->unsupported)
        XT_TRY(xt_series_size_index(series, &current));
    uint_fast64_t store_changes = atomic_load(&curve->store->changes);
    if (store_changes != curve->store_changes)
        curve->queries_since_change = 0;
    curve->store_changes = store_changes;
    curve->unsupported = series && series->unsupported;
    curve->has_copy = false;
    if (must_copy || curve->queries_since_change++ > current->size_count / SIZES_PER_QUERY) {
        xt_size_index_release(&curve->copy);
        XT_TRY(xt_size_index_copy(&curve->copy, current));
        curve->has_copy = true;
    }
    xt_size_index_expect(current, size, estimate);
    return NULL;
}

static exectime_status *ask_store(exectime_curve *curve, bool must_copy, uint64_t size,
                                  exectime_estimate *estimate)
{
    xt_store_lock(curve->store);
    exectime_status *status = ask_series(curve, must_copy, size, estimate);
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
    exectime_status *status = ask_store(made, true, 0, &(exectime_estimate){0});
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
    if (estimate->struct_size != sizeof *estimate)
        return xt_sized_check(estimate, sizeof *estimate, "exectime_estimate");
    if (curve->has_copy && !atomic_load(&curve->store->shards_have_news) &&
        atomic_load(&curve->store->changes) == curve->store_changes)
        xt_size_index_expect(&curve->copy, size, estimate);
    else
        XT_TRY(ask_store(curve, false, size, estimate));
    if (curve->unsupported)
        estimate->basis = EXECTIME_BASIS_UNSUPPORTED;
    return NULL;
}

void exectime_curve_free(exectime_curve *curve)
{
    if (curve)
        xt_size_index_release(&curve->copy);
    free(curve);
}
