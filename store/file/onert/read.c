#include "store/file/onert/onert.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"
#include "store/file/onert/rules.h"

#include <stdio.h>
#include <stdlib.h>

/* Whether a name is a transfer depends on backends that may come later in the file, so everything
 * is first read as an op. */
typedef struct reader {
    xt_json_stream *stream;
    xt_table as_ops;
    xt_device_index *backends;
    xt_series_key key;
    char backend[XT_MAX_NAME_BYTES + 1];
    char name[XT_MAX_NAME_BYTES + 1];
} reader;

static exectime_status *read_pair(reader *file)
{
    json_object *pair;
    XT_TRY(xt_json_read(file->stream, &pair));
    if (!json_object_is_type(pair, json_type_array) || json_object_array_length(pair) != 2)
        return xt_error(EXECTIME_ERROR_FORMAT, "expected a pair, [size, microseconds]");
    int64_t size;
    int64_t microseconds;
    XT_TRY(xt_json_as_integer(json_object_array_get_idx(pair, 0), "the size", INT64_MAX, &size));
    XT_TRY(xt_json_as_integer(json_object_array_get_idx(pair, 1), "the time",
                              INT64_MAX / XT_MICROSECOND, &microseconds));
    if (microseconds == XT_ONERT_UNSUPPORTED)
        return xt_table_mark_unsupported(&file->as_ops, &file->key);
    int64_t ns = microseconds * XT_MICROSECOND;
    return xt_table_add_sample(&file->as_ops, &(xt_key){file->key, (uint64_t)size, "", 0}, 0,
                               &(xt_sample){ns, ns, ns});
}

static exectime_status *read_members(reader *file,
                                     exectime_status *(*read_member)(reader *, const char *name))
{
    for (;;) {
        const char *name;
        XT_TRY(xt_json_next_member(file->stream, &name));
        if (!name)
            return NULL;
        XT_TRY(read_member(file, name));
    }
}

static exectime_status *read_pairs(reader *file, const char *quantized)
{
    if (strcmp(quantized, "0") != 0 && strcmp(quantized, "1") != 0)
        return xt_error(EXECTIME_ERROR_FORMAT, "expected \"0\" or \"1\" (quantized), not \"%.40s\"",
                        quantized);
    file->key.quantized = quantized[0] == '1';
    XT_TRY(xt_json_enter_array(file->stream));
    for (;;) {
        bool more;
        XT_TRY(xt_json_next_element(file->stream, &more));
        if (!more)
            return NULL;
        XT_TRY(read_pair(file));
    }
}

static exectime_status *read_op(reader *file, const char *name)
{
    XT_TRY(xt_name_check(name, "the op's name"));
    memcpy(file->name, name, strlen(name) + 1);
    exectime_status *status = xt_json_enter_object(file->stream);
    return xt_error_within(status ? status : read_members(file, read_pairs), "%s/%s", file->backend,
                           file->name);
}

static exectime_status *read_backend(reader *file, const char *id)
{
    XT_TRY(xt_backend_id_check(id));
    memcpy(file->backend, id, strlen(id) + 1);
    XT_TRY(xt_device_index_add(&file->backends, id, ""));
    XT_TRY(xt_json_enter_object(file->stream));
    return read_members(file, read_op);
}

static exectime_status *read_backends(reader *file)
{
    int byte;
    XT_TRY(xt_json_enter_object(file->stream));
    XT_TRY(xt_json_peek(file->stream, &byte));
    /* onert writes an empty store as a lone '{'. */
    if (byte != EOF)
        XT_TRY(read_members(file, read_backend));
    return xt_json_finish(file->stream);
}

static exectime_status *add_series(const reader *file, const xt_series *series, xt_table *table)
{
    xt_series_key key = series->key;
    key.transfer = xt_onert_has_backend(key.name) || xt_device_index_find(file->backends, key.name);
    return xt_table_add_series(table, &key, series);
}

exectime_status *xt_onert_read(xt_json_stream *stream, xt_table *table)
{
    reader file = {.stream = stream};
    file.key = (xt_series_key){file.backend, "", file.name, "", false, false};
    exectime_status *status = xt_json_locate(stream, read_backends(&file));
    for (const xt_series *series = file.as_ops.series; series && !status; series = series->hh.next)
        status = add_series(&file, series, table);
    xt_table_release(&file.as_ops);
    xt_device_index_free(&file.backends);
    return status;
}
