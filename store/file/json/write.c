/* A save reads the whole file under a lock, changes it in memory, and replaces it. */
#include "store/file/json/json_store.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/path.h"
#include "libprofiler/base/replace.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct transaction {
    xt_locked_file file;
    xt_contents contents;
    json_object *extras;
    bool changed;
    bool compress;
} transaction;

static exectime_status *read_store(transaction *writer, xt_json_stream *stream)
{
    bool recognised;
    XT_TRY(xt_json_store_recognise(stream, &recognised));
    if (!recognised)
        return xt_error(EXECTIME_ERROR_FORMAT, "this is not a store, but some other JSON");
    XT_TRY(xt_json_store_read(stream, &writer->contents, writer->extras));
    writer->changed = writer->contents.version < XT_FILE_VERSION;
    return NULL;
}

static exectime_status *read_file(transaction *writer)
{
    xt_json_stream stream;
    XT_TRY(xt_json_open(writer->file.path, NULL, &stream));
    exectime_status *status = read_store(writer, &stream);
    status = xt_error_within(status, "line %" PRIu64, stream.place.line);
    xt_json_close(&stream);
    return status;
}

static exectime_status *begin(const char *path, int64_t lock_timeout_ns, void **handle)
{
    transaction *writer = *handle = calloc(1, sizeof *writer);
    if (!writer)
        return xt_no_memory();
    XT_TRY(xt_file_lock(path, lock_timeout_ns, &writer->file));
    writer->extras = json_object_new_object();
    if (!writer->extras)
        return xt_no_memory();
    if (writer->file.about.st_size)
        return read_file(writer);
    writer->changed = true;
    writer->compress = xt_path_ends_in(path, ".gz");
    return xt_origin_invent_id(&writer->contents.origin);
}

static exectime_status *read_origin(void *handle, xt_origin *origin)
{
    const xt_origin *own = &((transaction *)handle)->contents.origin;
    XT_TRY(xt_origin_set_id(origin, own->id));
    return xt_sources_merge(&origin->sources, own->sources);
}

static exectime_status *forget(void *handle, const xt_filter *filter)
{
    transaction *writer = handle;
    writer->changed |= xt_workloads_remove(&writer->contents.table.workloads, filter) > 0;
    writer->changed |= xt_table_remove(&writer->contents.table, filter) > 0;
    return NULL;
}

static exectime_status *add_table(void *handle, const xt_table *table)
{
    transaction *writer = handle;
    writer->changed |= table->series || table->workloads;
    return xt_table_merge(&writer->contents.table, table);
}

static exectime_status *add_sources(void *handle, const xt_source *sources)
{
    transaction *writer = handle;
    writer->changed |= sources != NULL;
    return xt_sources_merge(&writer->contents.origin.sources, sources);
}

static bool is_gzipped(int descriptor)
{
    char magic[2];
    return pread(descriptor, magic, 2, 0) == 2 && memcmp(magic, "\x1f\x8b", 2) == 0;
}

static exectime_status *encode(void *handle, int descriptor)
{
    transaction *writer = handle;
    return xt_json_store_encode(&writer->contents, writer->extras,
                                writer->compress || is_gzipped(writer->file.descriptor),
                                descriptor);
}

static exectime_status *commit(void *handle)
{
    transaction *writer = handle;
    return writer->changed ? xt_file_replace(&writer->file, encode, writer) : NULL;
}

static void end(void *handle)
{
    transaction *writer = handle;
    if (!writer)
        return;
    xt_file_unlock(&writer->file);
    xt_contents_release(&writer->contents);
    json_object_put(writer->extras);
    free(writer);
}

const xt_format xt_json_format = {
    .begin = begin,
    .read_origin = read_origin,
    .forget = forget,
    .add_table = add_table,
    .add_sources = add_sources,
    .commit = commit,
    .end = end,
};
