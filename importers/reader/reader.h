/* What every importer is told, and what it gives back. */
#ifndef XT_READER_H
#define XT_READER_H

#include "importers/means/means.h"
#include "store/file/load.h"

#include <exectime/graph.h>
#include <exectime/import.h>

#define XT_ADDED_SETTING_SIZE 32

typedef struct xt_file_reading {
    xt_opened_file file;
    const exectime_import_options *options;
    int64_t lock_timeout_ns;
    exectime_graph *typical_run; /* if set, a trace gives the ops of one run in place of samples */
    const char *typical_run_backend; /* where that is to be predicted, or NULL */

    /* The reader fills the rest, which starts as zero. Devices and workloads have the names that
     * the file gives them. */
    xt_contents contents;
    xt_means means;           /* in place of the contents, for a profile that holds only means */
    const char *host_backend; /* of a profile: the id under which it has the CPU's ops */
    uint64_t model_hash;      /* of a profile: see model_hash.h; 0 if it shows no model */
    uint64_t warmup_runs;     /* that were left out */
    uint64_t warmup_samples;
    /* One that the file shows and the user did not give, or "". */
    char added_setting[XT_ADDED_SETTING_SIZE];
    uint64_t beginning; /* a hash that stays the same while the file grows; 0 if none */
    bool ends_early;
} xt_file_reading;

typedef struct xt_importer {
    /* Whether the file is this importer's. It leaves the file at its start. */
    exectime_status *(*probe)(xt_opened_file *file, bool *recognised);
    /* Reads the file to its end. Errors name it, and may leave a part in the contents. */
    exectime_status *(*read)(xt_file_reading *reading);
} xt_importer;

/* Passes the user a warning, after the file's name. */
void xt_warn(const xt_file_reading *reading, const char *format, ...) EXECTIME_PRINTF(2, 3);

/* For a file that is no profile. */
void xt_warn_of_profile_options(const xt_file_reading *reading, const char *what);

#endif
