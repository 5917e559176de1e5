/* The rules that keep a file's samples from being counted twice. */
#ifndef XT_IMPORT_SOURCES_H
#define XT_IMPORT_SOURCES_H

#include "importers/reader/reader.h"

/* Tells one state of a store from another, whatever its format. Files keep these, so the way that
 * it is worked out must never change. */
typedef struct xt_checksum {
    char text[17];
} xt_checksum;

xt_checksum xt_table_checksum(const xt_table *table);

/* The file itself, then those that it has imported; none if it has no samples. */
exectime_status *xt_list_sources(const xt_file_reading *reading, xt_source **sources);

/* Refuses such a list if it overlaps the target, or says why it is to be skipped, or neither.
 * `matches_target` is whether it is the target's own file, or has the same content. */
exectime_status *xt_check_sources(const xt_source *sources, bool matches_target,
                                  const xt_origin *target, const char **skipped);

#endif
