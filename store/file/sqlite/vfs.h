/* How SQLite reaches a database's file: through descriptor.h, by SQLite's own locking protocol.
 * Journals carry no locks, so they are left to the default file system. */
#ifndef XT_SQLITE_VFS_H
#define XT_SQLITE_VFS_H

/* The name to give sqlite3_open_v2, or NULL for the default. Call it inside the fork gate. */
const char *xt_db_vfs(void);

#endif
