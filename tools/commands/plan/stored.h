/* The backends that a store has entries for. */
#ifndef CLI_PLAN_STORED_H
#define CLI_PLAN_STORED_H

#include <exectime/store.h>

/* Start from all zero. */
typedef struct cli_stored_backends {
    char **names; /* each "id@device", sorted by id */
    size_t count;
    size_t capacity;
} cli_stored_backends;

/* Release them even after an error. */
exectime_status *cli_stored_backends_find(exectime_store *store, cli_stored_backends *stored);
void cli_stored_backends_release(cli_stored_backends *stored);

/* A misspelt name would otherwise only make a plan quietly worse. */
void cli_warn_if_not_stored(const cli_stored_backends *stored, const char *backend);

/* Of two names, each "id" or "id@device". A bare id may mean any of its devices. */
bool cli_same_backend(const char *a, const char *b);

#endif
