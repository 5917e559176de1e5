#include "store/file/file.h"

#include "libprofiler/base/array.h"

#include <utlist.h>

void xt_forgettings_free(xt_forgetting **list)
{
    for (xt_forgetting *first; (first = *list); free(first))
        *list = first->next;
}

static const char *copy_text(const char *text, char **room)
{
    const char *copy = text ? *room : NULL;
    if (text)
        *room = stpcpy(*room, text) + 1;
    return copy;
}

static xt_forgetting *new_forgetting(const xt_filter *filter)
{
    const char *texts[] = {filter->backend, filter->op, filter->workload};
    size_t size = sizeof(xt_forgetting);
    for (size_t i = 0; i < XT_LENGTH(texts); i++)
        size += texts[i] ? strlen(texts[i]) + 1 : 0;
    xt_forgetting *made = calloc(1, size);
    if (!made)
        return NULL;
    made->fork_count = xt_fork_count();
    char *room = made->texts;
    made->filter.backend = copy_text(filter->backend, &room);
    made->filter.op = copy_text(filter->op, &room);
    made->filter.workload = copy_text(filter->workload, &room);
    return made;
}

static exectime_status *forget(exectime_store *store, const xt_filter *filter, size_t *forgotten)
{
    xt_forgetting *forgetting = NULL;
    if (store->file && !store->file->why_read_only) {
        forgetting = new_forgetting(filter);
        if (!forgetting)
            return xt_no_memory();
    }
    xt_store_lock(store);
    size_t count = xt_table_remove(&store->table, filter);
    xt_table_remove(&store->unsaved, filter);
    if (forgetting)
        DL_APPEND(store->file->forgettings, forgetting);
    xt_store_changed(store);
    xt_store_unlock(store);
    if (forgotten)
        *forgotten = count;
    return NULL;
}

exectime_status *exectime_store_forget(exectime_store *store, const char *backend, const char *op,
                                       size_t *forgotten)
{
    if (!store)
        return xt_null_argument(__func__);
    if (!backend && !op)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "say which backend or which op to forget");
    if ((backend && !backend[0]) || (op && !op[0]))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the name to forget is empty");
    return forget(store, &(xt_filter){.backend = backend, .op = op}, forgotten);
}

exectime_status *exectime_store_forget_workload(exectime_store *store, const char *workload,
                                                size_t *forgotten)
{
    if (!store || !workload)
        return xt_null_argument(__func__);
    return forget(store, &(xt_filter){.workload = workload}, forgotten);
}
