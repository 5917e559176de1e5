/* Giving what was read the backend, device, settings and workload that the user asked for. */
#ifndef XT_NAMING_H
#define XT_NAMING_H

#include "importers/reader/reader.h"

/* Adds all that was read to `into`. A device keeps the name and the settings that it has, and a
 * workload its name. A workload without devices gets those of all the entries. The options' backend
 * replaces a profile's only backend, or else its only one besides the host's. */
exectime_status *xt_add_named(const xt_file_reading *reading, xt_table *into);

#endif
