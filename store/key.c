#include "store/key.h"

#include "libprofiler/base/device.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/shape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PACKED_TRANSFER = 1, PACKED_QUANTIZED = 2 };

exectime_status *xt_series_key_check(const xt_series_key *key)
{
    XT_TRY(xt_backend_id_check(key->backend));
    XT_TRY(xt_text_check(key->device, XT_MAX_NAME_BYTES, "the device's name"));
    if (!key->transfer && key->to_device[0])
        return xt_error(EXECTIME_ERROR_ARGUMENT, "an op has no destination device");
    if (!key->transfer)
        return xt_name_check(key->name, "the op's name");
    XT_TRY(xt_backend_id_check(key->name));
    return xt_text_check(key->to_device, XT_MAX_NAME_BYTES, "the destination device's name");
}

exectime_status *xt_key_check(const xt_key *key)
{
    XT_TRY(xt_series_key_check(&key->series));
    if (key->size > INT64_MAX)
        return xt_error(EXECTIME_ERROR_LIMIT, "the size %" PRIu64 " is past the limit of %" PRId64,
                        key->size, INT64_MAX);
    if (!key->shape[0])
        return NULL;
    XT_TRY(xt_text_check(key->shape, XT_MAX_SHAPE_BYTES, "the shape"));
    exectime_op *parsed;
    XT_TRY(xt_shape_parse(key->shape, &parsed));
    free(parsed);
    return NULL;
}

int xt_series_key_compare(const xt_series_key *a, const xt_series_key *b)
{
    int order = strcmp(a->backend, b->backend);
    order = order ? order : strcmp(a->device, b->device);
    order = order ? order : a->transfer - b->transfer;
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->to_device, b->to_device);
    return order ? order : a->quantized - b->quantized;
}

size_t xt_series_key_pack(const xt_series_key *key, char packed[XT_PACKED_KEY_SIZE])
{
    const char *texts[] = {key->backend, key->device, key->name, key->to_device};
    char *end = packed;
    *end++ = (char)(key->transfer * PACKED_TRANSFER | key->quantized * PACKED_QUANTIZED);
    for (size_t i = 0; end && i < (key->transfer ? 4 : 3); i++)
        end = memccpy(end, texts[i], '\0', XT_MAX_NAME_BYTES + 1);
    return end ? (size_t)(end - packed) : 0;
}

xt_series_key xt_series_key_unpack(const char *packed)
{
    xt_series_key key = {.transfer = packed[0] & PACKED_TRANSFER,
                         .quantized = packed[0] & PACKED_QUANTIZED,
                         .backend = packed + 1};
    key.device = strchr(key.backend, '\0') + 1;
    key.name = strchr(key.device, '\0') + 1;
    key.to_device = key.transfer ? strchr(key.name, '\0') + 1 : "";
    return key;
}

size_t xt_pack_texts(const char *const *texts, size_t count, char *packed, size_t size)
{
    char *end = packed;
    for (size_t i = 0; end && i < count; i++)
        end = memccpy(end, texts[i], '\0', size - (size_t)(end - packed));
    return end ? (size_t)(end - packed) : 0;
}

bool xt_filter_matches(const xt_filter *filter, const xt_series_key *key)
{
    if (filter->workload || (filter->op && (key->transfer || strcmp(filter->op, key->name) != 0)))
        return false;
    return !filter->backend || xt_device_matches(filter->backend, key->backend, key->device) ||
           (key->transfer && xt_device_matches(filter->backend, key->name, key->to_device));
}
