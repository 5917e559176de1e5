/* Showing a busy machine's times as they would be on an idle one. */
#ifndef XT_UNDISTURBED_H
#define XT_UNDISTURBED_H

#include "store/table.h"

/* Takes the waits for a core out of each busy workload's latency, layers and entries, so that all
 * figures made from the table agree. Only for a private copy. Rows of it stay where they are. */
exectime_status *xt_leave_waits_out(xt_table *table);

#endif
