/* A trace's sites, which outlive their release while an op of theirs is still to be drawn. */
#include "libprofiler/base/error.h"
#include "observer/trace/trace.h"

#include <stdlib.h>
#include <string.h>

exectime_status *xt_trace_prepare(void *user, const exectime_site_info *info, void **site)
{
    const exectime_op *op = info->op;
    const char *label = op->label ? op->label : "";
    const char *shape = info->shape ? info->shape : "";
    exectime_trace *trace = user;
    *site = NULL;
    if (trace->tracker.is_inherited)
        return NULL;
    /* A trace needs only a timer's commands, and treats every op as if it ran on a device. */
    exectime_timer_vtable timer =
        info->timed_by->timer.watch_commands ? info->timed_by->timer : xt_idle_timer;
    timer.on_host = false;
    xt_span_pool *pool;
    XT_TRY(xt_pools_find(&trace->tracker.pools, info->timed_by, &timer, &pool));
    xt_trace_site *made =
        malloc(sizeof *made + strlen(op->name) + strlen(label) + strlen(shape) + 3);
    if (!made)
        return xt_no_memory();
    char *own_label = stpcpy(made->texts, op->name) + 1;
    char *own_shape = stpcpy(own_label, label) + 1;
    stpcpy(own_shape, shape);
    atomic_init(&made->holders, 1);
    made->pool = pool;
    made->name =
        (xt_op_name){info->backend->id, info->to ? info->to->id : made->texts, info->to != NULL, 0};
    made->slice = (xt_slice){
        .name = made->texts,
        .category = info->to ? "transfer" : "op",
        .label = own_label,
        .backend = info->backend->id,
        .to = info->to ? info->to->id : NULL,
        .shape = own_shape,
        .size = op->size,
        .work = op->work,
        .quantized = op->quantized,
    };
    *site = made;
    return NULL;
}

void xt_trace_release(void *user, void *site)
{
    (void)user;
    if (site && atomic_fetch_sub(&((xt_trace_site *)site)->holders, 1) == 1)
        free(site);
}
