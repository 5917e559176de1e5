#include <exectime/import.h>

#include "importers/importers.h"
#include "importers/incoming_file.h"
#include "store/file/file.h"

#include <sys/stat.h>

typedef struct importing {
    exectime_store *store;
    exectime_import_options options;
    xt_incoming_file *files;
    size_t count;
} importing;

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat one;
    struct stat other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

/* What this process knows of the store. Other writers may have added to its file since. */
typedef struct known {
    xt_origin origin;
    xt_checksum checksum;
} known;

static exectime_status *recall(exectime_store *store, known *target)
{
    if (store->file)
        stpcpy(target->origin.id, store->file->id);
    xt_store_lock(store);
    target->checksum = xt_table_checksum(&store->table);
    exectime_status *status = xt_sources_merge(&target->origin.sources, store->sources);
    xt_store_unlock(store);
    return status;
}

/* Judging now spares reading the files after one that is refused. It is repeated under the lock. */
static exectime_status *read_file(importing *self, xt_incoming_file *incoming, const char *path,
                                  known *target)
{
    const xt_store_file *file = self->store->file;
    XT_TRY(xt_incoming_file_read(incoming, path, &self->options, self->store));
    if (file && incoming->sources)
        incoming->matches_target =
            strcmp(incoming->sources->checksum, target->checksum.text) == 0 ||
            is_same_file(path, file->path);
    return xt_incoming_file_judge(incoming, self->options.again, &target->origin);
}

static exectime_status *read_files(importing *self, const char *const *paths)
{
    known target = {0};
    exectime_status *status = recall(self->store, &target);
    for (size_t i = 0; !status && i < self->count; i++)
        status = paths[i] ? read_file(self, &self->files[i], paths[i], &target)
                          : xt_null_argument("exectime_store_import");
    xt_sources_free(&target.origin.sources);
    return status ? status : xt_incoming_files_complete(self->files, self->count);
}

/* Consumes the origin, which is not looked at if `status` says that making it failed. */
static exectime_status *judge_all(importing *self, exectime_status *status, xt_origin *target)
{
    for (size_t i = 0; !status && i < self->count; i++)
        status = xt_incoming_file_judge(&self->files[i], self->options.again, target);
    xt_sources_free(&target->sources);
    return status;
}

static exectime_status *add_to_file(void *user, const xt_format *format, void *transaction)
{
    importing *self = user;
    xt_origin target = {0};
    XT_TRY(judge_all(self, format->read_origin(transaction, &target), &target));
    for (size_t i = 0; i < self->count; i++) {
        const xt_incoming_file *incoming = &self->files[i];
        if (incoming->result.skipped)
            continue;
        XT_TRY(format->add_table(transaction, &incoming->table));
        XT_TRY(format->add_sources(transaction, incoming->sources));
    }
    return NULL;
}

static void note_renaming(xt_incoming_file *incoming, const xt_table *target)
{
    for (const xt_workload *each = incoming->table.workloads; each; each = each->hh.next) {
        char room[XT_MAX_NAME_BYTES + 1];
        const char *name = xt_workloads_place(target->workloads, &each->key, room).name;
        if (strlen(name) > strlen(each->key.name)) {
            stpcpy(incoming->renamed, name);
            incoming->result.renamed = incoming->renamed;
        }
    }
}

static exectime_status *add_to_memory(importing *self)
{
    exectime_store *store = self->store;
    if (!store->file) {
        xt_origin target = {0};
        XT_TRY(judge_all(self, xt_sources_merge(&target.sources, store->sources), &target));
    }
    xt_store_changed(store);
    for (size_t i = 0; i < self->count; i++) {
        xt_incoming_file *incoming = &self->files[i];
        if (incoming->result.skipped)
            continue;
        XT_TRY(xt_sources_merge(&store->sources, incoming->sources));
        note_renaming(incoming, &store->table);
        XT_TRY(xt_table_move(&store->table, &incoming->table));
    }
    return NULL;
}

static exectime_status *run_import(importing *self, const char *const *paths)
{
    exectime_store *store = self->store;
    XT_TRY(read_files(self, paths));
    if (store->file)
        XT_TRY(xt_store_save_with(store, add_to_file, self));
    xt_store_lock(store);
    exectime_status *status = add_to_memory(self);
    xt_store_unlock(store);
    if (store->file)
        status = xt_error_within(status,
                                 "%s was saved, but has to be opened again to see what was "
                                 "imported",
                                 store->file->name);
    for (size_t i = 0; !status && self->options.report && i < self->count; i++)
        self->options.report(self->options.user, &self->files[i].result);
    return status;
}

exectime_status *exectime_store_import(exectime_store *store, const char *const *paths,
                                       size_t path_count, const exectime_import_options *options)
{
    if (!store || !paths)
        return xt_null_argument(__func__);
    importing self = {.store = store, .count = path_count};
    XT_TRY(xt_import_options_read(&self.options, options));
    XT_TRY(exectime_store_check_writable(store));
    self.files = calloc(path_count ? path_count : 1, sizeof *self.files);
    if (!self.files)
        return xt_no_memory();
    exectime_status *status = run_import(&self, paths);
    for (size_t i = 0; i < path_count; i++)
        xt_incoming_file_release(&self.files[i]);
    free(self.files);
    return status;
}
