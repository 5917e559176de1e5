/* Ops described as they begin. Unless the observer has a way of its own, a site is prepared for
 * each description, the first time. */
#include "libprofiler/base/error.h"
#include "libprofiler/model/op.h"
#include "observer/observer.h"

#include <stdlib.h>

typedef struct described_site {
    xt_indexed indexed;
    exectime_site *site;
} described_site;

static exectime_status *add_site(exectime_observer *observer, exectime_backend *backend,
                                 const exectime_op *op, const xt_description *description,
                                 described_site **known)
{
    exectime_site *site;
    XT_TRY(xt_observer_prepare_op(observer, backend, op, true, &site));
    described_site *made = xt_indexed_new(description, sizeof *made);
    if (made) {
        made->site = site;
        xt_lock_take(&observer->lock);
        *known = xt_index_add(&observer->unprepared_sites, made);
        xt_lock_drop(&observer->lock);
    }
    if (!made || *known != made) {
        exectime_observer_release(observer, site);
        free(made);
    }
    return *known ? NULL : xt_no_memory();
}

static exectime_status *begin_at_a_site(exectime_run *run, exectime_backend *backend,
                                        const exectime_op *op, exectime_token **token)
{
    xt_description description;
    xt_describe(&description, (const void *[]){backend, NULL, NULL}, op, XT_LABEL | XT_SHAPE);
    described_site *known = xt_index_find(&run->observer->unprepared_sites, &description);
    exectime_status *status =
        known ? NULL : add_site(run->observer, backend, op, &description, &known);
    xt_description_release(&description);
    if (known)
        exectime_observer_op_begin(run, known->site, token);
    return status;
}

exectime_status *exectime_observer_op_begin_unprepared(exectime_run *run, exectime_backend *backend,
                                                       const exectime_op *op,
                                                       exectime_token **token)
{
    if (token)
        *token = NULL;
    if (!run)
        return NULL;
    if (!backend || !op || !token)
        return xt_null_argument(__func__);
    exectime_op own;
    if (!xt_op_can_be_described(op)) {
        XT_TRY(xt_op_read(op, &own));
        op = &own;
    }
    if (!run->observer->extras.op_begin_unprepared)
        return begin_at_a_site(run, backend, op, token);
    void *begun = NULL;
    exectime_status *status =
        run->observer->extras.op_begin_unprepared(run->own, backend, op, &begun);
    *token = begun;
    return status;
}
