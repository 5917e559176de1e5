#include "store/file/file.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/path.h"
#include "libprofiler/base/sized.h"
#include "libprofiler/base/system.h"
#include "store/file/load.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool is_missing(const char *path)
{
    return faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) != 0 && errno == ENOENT;
}

static exectime_status *read_file(exectime_store *store)
{
    xt_store_file *file = store->file;
    xt_opened_file opened;
    xt_contents contents = {0};
    exectime_status *status = xt_file_open(file->name, NULL, &opened);
    if (!status)
        status = xt_file_load(&opened, file->lock_timeout_ns, &contents);
    xt_file_close(&opened);
    store->table = contents.table;
    store->sources = contents.origin.sources;
    stpcpy(file->id, contents.origin.id);
    file->is_written = opened.kind != XT_FILE_EMPTY;
    if (opened.kind == XT_FILE_ONERT)
        file->why_read_only = "a file in onert's format is read-only; import it into a store";
    else if (opened.kind == XT_FILE_DATABASE_IMAGE || opened.is_pipe)
        file->why_read_only = "a pipe, or a database that SQLite cannot open where it is (a "
                              "gzipped one, say), is read-only";
    return status;
}

static exectime_status *attach_file(exectime_store *store, const char *path,
                                    const exectime_store_options *options)
{
    if (!path[0])
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the store's path is empty");
    if (xt_is_standard_input(path) && !options->read_only)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "standard input cannot be changed: name a file");
    xt_store_file *file = store->file = calloc(1, sizeof *file);
    if (!file)
        return xt_no_memory();
    xt_mutex_init(&file->saving);
    file->fork_count = xt_fork_count();
    file->lock_timeout_ns =
        options->lock_timeout_ns ? options->lock_timeout_ns : XT_LOCK_TIMEOUT_NS;
    file->why_read_only = options->read_only ? "it was opened read-only" : NULL;
    file->name = strdup(path);
    if (!file->name)
        return xt_no_memory();
    XT_TRY(xt_error_within(xt_path_absolute(path, &file->path), "%s", path));
    if (options->read_only || !is_missing(path))
        return read_file(store);
    /* A store that can never be made is reported now, and not after hours of profiling. */
    const xt_format *format;
    XT_TRY(xt_error_within(xt_choose_format(file->path, &format), "%s", path));
    return xt_file_check_access(file);
}

exectime_status *exectime_store_open(const char *path, const exectime_store_options *options,
                                     exectime_store **store)
{
    if (!store)
        return xt_null_argument(__func__);
    *store = NULL;
    exectime_store_options own;
    XT_TRY(xt_sized_read(&own, sizeof own, options, "exectime_store_options"));
    if (own.lock_timeout_ns < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "lock_timeout_ns is negative");
    XT_DEFER_CANCEL();
    XT_TRY(xt_store_new(store));
    exectime_status *status = path ? attach_file(*store, path, &own) : NULL;
    if (status) {
        exectime_store_free(*store);
        *store = NULL;
    }
    return status;
}

static void free_file(xt_store_file *file)
{
    xt_disown_parents_save(file);
    xt_forgettings_free(&file->forgettings);
    xt_forgettings_free(&file->taken_forgettings);
    xt_table_release(&file->taken);
    xt_mutex_destroy(&file->saving);
    free(file->name);
    free(file->path);
    free(file);
}

void exectime_store_free(exectime_store *store)
{
    if (!store)
        return;
    if (store->file)
        free_file(store->file);
    xt_sources_free(&store->sources);
    xt_store_delete(store);
}
