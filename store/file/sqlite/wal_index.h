/* The file NAME-shm, which all that use a database in WAL mode map and lock. We never choose that
 * mode, but another program may. The results are SQLite's codes. */
#ifndef XT_SQLITE_WAL_INDEX_H
#define XT_SQLITE_WAL_INDEX_H

#include "store/file/sqlite/descriptor.h"

#include <stddef.h>

/* All zero is closed. */
typedef struct xt_wal_index {
    xt_descriptor *descriptor;
    char *path;
    struct xt_wal_mapping *mappings;
} xt_wal_index;

int xt_wal_index_open(xt_wal_index *index, const char *database, const struct stat *about);
void xt_wal_index_close(xt_wal_index *index, bool remove);

/* As xShmMap and xShmLock. */
int xt_wal_index_map(xt_wal_index *index, int region, int size, bool grow, void volatile **memory);
int xt_wal_index_lock(xt_wal_index *index, int first, int count, int flags);

#endif
