/* Naming what a store holds. */
#ifndef CLI_INVENTORY_H
#define CLI_INVENTORY_H

#include <exectime/store.h>

/* After a search that found nothing, notes what there is: the backends, if `backend` is not
 * stored, and otherwise its ops, or its transfers. NULL stands for any backend. */
void cli_note_inventory(exectime_store *store, const char *backend, bool transfers);

#endif
