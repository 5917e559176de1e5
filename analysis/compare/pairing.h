/* Finding each key's entries in two tables. */
#ifndef XT_PAIRING_H
#define XT_PAIRING_H

#include "analysis/compare/changes.h"

/* Fills the device changes, and the changes with only their rows: first the new table's in the
 * order of their keys, then those that only the old one has. */
exectime_status *xt_pair_rows(const xt_table *old_table, const xt_table *new_table,
                              xt_comparison *comparison);

#endif
