/* Reading a store whose last writer was killed. Rolling its journal back would change the file,
 * which a reader must not do and in a read-only folder cannot, so that is done to a copy.
 * So is reading a database in WAL mode in a read-only folder. */
#ifndef XT_SQLITE_RECOVER_H
#define XT_SQLITE_RECOVER_H

#include "store/file/sqlite/database.h"

typedef struct xt_db_copy {
    char *folder;
    char *path;
    char *journal;
} xt_db_copy;

/* Copies the database and its journal, or its WAL if it has one, to the temporary folder. `*usable`
 * is false if a writer has dealt with the journal meanwhile: then read the original again. Discard
 * the copy in any case. */
exectime_status *xt_db_copy_with_journal(sqlite3 *db, bool has_wal, xt_db_copy *copy, bool *usable);
void xt_db_copy_discard(xt_db_copy *copy);

#endif
