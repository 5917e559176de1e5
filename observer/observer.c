#include "observer/observer.h"

#include "libprofiler/base/cache_line.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/hash.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/model/backend.h"
#include "libprofiler/model/names.h"
#include "libprofiler/model/shape.h"

#include <utlist.h>

typedef struct xt_held_backend {
    UT_hash_handle hh;
    exectime_backend *backend;
} xt_held_backend;

exectime_status *exectime_observer_new(const exectime_observer_vtable *vtable, void *user,
                                       exectime_observer **observer)
{
    if (!observer)
        return xt_null_argument(__func__);
    *observer = NULL;
    exectime_observer_vtable own;
    XT_TRY(xt_sized_read(&own, sizeof own, vtable, "exectime_observer_vtable"));
    if (!own.prepare || !own.run_begin || !own.op_begin || !own.op_end)
        return xt_error(EXECTIME_ERROR_ARGUMENT,
                        "an observer needs prepare, run_begin, op_begin and op_end");
    exectime_observer *made = xt_calloc_lines(sizeof *made);
    if (!made)
        return xt_no_memory();
    own.op_cancel = own.op_cancel ? own.op_cancel : own.op_end;
    own.run_cancel = own.run_cancel ? own.run_cancel : own.run_end;
    made->vtable = own;
    made->user = user;
    xt_lock_init(&made->lock);
    *observer = made;
    return NULL;
}

static void let_go(xt_held_backend *held)
{
    exectime_backend_free(held->backend);
    free(held);
}

static void free_site(exectime_site *site)
{
    if (site->observer->vtable.release)
        site->observer->vtable.release(site->observer->user, site->own);
    free(site);
}

void exectime_observer_free(exectime_observer *observer)
{
    if (!observer)
        return;
    xt_index_release(&observer->unprepared_sites);
    exectime_site *site, *next_site;
    DL_FOREACH_SAFE (observer->sites, site, next_site)
        free_site(site);
    if (observer->vtable.destroy)
        observer->vtable.destroy(observer->user);
    for (exectime_run *run = observer->made_runs, *next; run; run = next) {
        next = run->next_made;
        free(run);
    }
    XT_HASH_FREE(observer->backends, let_go);
    xt_lock_destroy(&observer->lock);
    free(observer);
}

static bool hold_backend(exectime_observer *observer, exectime_backend *backend)
{
    xt_held_backend *held;
    HASH_FIND_PTR(observer->backends, &backend, held);
    if (held || !backend)
        return true;
    held = calloc(1, sizeof *held);
    if (!held)
        return false;
    held->backend = backend;
    HASH_ADD_PTR(observer->backends, backend, held);
    return XT_HASH_KEEP(held) && xt_backend_retain(backend);
}

bool xt_observer_hold_backend(exectime_observer *observer, exectime_backend *backend)
{
    xt_lock_take(&observer->lock);
    bool held = hold_backend(observer, backend);
    xt_lock_drop(&observer->lock);
    return held;
}

exectime_status *xt_observer_add_site(exectime_observer *observer, const exectime_site_info *info,
                                      exectime_site **site)
{
    xt_lock_take(&observer->lock);
    bool held = hold_backend(observer, info->backend) && hold_backend(observer, info->to) &&
                hold_backend(observer, info->timed_by);
    xt_lock_drop(&observer->lock);
    exectime_site *added = held ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return xt_no_memory();
    exectime_status *status = observer->vtable.prepare(observer->user, info, &added->own);
    if (status) {
        free(added);
        return status;
    }
    added->observer = observer;
    xt_lock_take(&observer->lock);
    DL_APPEND(observer->sites, added);
    xt_lock_drop(&observer->lock);
    *site = added;
    return NULL;
}

exectime_status *xt_observer_prepare_op(exectime_observer *observer, exectime_backend *backend,
                                        const exectime_op *op, bool unprepared,
                                        exectime_site **site)
{
    exectime_op own;
    char *shape;
    XT_TRY(xt_op_read(op, &own));
    XT_TRY(xt_name_check(own.name, "the op's name"));
    XT_TRY(xt_shape_format(&own, &shape));
    exectime_site_info info = {.struct_size = sizeof info,
                               .unprepared = unprepared,
                               .op = &own,
                               .shape = shape[0] ? shape : NULL,
                               .backend = backend,
                               .timed_by = backend};
    exectime_status *status = xt_observer_add_site(observer, &info, site);
    free(shape);
    return xt_error_within(status, "op %s", own.name);
}

exectime_status *exectime_observer_prepare(exectime_observer *observer, exectime_backend *backend,
                                           const exectime_op *op, exectime_site **site)
{
    if (site)
        *site = NULL;
    if (!observer)
        return NULL;
    if (!backend || !op || !site)
        return xt_null_argument(__func__);
    return xt_observer_prepare_op(observer, backend, op, false, site);
}

exectime_status *exectime_observer_prepare_transfer(exectime_observer *observer,
                                                    exectime_backend *from, exectime_backend *to,
                                                    exectime_backend *timed_by, uint64_t size,
                                                    bool quantized, exectime_site **site)
{
    if (site)
        *site = NULL;
    if (!observer)
        return NULL;
    if (!from || !to || !timed_by || !site)
        return xt_null_argument(__func__);
    exectime_op op = {
        .struct_size = sizeof op, .name = "transfer", .size = size, .quantized = quantized};
    exectime_site_info info = {
        .struct_size = sizeof info, .op = &op, .backend = from, .to = to, .timed_by = timed_by};
    return xt_error_within(xt_observer_add_site(observer, &info, site),
                           "the transfer from %s to %s", from->id, to->id);
}

void exectime_observer_release(exectime_observer *observer, exectime_site *site)
{
    if (!site || site->observer != observer)
        return;
    xt_lock_take(&observer->lock);
    DL_DELETE(observer->sites, site);
    xt_lock_drop(&observer->lock);
    free_site(site);
}

static exectime_run *take_run(exectime_observer *observer)
{
    xt_lock_take(&observer->lock);
    exectime_run *run = observer->spare_runs;
    if (run)
        observer->spare_runs = run->next_spare;
    else if ((run = xt_calloc_lines(sizeof *run)))
        LL_PREPEND2(observer->made_runs, run, next_made);
    xt_lock_drop(&observer->lock);
    return run;
}

void exectime_observer_run_begin(exectime_observer *observer, exectime_run **run)
{
    if (!run)
        return;
    void *own = observer ? observer->vtable.run_begin(observer->user) : NULL;
    *run = own ? take_run(observer) : NULL;
    if (*run) {
        (*run)->observer = observer;
        (*run)->own = own;
    } else if (own && observer->vtable.run_cancel) {
        observer->vtable.run_cancel(own);
    }
}

static void finish_run(exectime_run *run, void (*finish)(void *run))
{
    exectime_observer *observer = run->observer;
    if (finish)
        finish(run->own);
    xt_lock_take(&observer->lock);
    LL_PREPEND2(observer->spare_runs, run, next_spare);
    xt_lock_drop(&observer->lock);
}

void exectime_observer_run_end(exectime_run *run)
{
    if (run)
        finish_run(run, run->observer->vtable.run_end);
}

void exectime_observer_run_cancel(exectime_run *run)
{
    if (run)
        finish_run(run, run->observer->vtable.run_cancel);
}

void xt_run_note_foreign_site(exectime_run *run)
{
    if (run && run->observer->extras.note_foreign_site)
        run->observer->extras.note_foreign_site(run->own);
}

/* Kept apart, so that an op of a run that is not observed saves no registers. */
__attribute__((noinline)) static void begin_op(exectime_run *run, exectime_site *site,
                                               exectime_token **token)
{
    if (__builtin_expect(site->observer == run->observer, true))
        *token = run->observer->vtable.op_begin(run->own, site->own);
    else
        xt_run_note_foreign_site(run);
}

void exectime_observer_op_begin(exectime_run *run, exectime_site *site, exectime_token **token)
{
    if (!token)
        return;
    *token = NULL;
    if (run && site)
        begin_op(run, site, token);
}

void exectime_observer_op_end(exectime_run *run, exectime_token *token)
{
    if (run && token)
        run->observer->vtable.op_end(run->own, token);
}

void exectime_observer_op_cancel(exectime_run *run, exectime_token *token)
{
    if (run && token)
        run->observer->vtable.op_cancel(run->own, token);
}

void exectime_observer_op_next(exectime_run *run, exectime_site *site, exectime_token **token)
{
    if (!token)
        return;
    if (run && site && *token && site->observer == run->observer && run->observer->extras.op_next) {
        *token = run->observer->extras.op_next(run->own, *token, site->own);
        return;
    }
    exectime_observer_op_end(run, *token);
    exectime_observer_op_begin(run, site, token);
}

void exectime_observer_op_credit(exectime_run *run, exectime_token *token, void *event)
{
    if (run && token && event && run->observer->vtable.op_credit)
        run->observer->vtable.op_credit(run->own, token, event);
}
