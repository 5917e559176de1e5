/* The tables and views of each version of the format. */
#ifndef XT_SQLITE_SCHEMA_H
#define XT_SQLITE_SCHEMA_H

#include "store/file/sqlite/database.h"

/* Within a transaction, brings a store of that version, or with 0 an empty database, up to
 * XT_FILE_VERSION. A new store gets its id. */
exectime_status *xt_db_migrate(sqlite3 *db, int64_t version, xt_origin *origin);

#endif
