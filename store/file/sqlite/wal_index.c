#include "store/file/sqlite/wal_index.h"

#include "libprofiler/base/path.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* From SQLite's "WAL-mode File Format". Every user keeps a read lock on the last of these bytes. */
#define FIRST_LOCK_BYTE 120
#define USERS_BYTE (FIRST_LOCK_BYTE + SQLITE_SHM_NLOCK)

typedef struct xt_wal_mapping {
    struct xt_wal_mapping *next;
    char *start; /* of the file */
    size_t size;
} xt_wal_mapping;

/* The first user empties the file, as what is left there may be stale. */
static int join_users(const xt_descriptor *file)
{
    int other = xt_descriptor_others_lock(file, USERS_BYTE, 1);
    if (other == F_WRLCK || (other != F_RDLCK && !xt_descriptor_lock(file, F_WRLCK, USERS_BYTE, 1)))
        return SQLITE_BUSY;
    if (other != F_RDLCK && ftruncate(file->number, 0) != 0)
        return SQLITE_IOERR_SHMOPEN;
    return xt_descriptor_lock(file, F_RDLCK, USERS_BYTE, 1) ? SQLITE_OK : SQLITE_BUSY;
}

int xt_wal_index_open(xt_wal_index *index, const char *database, const struct stat *about)
{
    index->path = xt_path_append(database, "-shm");
    if (!index->path)
        return SQLITE_NOMEM;
    mode_t mode = about->st_mode & 0666;
    xt_descriptor *file = index->descriptor =
        xt_descriptor_open(index->path, O_RDWR | O_CREAT, mode);
    /* Whoever may use the database must be able to use this file, as far as we can see to it. */
    if (file && !file->about.st_size && fchmod(file->number, mode) == 0)
        (void)!fchown(file->number, about->st_uid, about->st_gid);
    int result = file ? join_users(file) : SQLITE_CANTOPEN;
    if (result != SQLITE_OK)
        xt_wal_index_close(index, false);
    return result;
}

void xt_wal_index_close(xt_wal_index *index, bool remove)
{
    for (xt_wal_mapping *first; (first = index->mappings); free(first)) {
        index->mappings = first->next;
        munmap(first->start, first->size);
    }
    if (index->descriptor && remove)
        unlink(index->path);
    if (index->descriptor)
        xt_descriptor_close(index->descriptor);
    free(index->path);
    *index = (xt_wal_index){0};
}

/* Each mapping starts at the file's start, since a region may be smaller than a page. */
static int add_mapping(xt_wal_index *index, size_t size)
{
    xt_wal_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return SQLITE_NOMEM;
    void *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, index->descriptor->number, 0);
    if (start == MAP_FAILED) {
        free(mapping);
        return SQLITE_IOERR_SHMMAP;
    }
    madvise(start, size, MADV_DONTFORK); /* it would keep our locks alive in a child */
    *mapping = (xt_wal_mapping){index->mappings, start, size};
    index->mappings = mapping;
    return SQLITE_OK;
}

int xt_wal_index_map(xt_wal_index *index, int region, int size, bool grow, void volatile **memory)
{
    *memory = NULL;
    off_t end = (off_t)(region + 1) * size;
    if (!index->mappings || index->mappings->size < (size_t)end) {
        struct stat now;
        if (fstat(index->descriptor->number, &now) != 0)
            return SQLITE_IOERR_SHMSIZE;
        if (now.st_size < end && !grow)
            return SQLITE_OK;
        if (now.st_size < end &&
            posix_fallocate(index->descriptor->number, now.st_size, end - now.st_size) != 0)
            return SQLITE_IOERR_SHMSIZE;
        int result = add_mapping(index, (size_t)end);
        if (result != SQLITE_OK)
            return result;
    }
    *memory = index->mappings->start + (end - size);
    return SQLITE_OK;
}

int xt_wal_index_lock(xt_wal_index *index, int first, int count, int flags)
{
    if (!index->descriptor)
        return SQLITE_IOERR_SHMLOCK;
    int kind = flags & SQLITE_SHM_UNLOCK ? F_UNLCK : flags & SQLITE_SHM_SHARED ? F_RDLCK : F_WRLCK;
    return xt_descriptor_lock(index->descriptor, kind, FIRST_LOCK_BYTE + first, count)
               ? SQLITE_OK
               : SQLITE_BUSY;
}
