#include "store/file/load.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/path.h"
#include "store/file/json/json_store.h"
#include "store/file/json_kind.h"
#include "store/file/onert/onert.h"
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
    xt_input_end_rewinding(input);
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

static exectime_status *load_image(xt_input *input, xt_contents *contents)
{
    image whole = {0};
    exectime_status *status = read_whole(input, &whole);
    if (!status)
        status = xt_sqlite_read_image(whole.bytes, whole.size, contents);
    free(whole.bytes);
    return status;
}

static exectime_status *identify_binary(xt_opened_file *file)
{
    const char *start;
    size_t length;
    XT_TRY(xt_input_peek(file->stream.input, &start, &length));
    if (length >= sizeof XT_SQLITE_MAGIC &&
        memcmp(start, XT_SQLITE_MAGIC, sizeof XT_SQLITE_MAGIC) == 0)
        file->kind = XT_FILE_DATABASE_IMAGE;
    static const char *const models[] = {".onnx", ".ort", ".tflite", ".xml"};
    file->description = "a file that is neither SQLite nor JSON";
    for (size_t i = 0; i < XT_LENGTH(models); i++)
        if (xt_path_ends_in(file->path, models[i]))
            file->description = "a model; `exectime profile STORE MODEL` makes a store of its "
                                "times, and `exectime compare` races two models";
    return NULL;
}

static exectime_status *identify_stream(xt_opened_file *file)
{
    xt_json_kind kind;
    XT_TRY(xt_error_within(xt_json_detect(&file->stream, &kind), "damaged, or not a store"));
    bool is_ours = false;
    if (kind == XT_JSON_TAGGED)
        XT_TRY(xt_json_store_recognise(&file->stream, &is_ours));
    file->kind = is_ours                 ? XT_FILE_JSON_STORE
                 : kind == XT_JSON_ONERT ? XT_FILE_ONERT
                 : kind == XT_JSON_TRACE ? XT_FILE_TRACE
                                         : XT_FILE_OTHER;
    file->description = kind == XT_JSON_EMPTY ? "a blank file"
                        : kind == XT_JSON_TRACE
                            ? "a JSON array or a trace; `exectime import` adds a profile to a store"
                            : "some other JSON";
    return kind == XT_JSON_NONE ? identify_binary(file) : NULL;
}

/* Leaves a file that is neither empty nor a database as XT_FILE_OTHER. */
static exectime_status *identify_path(xt_opened_file *file)
{
    struct stat about;
    if (stat(file->path, &about) != 0)
        return xt_system_error(errno, "%s", file->path);
    if (S_ISDIR(about.st_mode))
        return xt_system_error(EISDIR, "%s", file->path);
    file->is_pipe = !S_ISREG(about.st_mode);
    if (file->is_pipe)
        return NULL;
    if (!about.st_size) {
        file->kind = XT_FILE_EMPTY;
        return NULL;
    }
    bool is_sqlite;
    XT_TRY(xt_error_within(xt_path_absolute(file->path, &file->absolute), "%s", file->path));
    XT_TRY(xt_error_within(xt_sqlite_recognise(file->absolute, &is_sqlite), "%s", file->path));
    file->kind = is_sqlite ? XT_FILE_DATABASE : XT_FILE_OTHER;
    return NULL;
}

exectime_status *xt_file_open(const char *path, const xt_input_options *options,
                              xt_opened_file *file)
{
    *file = (xt_opened_file){.path = path, .is_pipe = xt_is_standard_input(path)};
    if (!file->is_pipe)
        XT_TRY(identify_path(file));
    if (file->kind != XT_FILE_OTHER)
        return NULL;
    XT_TRY(xt_json_open(path, options, &file->stream));
    return xt_json_locate(&file->stream, identify_stream(file));
}

exectime_status *xt_file_load(xt_opened_file *file, int64_t lock_timeout_ns, xt_contents *contents)
{
    switch (file->kind) {
    case XT_FILE_EMPTY:
        return NULL;
    case XT_FILE_DATABASE:
        return xt_error_within(xt_sqlite_read(file->absolute, lock_timeout_ns, contents), "%s",
                               file->path);
    case XT_FILE_DATABASE_IMAGE:
        return xt_error_within(load_image(file->stream.input, contents), "%s", file->path);
    case XT_FILE_JSON_STORE:
        return xt_json_locate(&file->stream, xt_json_store_read(&file->stream, contents, NULL));
    case XT_FILE_ONERT:
        return xt_onert_read(&file->stream, &contents->table);
    default:
        return xt_error(EXECTIME_ERROR_FORMAT, "%s: this is not a store, but %s", file->path,
                        file->description);
    }
}

void xt_file_close(xt_opened_file *file)
{
    xt_json_close(&file->stream);
    free(file->absolute);
    file->absolute = NULL;
}
