/* The samples that an observer could not keep, and why. Any thread may call these. */
#ifndef XT_LOSSES_H
#define XT_LOSSES_H

#include "libprofiler/base/fork.h"

#include <exectime/status.h>

#include <stdbool.h>
#include <stdint.h>

/* What a message calls an op, and where it runs. */
typedef struct xt_op_name {
    const char *backend;
    const char *op; /* or a transfer's destination */
    bool transfer;
    uint64_t devices; /* a bit for each that it uses, as the observer numbers them */
} xt_op_name;

typedef enum xt_loss { XT_DROPPED, XT_UNTRUSTED, XT_LOSS_KINDS } xt_loss;

typedef struct xt_losses {
    xt_lock lock;
    uint64_t total[XT_LOSS_KINDS];
    uint64_t unreported[XT_LOSS_KINDS];
    exectime_status *first_cause; /* of those unreported */
} xt_losses;

void xt_losses_init(xt_losses *losses);
void xt_losses_release(xt_losses *losses);

/* The name may be NULL. */
void xt_losses_add(xt_losses *losses, xt_loss kind, uint64_t count, const xt_op_name *name,
                   const char *cause);

/* Counts one, and consumes `failure`. */
void xt_losses_add_failure(xt_losses *losses, xt_loss kind, const xt_op_name *name,
                           exectime_status *failure);

/* For a forked child, which has one thread: its parent reports these. */
void xt_losses_disown(xt_losses *losses);

uint64_t xt_losses_total(xt_losses *losses, xt_loss kind);

/* An error for the losses since the last report, or NULL. Its message begins with `what`. */
exectime_status *xt_losses_report(xt_losses *losses, const char *what);

#endif
