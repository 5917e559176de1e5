/* Giving what was read the backend, device, settings and workload that the user asked for. */
#ifndef XT_NAMING_H
#define XT_NAMING_H

#include "importers/reader/reader.h"
#include "store/table.h"

typedef struct xt_naming {
    const xt_read_options *options;
    const char *renamed; /* the backend that takes the options' id; may be NULL */
} xt_naming;

/* Adds all of `from` to `into`. A device keeps the name and the settings that it has, and a
 * workload its name. A workload without devices gets those of all the entries. */
exectime_status *xt_add_named(const xt_table *from, const xt_naming *naming, xt_table *into);

#endif
