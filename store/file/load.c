#include "store/file/load.h"

#include "importers/onert/onert.h"
#include "importers/onnxruntime/profile.h"
#include "importers/reader/json_kind.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/path.h"
#include "store/file/json/json_store.h"
#include "store/file/sqlite/sqlite_store.h"

#include <errno.h>
#include <sys/stat.h>

typedef struct image {
    char *bytes;
    size_t size;
    size_t capacity;
} image;

static exectime_status *read_whole(xt_input *input, image *whole)
{
    for (;;) {
        const char *bytes;
        size_t length;
        XT_TRY(xt_input_peek(input, &bytes, &length));
        if (!length)
            break;
        if (whole->size + length > XT_MAX_IMAGE_BYTES)
            return xt_error(EXECTIME_ERROR_LIMIT,
                            "a gzipped or piped database is limited to 1 GiB: unpack it to a file");
        XT_TRY(XT_RESERVE(whole->bytes, whole->capacity, whole->size + length));
        memcpy(whole->bytes + whole->size, bytes, length);
        whole->size += length;
        xt_input_advance(input, length);
    }
    if (xt_input_is_truncated(input))
        return xt_error(EXECTIME_ERROR_FORMAT, "its gzip data is cut short");
    return NULL;
}

static exectime_status *refuse(const xt_read_options *options, const char *what)
{
    if (!options)
        return xt_error(EXECTIME_ERROR_FORMAT, "this is not a store, but %s", what);
    return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                    "unsupported: this is %s. What can be imported is exectime's stores, onert's "
                    "exec_time.json and ONNX Runtime's profiles",
                    what);
}

static exectime_status *load_image(xt_input *input, const xt_read_options *options,
                                   xt_loaded *loaded)
{
    const char *start;
    size_t length;
    XT_TRY(xt_input_peek(input, &start, &length));
    if (length < sizeof XT_SQLITE_MAGIC ||
        memcmp(start, XT_SQLITE_MAGIC, sizeof XT_SQLITE_MAGIC) != 0)
        return refuse(options, "a file that is neither SQLite nor JSON");
    loaded->kind = XT_FILE_STORE_IMAGE;
    image whole = {0};
    exectime_status *status = read_whole(input, &whole);
    if (!status)
        status = xt_sqlite_read_image(whole.bytes, whole.size, &loaded->contents);
    free(whole.bytes);
    return status;
}

static exectime_status *load_tagged(xt_json_stream *stream, const xt_read_options *options,
                                    xt_contents *contents)
{
    bool is_ours;
    XT_TRY(xt_json_locate(stream, xt_json_store_recognise(stream, &is_ours)));
    if (!is_ours)
        return xt_error_within(refuse(options, "some other JSON"), "%s", stream->path);
    return xt_json_locate(stream, xt_json_store_read(stream, contents, NULL));
}

static exectime_status *load_stream(xt_json_stream *stream, const xt_read_options *options,
                                    xt_loaded *loaded)
{
    xt_json_kind kind;
    XT_TRY(xt_json_locate(
        stream, xt_error_within(xt_json_detect(stream, &kind), "damaged, or not a store")));
    const char *what = "some other JSON";
    switch (kind) {
    case XT_JSON_NONE:
        return xt_error_within(load_image(stream->input, options, loaded), "%s", stream->path);
    case XT_JSON_TAGGED:
        return load_tagged(stream, options, &loaded->contents);
    case XT_JSON_ONERT:
        loaded->kind = XT_FILE_ONERT;
        return xt_onert_read(stream, options, &loaded->contents.table);
    case XT_JSON_TRACE:
        loaded->kind = XT_FILE_PROFILE;
        if (options)
            return xt_onnxruntime_read(stream, options, &loaded->contents.table);
        what = "a JSON array or a trace; `exectime import` adds a profile to a store";
        break;
    case XT_JSON_EMPTY:
        what = "a blank file";
        break;
    case XT_JSON_OTHER:
        break;
    }
    return xt_error_within(refuse(options, what), "%s", stream->path);
}

static exectime_status *load_text(const char *path, const xt_read_options *options,
                                  xt_loaded *loaded)
{
    xt_json_stream stream;
    XT_TRY(xt_json_open(path, options, &stream));
    exectime_status *status = load_stream(&stream, options, loaded);
    loaded->checksum = xt_input_checksum(stream.input);
    xt_json_close(&stream);
    return status;
}

static exectime_status *load_if_sqlite(const char *path, int64_t lock_timeout_ns,
                                       xt_contents *contents, bool *is_sqlite)
{
    char *absolute;
    XT_TRY(xt_path_absolute(path, &absolute));
    exectime_status *status = xt_sqlite_recognise(absolute, is_sqlite);
    if (!status && *is_sqlite)
        status = xt_sqlite_read(absolute, lock_timeout_ns, contents);
    free(absolute);
    return status;
}

exectime_status *xt_load(const char *path, const xt_read_options *options, int64_t lock_timeout_ns,
                         xt_loaded *loaded)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return xt_system_error(errno, "%s", path);
    if (S_ISDIR(about.st_mode))
        return xt_system_error(EISDIR, "%s", path);
    if (S_ISREG(about.st_mode) && !about.st_size)
        return NULL;
    bool is_sqlite = false;
    loaded->kind = S_ISREG(about.st_mode) ? XT_FILE_STORE : XT_FILE_STORE_IMAGE;
    if (S_ISREG(about.st_mode))
        XT_TRY(xt_error_within(load_if_sqlite(path, lock_timeout_ns, &loaded->contents, &is_sqlite),
                               "%s", path));
    return is_sqlite ? NULL : load_text(path, options, loaded);
}
