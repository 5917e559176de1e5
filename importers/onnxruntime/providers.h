/* Turning a profile's execution providers into a store's backends. */
#ifndef XT_ORT_PROVIDERS_H
#define XT_ORT_PROVIDERS_H

#include "importers/reader/reader.h"
#include "store/table.h"

/* Whether its Node events time only the launch. */
bool xt_ort_provider_is_asynchronous(const char *provider);

/* Adds the samples to `table` under the options' device. The options' backend replaces the only
 * provider, or else the only one besides the CPU's. `path` is for a warning. */
exectime_status *xt_ort_add_as_backends(const xt_table *samples, const xt_read_options *options,
                                        const char *path, xt_table *table);

#endif
