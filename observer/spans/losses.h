/* The samples that an observer could not keep, and why. Any thread may call these. */
#ifndef XT_LOSSES_H
#define XT_LOSSES_H

#include "store/shard.h"

typedef enum xt_loss { XT_DROPPED, XT_UNTRUSTED, XT_LOSS_KINDS } xt_loss;

typedef struct xt_losses {
    pthread_mutex_t mutex;
    uint64_t total[XT_LOSS_KINDS];
    uint64_t unreported[XT_LOSS_KINDS];
    exectime_status *first_cause; /* of those unreported */
} xt_losses;

void xt_losses_init(xt_losses *losses);
void xt_losses_release(xt_losses *losses);

/* Counts one, unless the sample was not wanted (a NULL key). The cause is `failure`, which this
 * consumes, or else `text`. */
void xt_losses_add(xt_losses *losses, xt_loss kind, const xt_numbered_key *key,
                   exectime_status *failure, const char *text);

/* Counts ops whose keys are not at hand. */
void xt_losses_add_unnamed(xt_losses *losses, xt_loss kind, uint64_t count, const char *cause);

uint64_t xt_losses_total(xt_losses *losses, xt_loss kind);

/* An error for the losses since the last report, or NULL. Its message begins with `what`. */
exectime_status *xt_losses_report(xt_losses *losses, const char *what);

#endif
