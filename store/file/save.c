#include "store/file/file.h"

#include "libprofiler/base/system.h"

#include <utlist.h>

static void drop_taken(xt_store_file *file)
{
    xt_forgettings_free(&file->taken_forgettings);
    xt_table_release(&file->taken);
}

/* Forgettings reach the file before samples do, so each must first act on the older samples. */
static void take_forgettings(xt_store_file *file)
{
    for (xt_forgetting *first; (first = file->forgettings);) {
        DL_DELETE(file->forgettings, first);
        if (first->fork_count != file->fork_count) {
            free(first);
            continue;
        }
        xt_table_remove(&file->taken, &first->filter);
        DL_APPEND(file->taken_forgettings, first);
    }
}

void xt_disown_parents_save(xt_store_file *file)
{
    if (file->fork_count == xt_fork_count())
        return;
    file->fork_count = xt_fork_count();
    if (xt_mutex_try_lock(&file->saving)) {
        drop_taken(file);
        xt_mutex_unlock(&file->saving);
        return;
    }
    /* A thread of the parent was saving, and may have been half way through changing these. */
    xt_mutex_init(&file->saving);
    file->taken_forgettings = NULL;
    file->taken = (xt_table){0};
}

static exectime_status *take_unsaved(exectime_store *store)
{
    xt_store_file *file = store->file;
    xt_store_lock(store);
    take_forgettings(file);
    exectime_status *status = xt_table_move(&file->taken, &store->unsaved);
    xt_store_unlock(store);
    return status;
}

static exectime_status *write_taken(const xt_store_file *file, const xt_format *format,
                                    void *transaction)
{
    for (const xt_forgetting *each = file->taken_forgettings; each; each = each->next)
        XT_TRY(format->forget(transaction, &each->filter));
    return format->add_table(transaction, &file->taken);
}

static exectime_status *write_file(const xt_store_file *file, xt_save_step step, void *user)
{
    const xt_format *format;
    XT_TRY(xt_choose_format(file->path, &format));
    void *transaction = NULL;
    exectime_status *status = format->begin(file->path, file->lock_timeout_ns, &transaction);
    if (!status)
        status = write_taken(file, format, transaction);
    if (!status && step)
        status = step(user, format, transaction);
    if (!status)
        status = format->commit(transaction);
    format->end(transaction);
    return status;
}

static bool has_news(const xt_store_file *file)
{
    return !file->is_written || file->taken_forgettings || file->taken.series ||
           file->taken.workloads;
}

static exectime_status *save_taken(exectime_store *store, xt_save_step step, void *user)
{
    xt_store_file *file = store->file;
    XT_TRY(exectime_store_check_writable(store));
    XT_TRY(xt_error_within(write_file(file, step, user), "%s: not saved", file->name));
    drop_taken(file);
    file->is_written = true;
    return NULL;
}

exectime_status *xt_store_save_with(exectime_store *store, xt_save_step step, void *user)
{
    xt_store_file *file = store->file;
    XT_DEFER_CANCEL();
    xt_store_lock(store);
    xt_disown_parents_save(file);
    xt_store_unlock(store);
    xt_mutex_lock(&file->saving);
    exectime_status *status = take_unsaved(store);
    /* A file that was only read stays as it is, in whatever version of the format. */
    if (!status && (step || has_news(file)))
        status = save_taken(store, step, user);
    xt_mutex_unlock(&file->saving);
    return status;
}

exectime_status *exectime_store_save(exectime_store *store)
{
    if (!store)
        return xt_null_argument(__func__);
    if (!store->file)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED, "a store in memory has no file to be saved to");
    return xt_store_save_with(store, NULL, NULL);
}
