/* The tables of workloads, their layers and their metrics. */
#ifndef XT_SQLITE_WORKLOADS_H
#define XT_SQLITE_WORKLOADS_H

#include "store/file/sqlite/writer.h"

exectime_status *xt_db_read_workloads(sqlite3 *db, int64_t version, xt_workload **workloads);
exectime_status *xt_db_add_workload(xt_db_writer *writer, const xt_workload *workload);

/* Those that match writer->forgetting. */
exectime_status *xt_db_forget_workloads(xt_db_writer *writer);

#endif
