#include "importers/pytorch/kernels.h"

#include "importers/pytorch/describe/call.h"
#include "libprofiler/base/error.h"

static int by_id(const void *left, const void *right)
{
    const xt_pytorch_span *a = left;
    const xt_pytorch_span *b = right;
    XT_ORDER_BY(a->id, b->id);
    XT_ORDER_BY(a->span.order, b->span.order);
    return 0;
}

xt_pytorch_kernels xt_pytorch_kernels_start(xt_chrome_trace *trace)
{
    const xt_sorter empty = {.item_size = sizeof(xt_pytorch_span), .compare = by_id};
    return (xt_pytorch_kernels){trace, empty, empty, empty, empty, false};
}

exectime_status *xt_pytorch_kernels_add(xt_pytorch_kernels *kernels, const xt_pytorch_span *span)
{
    kernels->has_commands |= span->span.kind == XT_SPAN_COMMAND;
    if (span->span.kind == XT_SPAN_COMMAND)
        return xt_sorter_add(&kernels->commands, span);
    if (!span->id)
        return xt_chrome_trace_add(kernels->trace, &span->span);
    return xt_sorter_add(span->span.kind == XT_SPAN_CALL ? &kernels->calls : &kernels->owners,
                         span);
}

static void put_inside(xt_trace_span *command, const xt_trace_span *owner)
{
    command->thread = owner->thread;
    command->start_ns = owner->start_ns;
    command->end_ns = owner->end_ns;
    command->order = owner->order;
}

/* The owner is NULL for a command that has none. */
typedef exectime_status *(*pair_fn)(xt_pytorch_kernels *kernels, xt_trace_span *owner,
                                    xt_pytorch_span *command);

/* A kernel is its op's own time. A transfer stays a sample of its own, inside the op, and so does a
 * kernel on another kind of GPU than the op's first. */
static exectime_status *pair_with_owner(xt_pytorch_kernels *kernels, xt_trace_span *owner,
                                        xt_pytorch_span *command)
{
    xt_trace_span *own = &command->span;
    if (owner)
        put_inside(own, owner);
    if (!owner || owner->kind != XT_SPAN_OP) {
        command->id = command->launch_id;
        return xt_sorter_add(&kernels->opless, command);
    }
    if (own->destination)
        return xt_chrome_trace_add(kernels->trace, own);
    if (owner->device_ns < 0) {
        owner->device = own->device;
        owner->device_ns = 0;
    } else if (strcmp(owner->device->name, own->device->name) != 0) {
        own->op = owner->op;
        return xt_chrome_trace_add(kernels->trace, own);
    }
    owner->device_ns = xt_add_ns(owner->device_ns, own->device_ns);
    return NULL;
}

/* A kernel without an op belongs to the run and the layer that it was launched in. */
static exectime_status *pair_with_call(xt_pytorch_kernels *kernels, xt_trace_span *call,
                                       xt_pytorch_span *command)
{
    if (call)
        put_inside(&command->span, call);
    return xt_chrome_trace_add(kernels->trace, &command->span);
}

/* Pairs the commands up to this id, from `*next` on. */
static exectime_status *pair_up_to(xt_pytorch_kernels *kernels, xt_sorter *commands,
                                   const void **next, xt_pytorch_span *owner, pair_fn pair)
{
    while (*next) {
        xt_pytorch_span command = *(const xt_pytorch_span *)*next;
        if (owner && command.id > owner->id)
            break;
        XT_TRY(pair(kernels, owner && command.id == owner->id ? &owner->span : NULL, &command));
        XT_TRY(xt_sorter_next(commands, next));
    }
    return NULL;
}

static exectime_status *join(xt_pytorch_kernels *kernels, xt_sorter *owners, xt_sorter *commands,
                             pair_fn pair)
{
    const void *command;
    XT_TRY(xt_sorter_start(owners));
    XT_TRY(xt_sorter_start(commands));
    XT_TRY(xt_sorter_next(commands, &command));
    for (const void *item;;) {
        XT_TRY(xt_sorter_next(owners, &item));
        if (!item)
            break;
        xt_pytorch_span owner = *(const xt_pytorch_span *)item;
        XT_TRY(pair_up_to(kernels, commands, &command, &owner, pair));
        owner.span.is_bookkeeping = kernels->has_commands && owner.span.kind == XT_SPAN_OP &&
                                    xt_torch_is_bookkeeping(owner.span.op->name);
        XT_TRY(xt_chrome_trace_add(kernels->trace, &owner.span));
    }
    XT_TRY(pair_up_to(kernels, commands, &command, NULL, pair));
    xt_sorter_release(owners);
    xt_sorter_release(commands);
    return NULL;
}

exectime_status *xt_pytorch_kernels_finish(xt_pytorch_kernels *kernels)
{
    XT_TRY(join(kernels, &kernels->owners, &kernels->commands, pair_with_owner));
    return join(kernels, &kernels->calls, &kernels->opless, pair_with_call);
}

void xt_pytorch_kernels_release(xt_pytorch_kernels *kernels)
{
    xt_sorter_release(&kernels->owners);
    xt_sorter_release(&kernels->calls);
    xt_sorter_release(&kernels->commands);
    xt_sorter_release(&kernels->opless);
}
