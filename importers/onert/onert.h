/* onert's exec_time.json, which store/file/onert/ reads. */
#ifndef XT_ONERT_IMPORTER_H
#define XT_ONERT_IMPORTER_H

#include "importers/reader/reader.h"

extern const xt_importer xt_onert_importer;

/* An export leaves no trace in its store, so it is known by its times when it comes back. If all of
 * the pairs are what `store` would export, or all that it would export of their backends is among
 * them, this takes those out and counts them. */
exectime_status *xt_onert_remove_exported(xt_table *pairs, const xt_table *store,
                                          uint64_t *removed);

/* The time that an export gives to the samples of one size. */
static inline int64_t xt_onert_microseconds(const xt_stats *stats)
{
    int64_t ns = xt_stats_percentile(stats, 50);
    return ns / 1000 + (ns % 1000 != 0);
}

#endif
