#include "store/file/sqlite/recover.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/path.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_BYTES 8192

/* Both give the number of bytes read, which is 0 at the end and negative for an error. */
typedef ssize_t (*chunk_reader)(void *file, char chunk[CHUNK_BYTES], off_t offset);

static ssize_t read_journal(void *file, char chunk[CHUNK_BYTES], off_t offset)
{
    return pread(fileno(file), chunk, CHUNK_BYTES, offset);
}

static ssize_t read_database(void *user, char chunk[CHUNK_BYTES], off_t offset)
{
    sqlite3_file *file = user;
    sqlite3_int64 size;
    if (file->pMethods->xFileSize(file, &size) != SQLITE_OK)
        return -1;
    if (size <= offset)
        return 0;
    int length = size - offset < CHUNK_BYTES ? (int)(size - offset) : CHUNK_BYTES;
    int result = file->pMethods->xRead(file, chunk, length, offset);
    return result == SQLITE_OK || result == SQLITE_IOERR_SHORT_READ ? length : -1;
}

static exectime_status *copy_file(chunk_reader read_chunk, void *file, const char *to)
{
    FILE *copy = fopen(to, "wxe");
    if (!copy)
        return xt_system_error(errno, "%s", to);
    char chunk[CHUNK_BYTES];
    ssize_t length;
    for (off_t offset = 0; (length = read_chunk(file, chunk, offset)) > 0; offset += length)
        if (fwrite(chunk, (size_t)length, 1, copy) != 1)
            break;
    return fclose(copy) != 0 || length ? xt_system_error(errno, "%s", to) : NULL;
}

static exectime_status *make_folder(const char *journal_name, xt_db_copy *copy)
{
    const char *temporary = getenv("TMPDIR");
    char *folder =
        xt_path_append(temporary && *temporary == '/' ? temporary : P_tmpdir, "/exectime-XXXXXX");
    if (!folder)
        return xt_no_memory();
    if (!mkdtemp(folder)) {
        exectime_status *status = xt_system_error(errno, "%s", folder);
        free(folder);
        return status;
    }
    *copy = (xt_db_copy){folder, xt_path_append(folder, "/store"),
                         xt_path_append(folder, journal_name)};
    return copy->path && copy->journal ? NULL : xt_no_memory();
}

exectime_status *xt_db_copy_with_journal(sqlite3 *db, bool has_wal, xt_db_copy *copy, bool *usable)
{
    *usable = false;
    const char *path = sqlite3_db_filename(db, "main");
    const char *journal_path =
        has_wal ? sqlite3_filename_wal(path) : sqlite3_filename_journal(path);
    FILE *journal = fopen(journal_path, "re");
    if (!journal && !(has_wal && errno == ENOENT))
        return errno == ENOENT ? NULL : xt_system_error(errno, "%s", journal_path);
    exectime_status *status = make_folder(has_wal ? "/store-wal" : "/store-journal", copy);
    /* Pages reach the journal before they change in the database, so this order misses none. */
    if (!status)
        status = copy_file(read_database, xt_db_file(db), copy->path);
    if (!status && journal)
        status = copy_file(read_journal, journal, copy->journal);
    struct stat after;
    *usable = !status &&
              (has_wal || (fstat(fileno(journal), &after) == 0 && after.st_nlink && after.st_size));
    if (journal)
        fclose(journal);
    return status;
}

void xt_db_copy_discard(xt_db_copy *copy)
{
    char *paths[] = {copy->journal, copy->path, copy->folder};
    for (size_t i = 0; i < XT_LENGTH(paths); i++) {
        if (paths[i])
            remove(paths[i]);
        free(paths[i]);
    }
}
