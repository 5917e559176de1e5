/* Whether a store's file can be written, and in which format. */
#include "store/file/file.h"

#include "libprofiler/base/path.h"
#include "store/file/json/json_store.h"
#include "store/file/sqlite/sqlite_store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

exectime_status *xt_file_check_access(const xt_store_file *file)
{
    if (faccessat(AT_FDCWD, file->path, W_OK, AT_EACCESS) != 0 && errno != ENOENT)
        return xt_system_error(errno, "%s: cannot write it", file->name);
    char *target = xt_path_follow(file->path);
    char *folder = target ? xt_path_folder(target) : NULL;
    exectime_status *status = folder ? NULL : xt_no_memory();
    if (folder && faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) != 0)
        status = xt_system_error(errno, "%s: cannot write in the folder %s", file->name, folder);
    free(folder);
    free(target);
    return status;
}

exectime_status *exectime_store_check_writable(const exectime_store *store)
{
    if (!store)
        return xt_null_argument(__func__);
    const xt_store_file *file = store->file;
    if (!file)
        return NULL;
    if (file->why_read_only)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED, "%s: cannot be changed: %s", file->name,
                        file->why_read_only);
    return xt_file_check_access(file);
}

exectime_status *xt_choose_format(const char *path, const xt_format **format)
{
    struct stat about;
    bool exists = stat(path, &about) == 0;
    if (!exists && errno != ENOENT)
        return xt_system_error(errno, "cannot open it");
    if (exists && !S_ISREG(about.st_mode))
        return xt_error(EXECTIME_ERROR_IO, "it is not a regular file");
    bool is_sqlite = !xt_path_ends_in(path, ".json") && !xt_path_ends_in(path, ".json.gz");
    if (exists && about.st_size)
        XT_TRY(xt_sqlite_recognise(path, &is_sqlite));
    *format = is_sqlite ? &xt_sqlite_format : &xt_json_format;
    return is_sqlite ? xt_sqlite_check_path(path) : NULL;
}
