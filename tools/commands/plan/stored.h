/* The backends that a store has entries for. */
#ifndef CLI_PLAN_STORED_H
#define CLI_PLAN_STORED_H

#include "libprofiler/base/device.h"

#include <exectime/store.h>

/* Start from all zero. */
typedef struct cli_stored_backends {
    xt_device *devices; /* sorted; for free(), even after an error */
    size_t count;
    size_t capacity;
} cli_stored_backends;

exectime_status *cli_stored_backends_find(exectime_store *store, cli_stored_backends *stored);

/* A misspelt name would otherwise only make a plan quietly worse. */
void cli_warn_if_not_stored(const cli_stored_backends *stored, const char *backend);

#endif
