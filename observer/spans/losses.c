#include "observer/spans/losses.h"

#include "libprofiler/base/error.h"

#include <inttypes.h>

void xt_losses_init(xt_losses *losses)
{
    pthread_mutex_init(&losses->mutex, NULL);
}

void xt_losses_release(xt_losses *losses)
{
    exectime_status_free(losses->first_cause);
    pthread_mutex_destroy(&losses->mutex);
}

static exectime_status *describe(const xt_series_key *key, const char *cause)
{
    if (key->transfer)
        return xt_error(EXECTIME_ERROR_TIMER, "the transfer from %s to %s: %s", key->backend,
                        key->name, cause);
    return xt_error(EXECTIME_ERROR_TIMER, "%s on %s: %s", key->name, key->backend, cause);
}

void xt_losses_add(xt_losses *losses, xt_loss kind, const xt_numbered_key *key,
                   exectime_status *failure, const char *text)
{
    if (key) {
        pthread_mutex_lock(&losses->mutex);
        losses->total[kind]++;
        losses->unreported[kind]++;
        if (!losses->first_cause)
            losses->first_cause =
                describe(&key->key.series, failure ? exectime_status_message(failure) : text);
        pthread_mutex_unlock(&losses->mutex);
    }
    exectime_status_free(failure);
}

void xt_losses_add_unnamed(xt_losses *losses, xt_loss kind, uint64_t count, const char *cause)
{
    pthread_mutex_lock(&losses->mutex);
    losses->total[kind] += count;
    losses->unreported[kind] += count;
    if (!losses->first_cause)
        losses->first_cause = xt_error(EXECTIME_ERROR_TIMER, "an op: %s", cause);
    pthread_mutex_unlock(&losses->mutex);
}

uint64_t xt_losses_total(xt_losses *losses, xt_loss kind)
{
    pthread_mutex_lock(&losses->mutex);
    uint64_t total = losses->total[kind];
    pthread_mutex_unlock(&losses->mutex);
    return total;
}

exectime_status *xt_losses_report(xt_losses *losses, const char *what)
{
    pthread_mutex_lock(&losses->mutex);
    exectime_status *report = xt_error_within(
        losses->first_cause, "%s (%" PRIu64 " untrusted, %" PRIu64 " dropped); the first", what,
        losses->unreported[XT_UNTRUSTED], losses->unreported[XT_DROPPED]);
    losses->first_cause = NULL;
    memset(losses->unreported, 0, sizeof losses->unreported);
    pthread_mutex_unlock(&losses->mutex);
    return report;
}
