/* A file that has been read for an import, and waits to be added. */
#ifndef XT_INCOMING_FILE_H
#define XT_INCOMING_FILE_H

#include "importers/sources.h"
#include "store/store.h"

typedef struct xt_incoming_file {
    exectime_import_result result; /* `skipped` is set by judging */
    xt_file_reading reading;       /* whose file is closed */
    char renamed[XT_MAX_NAME_BYTES + 1];
    xt_table table;
    xt_source *sources;
    bool matches_target; /* it is the file of the store that imports it, or has the same content */
    bool is_own_export;
} xt_incoming_file;

/* `incoming` starts as zero. The path is borrowed. Release the file even after a failure. */
exectime_status *xt_incoming_file_read(xt_incoming_file *incoming, const char *path,
                                       const exectime_import_options *options,
                                       exectime_store *target);
/* Once all are read: joins each companion file to its profile, and fills those profiles' tables. */
exectime_status *xt_incoming_files_complete(xt_incoming_file *files, size_t count);
void xt_incoming_file_release(xt_incoming_file *incoming);

/* Skips it, refuses it, or else adds its sources to those of the target. */
exectime_status *xt_incoming_file_judge(xt_incoming_file *incoming, bool again, xt_origin *target);

#endif
