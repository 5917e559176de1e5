#include "tensors.h"

#include "errors.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX's raw data is copied as it is");

bool is_float(const exectime_tensor *tensor)
{
    return strcmp(tensor->type, "float") == 0;
}

int elements_between(const exectime_tensor *tensor, size_t first, size_t end)
{
    int count = 1;
    for (size_t i = first; i < end; i++)
        count *= (int)tensor->dims[i];
    return count;
}

int elements(const exectime_tensor *tensor)
{
    return elements_between(tensor, 0, tensor->rank);
}

static exectime_status *read_all(gzFile file, const char *path, uint8_t **bytes, size_t *size)
{
    for (size_t room = 1 << 16; room <= (size_t)INT_MAX + 1; room *= 2) {
        uint8_t *larger = realloc(*bytes, room);
        if (!larger)
            return NO_MEMORY();
        *bytes = larger;
        *size += gzfread(larger + *size, 1, room - *size, file);
        int error;
        const char *cause = gzerror(file, &error);
        if (*size < room)
            return error ? FAIL(IO, "%s", cause) : NULL;
    }
    return FAIL(LIMIT, "%s is larger than protobuf's limit of 2 GiB", path);
}

exectime_status *read_message(const char *path, const ProtobufCMessageDescriptor *type,
                              ProtobufCMessage **message)
{
    gzFile file = gzopen(path, "rb");
    if (!file)
        return FAIL(IO, "%s: %s", path, strerror(errno));
    uint8_t *bytes = NULL;
    size_t size = 0;
    exectime_status *status = read_all(file, path, &bytes, &size);
    gzclose(file);
    if (!status && !(*message = protobuf_c_message_unpack(type, NULL, size, bytes)))
        status = FAIL(FORMAT, "%s is not an ONNX %s", path, type->short_name);
    free(bytes);
    return status;
}

static const char *external_field(const Onnx__TensorProto *proto, const char *key,
                                  const char *otherwise)
{
    for (size_t i = 0; i < proto->n_external_data; i++) {
        const Onnx__StringStringEntryProto *field = proto->external_data[i];
        if (field->key && field->value && strcmp(field->key, key) == 0)
            return field->value;
    }
    return otherwise;
}

static exectime_status *read_external(const Onnx__TensorProto *proto, const char *owner_path,
                                      struct value *value, bool *absent)
{
    const char *location = external_field(proto, "location", "");
    if (!*location || *location == '/' || strncmp(location, "../", 3) == 0 ||
        strstr(location, "/../"))
        return FAIL(FORMAT, "its data file '%s' is not inside the model's folder", location);
    char *offset_end, *length_end;
    long long offset = strtoll(external_field(proto, "offset", "0"), &offset_end, 10);
    unsigned long long length = strtoull(external_field(proto, "length", "0"), &length_end, 10);
    if (*offset_end || *length_end || (length != 0 && length != value->size))
        return FAIL(FORMAT, "its offset and length in '%s' do not fit its shape", location);

    const char *slash = strrchr(owner_path, '/');
    char *path;
    if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - owner_path) : 0, owner_path, location) <
        0)
        return NO_MEMORY();
    exectime_status *status = NULL;
    FILE *file = fopen(path, "rb");
    *absent = !file && errno == ENOENT;
    if (!file && !*absent)
        status = FAIL(IO, "%s: %s", path, strerror(errno));
    if (file && (fseeko(file, offset, SEEK_SET) != 0 || !fread(value->data, value->size, 1, file)))
        status =
            FAIL(FORMAT, "%s does not hold %zu bytes at offset %lld", path, value->size, offset);
    if (file)
        fclose(file);
    free(path);
    return status;
}

exectime_status *read_tensor(const Onnx__TensorProto *proto, const char *path, struct value *value,
                             bool *absent)
{
    const exectime_tensor *tensor = value->tensor;
    if (proto->data_type != ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT || proto->n_dims != tensor->rank ||
        (tensor->rank && memcmp(proto->dims, tensor->dims, tensor->rank * sizeof(int64_t)) != 0))
        return FAIL(FORMAT, "its type or shape is not what the model declares");
    if (proto->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return read_external(proto, path, value, absent);

    const void *data = proto->raw_data.len ? (void *)proto->raw_data.data : proto->float_data;
    size_t size = proto->raw_data.len ? proto->raw_data.len : proto->n_float_data * sizeof(float);
    if ((*absent = size == 0))
        return NULL;
    if (size != value->size)
        return FAIL(FORMAT, "it holds %zu bytes, but its shape needs %zu", size, value->size);
    memcpy(value->data, data, size);
    return NULL;
}

void randomize(struct value *value, uint64_t seed)
{
    const exectime_tensor *tensor = value->tensor;
    double scale = 1;
    if (value->weight) /* He's initialisation for filters and matrices, and small biases */
        scale = tensor->rank > 1 ? sqrt(6.0 / elements_between(tensor, 1, tensor->rank)) : 0.1;
    uint64_t mixed = (seed + 1) * 0x9E3779B97F4A7C15;
    unsigned short state[3];
    memcpy(state, &mixed, sizeof state);
    float *numbers = value->data;
    for (size_t i = 0; i < value->size / sizeof *numbers; i++)
        numbers[i] = (float)((2 * erand48(state) - 1) * scale);
}

exectime_status *write_tensor(const char *path, const exectime_tensor *tensor, void *data)
{
    Onnx__TensorProto proto = ONNX__TENSOR_PROTO__INIT;
    proto.has_data_type = proto.has_raw_data = true;
    proto.data_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    proto.n_dims = tensor->rank;
    proto.dims = (int64_t *)tensor->dims;
    proto.raw_data = (ProtobufCBinaryData){(size_t)elements(tensor) * sizeof(float), data};
    uint8_t *bytes = malloc(onnx__tensor_proto__get_packed_size(&proto));
    if (!bytes)
        return NO_MEMORY();
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(bytes, onnx__tensor_proto__pack(&proto, bytes), 1, file);
    written = file && fclose(file) == 0 && written;
    exectime_status *status = written ? NULL : FAIL(IO, "%s: %s", path, strerror(errno));
    free(bytes);
    return status;
}
