/* A file that is to be imported, and the rules that keep its samples from being counted twice. */
#ifndef XT_INCOMING_FILE_H
#define XT_INCOMING_FILE_H

#include "store/file/load.h"

/* Tells one state of a store from another, whatever its format. Files keep these, so the way that
 * it is worked out must never change. */
typedef struct xt_checksum {
    char text[17];
} xt_checksum;

xt_checksum xt_table_checksum(const xt_table *table);

typedef struct xt_incoming_file {
    const char *path; /* borrowed */
    xt_table table;
    uint64_t entry_count; /* with a mark that has no entries as one */
    uint64_t sample_count;
    xt_source *sources;  /* itself, then those that it has imported; none if it has no samples */
    bool matches_target; /* it is the file of the store that imports it, or has the same content */
    const char *skipped; /* after judging: why it is left out, or NULL */
} xt_incoming_file;

/* `incoming` starts as zero but for its path. Release it even after a failure. */
exectime_status *xt_incoming_file_read(xt_incoming_file *incoming, const xt_read_options *options,
                                       int64_t lock_timeout_ns);
void xt_incoming_file_release(xt_incoming_file *incoming);

/* Skips it, refuses it, or else adds its sources to those of the target. */
exectime_status *xt_incoming_file_judge(xt_incoming_file *incoming, bool again, xt_origin *target);

#endif
