#include "observer/spans/losses.h"

#include "libprofiler/base/error.h"

#include <inttypes.h>
#include <string.h>

void xt_losses_init(xt_losses *losses)
{
    xt_lock_init(&losses->lock);
}

void xt_losses_release(xt_losses *losses)
{
    exectime_status_free(losses->first_cause);
    xt_lock_destroy(&losses->lock);
}

static exectime_status *describe(const xt_op_name *name, const char *cause)
{
    if (!name)
        return xt_error(EXECTIME_ERROR_TIMER, "an op: %s", cause);
    if (name->transfer)
        return xt_error(EXECTIME_ERROR_TIMER, "the transfer from %s to %s: %s", name->backend,
                        name->op, cause);
    return xt_error(EXECTIME_ERROR_TIMER, "%s on %s: %s", name->op, name->backend, cause);
}

void xt_losses_add(xt_losses *losses, xt_loss kind, uint64_t count, const xt_op_name *name,
                   const char *cause)
{
    xt_lock_take(&losses->lock);
    losses->total[kind] += count;
    losses->unreported[kind] += count;
    if (!losses->first_cause)
        losses->first_cause = describe(name, cause);
    xt_lock_drop(&losses->lock);
}

void xt_losses_add_failure(xt_losses *losses, xt_loss kind, const xt_op_name *name,
                           exectime_status *failure)
{
    xt_losses_add(losses, kind, 1, name, exectime_status_message(failure));
    exectime_status_free(failure);
}

void xt_losses_disown(xt_losses *losses)
{
    exectime_status_free(losses->first_cause);
    losses->first_cause = NULL;
    memset(losses->unreported, 0, sizeof losses->unreported);
}

uint64_t xt_losses_total(xt_losses *losses, xt_loss kind)
{
    xt_lock_take(&losses->lock);
    uint64_t total = losses->total[kind];
    xt_lock_drop(&losses->lock);
    return total;
}

exectime_status *xt_losses_report(xt_losses *losses, const char *what)
{
    xt_lock_take(&losses->lock);
    exectime_status *report = xt_error_within(
        losses->first_cause, "%s (%" PRIu64 " untrusted, %" PRIu64 " dropped); the first", what,
        losses->unreported[XT_UNTRUSTED], losses->unreported[XT_DROPPED]);
    losses->first_cause = NULL;
    memset(losses->unreported, 0, sizeof losses->unreported);
    xt_lock_drop(&losses->lock);
    return report;
}
