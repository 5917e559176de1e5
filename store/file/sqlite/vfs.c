#include "store/file/sqlite/vfs.h"

#include "libprofiler/base/thread.h"
#include "store/file/sqlite/wal_index.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The lock-byte page of SQLite's file format. */
#define PENDING_BYTE 0x40000000
#define RESERVED_BYTE (PENDING_BYTE + 1)
#define SHARED_FIRST (PENDING_BYTE + 2)
#define SHARED_BYTES 510
#define SECTOR_BYTES 4096

typedef struct db_file {
    sqlite3_file base;
    const char *path; /* SQLite keeps it until the file is closed */
    xt_descriptor *descriptor;
    int level; /* SQLITE_LOCK_... */
    xt_wal_index wal_index;
} db_file;

static int number_of(sqlite3_file *file)
{
    return ((db_file *)file)->descriptor->number;
}

static int close_file(sqlite3_file *file)
{
    db_file *self = (db_file *)file;
    xt_wal_index_close(&self->wal_index, false);
    xt_descriptor_close(self->descriptor);
    return SQLITE_OK;
}

static int read_file(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, more; done < size; done += (more > 0 ? more : 0)) {
        more = pread(number_of(file), (char *)bytes + done, (size_t)(size - done), offset + done);
        if (more < 0 && errno != EINTR)
            return SQLITE_IOERR_READ;
        if (!more) {
            memset((char *)bytes + done, 0, (size_t)(size - done));
            return SQLITE_IOERR_SHORT_READ;
        }
    }
    return SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, more; done < size; done += (more > 0 ? more : 0)) {
        more = pwrite(number_of(file), (const char *)bytes + done, (size_t)(size - done),
                      offset + done);
        if (!more || (more < 0 && errno != EINTR))
            return !more || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    }
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(number_of(file), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int sync_file(sqlite3_file *file, int flags)
{
    (void)flags;
    return fdatasync(number_of(file)) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

static int get_size(sqlite3_file *file, sqlite3_int64 *size)
{
    struct stat about;
    if (fstat(number_of(file), &about) != 0)
        return SQLITE_IOERR_FSTAT;
    *size = about.st_size;
    return SQLITE_OK;
}

/* A writer that holds the pending byte keeps new readers out while it waits for the old ones. */
static bool take_shared(const xt_descriptor *descriptor)
{
    if (!xt_descriptor_lock(descriptor, F_RDLCK, PENDING_BYTE, 1))
        return false;
    bool taken = xt_descriptor_lock(descriptor, F_RDLCK, SHARED_FIRST, SHARED_BYTES);
    xt_descriptor_lock(descriptor, F_UNLCK, PENDING_BYTE, 1);
    return taken;
}

static bool take_exclusive(db_file *self)
{
    if (self->level == SQLITE_LOCK_RESERVED) {
        if (!xt_descriptor_lock(self->descriptor, F_WRLCK, PENDING_BYTE, 1))
            return false;
        self->level = SQLITE_LOCK_PENDING;
    }
    return xt_descriptor_lock(self->descriptor, F_WRLCK, SHARED_FIRST, SHARED_BYTES);
}

static int lock_file(sqlite3_file *file, int level)
{
    db_file *self = (db_file *)file;
    if (self->level >= level)
        return SQLITE_OK;
    bool taken = level == SQLITE_LOCK_SHARED ? take_shared(self->descriptor)
                 : level == SQLITE_LOCK_RESERVED
                     ? xt_descriptor_lock(self->descriptor, F_WRLCK, RESERVED_BYTE, 1)
                     : take_exclusive(self);
    if (!taken)
        return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
    self->level = level;
    return SQLITE_OK;
}

static int unlock_file(sqlite3_file *file, int level)
{
    db_file *self = (db_file *)file;
    if (self->level <= level)
        return SQLITE_OK;
    int kind = level == SQLITE_LOCK_SHARED ? F_RDLCK : F_UNLCK;
    if (!xt_descriptor_lock(self->descriptor, kind, SHARED_FIRST, SHARED_BYTES) ||
        !xt_descriptor_lock(self->descriptor, F_UNLCK, PENDING_BYTE, 2))
        return SQLITE_IOERR_UNLOCK;
    self->level = level;
    return SQLITE_OK;
}

static int has_writer(sqlite3_file *file, int *has)
{
    db_file *self = (db_file *)file;
    int other = xt_descriptor_others_lock(self->descriptor, RESERVED_BYTE, 1);
    *has = self->level > SQLITE_LOCK_SHARED || other != F_UNLCK;
    return other < 0 ? SQLITE_IOERR_CHECKRESERVEDLOCK : SQLITE_OK;
}

static int control_file(sqlite3_file *file, int question, void *answer)
{
    if (question != SQLITE_FCNTL_HAS_MOVED)
        return SQLITE_NOTFOUND;
    db_file *self = (db_file *)file;
    struct stat now;
    *(int *)answer = stat(self->path, &now) != 0 || now.st_ino != self->descriptor->about.st_ino;
    return SQLITE_OK;
}

static int sector_size(sqlite3_file *file)
{
    (void)file;
    return SECTOR_BYTES;
}

static int device_traits(sqlite3_file *file)
{
    (void)file;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int map_index(sqlite3_file *file, int region, int size, int grow, void volatile **memory)
{
    db_file *self = (db_file *)file;
    int result = self->wal_index.descriptor
                     ? SQLITE_OK
                     : xt_wal_index_open(&self->wal_index, self->path, &self->descriptor->about);
    return result == SQLITE_OK ? xt_wal_index_map(&self->wal_index, region, size, grow, memory)
                               : result;
}

static int lock_index(sqlite3_file *file, int first, int count, int flags)
{
    return xt_wal_index_lock(&((db_file *)file)->wal_index, first, count, flags);
}

/* Not a fence, which ThreadSanitizer refuses. */
static void order_memory(sqlite3_file *file)
{
    static atomic_uint barriers;
    (void)file;
    atomic_fetch_add(&barriers, 1);
}

static int unmap_index(sqlite3_file *file, int remove)
{
    xt_wal_index_close(&((db_file *)file)->wal_index, remove);
    return SQLITE_OK;
}

static const sqlite3_io_methods methods = {
    .iVersion = 2,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = get_size,
    .xLock = lock_file,
    .xUnlock = unlock_file,
    .xCheckReservedLock = has_writer,
    .xFileControl = control_file,
    .xSectorSize = sector_size,
    .xDeviceCharacteristics = device_traits,
    .xShmMap = map_index,
    .xShmLock = lock_index,
    .xShmBarrier = order_memory,
    .xShmUnmap = unmap_index,
};

static sqlite3_vfs *unix_vfs;
static sqlite3_vfs ours;

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *opened)
{
    (void)vfs;
    if (!path || !(flags & SQLITE_OPEN_MAIN_DB))
        return unix_vfs->xOpen(unix_vfs, path, file, flags, opened);
    int how = (flags & SQLITE_OPEN_READWRITE ? O_RDWR : O_RDONLY) |
              (flags & SQLITE_OPEN_CREATE ? O_CREAT : 0);
    xt_descriptor *descriptor = xt_descriptor_open(path, how, 0644);
    *(db_file *)file = (db_file){{descriptor ? &methods : NULL}, path, .descriptor = descriptor};
    if (opened)
        *opened = flags;
    return descriptor ? SQLITE_OK : errno == ENOMEM ? SQLITE_NOMEM : SQLITE_CANTOPEN;
}

static void register_ours(void)
{
    /* Several copies of this library may share one SQLite. */
    static char name[64];
    snprintf(name, sizeof name, "exectime-%p", (void *)&ours);
    unix_vfs = sqlite3_vfs_find("unix");
    if (!unix_vfs || !xt_descriptors_can_lock())
        return;
    ours = *unix_vfs;
    ours.zName = name;
    ours.xOpen = open_file;
    if (ours.szOsFile < (int)sizeof(db_file))
        ours.szOsFile = sizeof(db_file);
    sqlite3_vfs_register(&ours, false);
}

const char *xt_db_vfs(void)
{
    XT_ONCE(register_ours);
    return ours.zName;
}

/* A shared SQLite outlives this library if that is unloaded. The priority puts this after the
 * destructors of a program that links us statically, which may still save. */
__attribute__((destructor(101))) static void unregister_ours(void)
{
    if (ours.zName)
        sqlite3_vfs_unregister(&ours);
}
