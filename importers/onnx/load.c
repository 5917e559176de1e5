#include "importers/onnx/load.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/input.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#define MAX_FILE_BYTES INT32_MAX /* protobuf's own limit */
#define MAX_DEPTH 100            /* likewise; a subgraph takes three levels */
#define MAX_FIELDS 10000000      /* two bytes of a file can unpack to a struct of 250 */
#define FIRST_READ_BYTES 65536

typedef struct open_message {
    const ProtobufCMessageDescriptor *descriptor;
    size_t end;
    uint64_t seen; /* a bit for each field of the descriptor */
} open_message;

/* protobuf-c recurses without bound, and merges a repeated singular field in quadratic time. So the
 * framing is checked first, as the file arrives, which also refuses other files at once. */
typedef struct scanner {
    gzFile file;
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    size_t at;
    open_message messages[MAX_DEPTH];
    size_t depth;
} scanner;

static exectime_status *not_onnx(const scanner *scan, const char *cause)
{
    return xt_error(EXECTIME_ERROR_FORMAT, "not an ONNX model, or a damaged one: %s at byte %zu",
                    cause, scan->at);
}

/* Reads until there are `wanted` bytes or the file ends. */
static exectime_status *fill(scanner *scan, size_t wanted)
{
    while (scan->size < wanted && !gzeof(scan->file)) {
        if (scan->size == scan->capacity) {
            size_t capacity = scan->capacity ? scan->capacity * 2 : FIRST_READ_BYTES;
            uint8_t *grown = realloc(scan->bytes, capacity);
            if (!grown)
                return xt_no_memory();
            scan->bytes = grown;
            scan->capacity = capacity;
        }
        scan->size += gzfread(scan->bytes + scan->size, 1, scan->capacity - scan->size, scan->file);
        int code;
        gzerror(scan->file, &code);
        if (code == Z_ERRNO)
            return xt_system_error(errno, "cannot read it");
        if (code != Z_OK)
            return xt_error(EXECTIME_ERROR_FORMAT, "its gzip data is damaged or cut short");
    }
    return NULL;
}

/* Moves past `count` bytes of the open message, or with `advance` false only checks for room. */
static exectime_status *take(scanner *scan, uint64_t count, bool advance)
{
    if (count > scan->messages[scan->depth].end - scan->at)
        return scan->depth ? not_onnx(scan, "a field overruns its message")
                           : xt_error(EXECTIME_ERROR_LIMIT,
                                      "not an ONNX model, or past protobuf's limit of 2 GiB");
    if (!advance)
        return NULL;
    XT_TRY(fill(scan, scan->at + (size_t)count));
    if (scan->size < scan->at + count)
        return not_onnx(scan, "the file ends inside the field");
    scan->at += (size_t)count;
    return NULL;
}

static exectime_status *take_varint(scanner *scan, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        XT_TRY(take(scan, 1, true));
        uint8_t byte = scan->bytes[scan->at - 1];
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return NULL;
    }
    return not_onnx(scan, "a number is too long");
}

static exectime_status *take_delimited(scanner *scan, unsigned number)
{
    open_message *message = &scan->messages[scan->depth];
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(message->descriptor, number);
    bool nests = field && field->type == PROTOBUF_C_TYPE_MESSAGE;
    uint64_t length;
    XT_TRY(take_varint(scan, &length));
    XT_TRY(take(scan, length, !nests));
    if (!nests)
        return NULL;
    uint64_t bit = UINT64_C(1) << (field - message->descriptor->fields) % 64;
    if (field->label != PROTOBUF_C_LABEL_REPEATED && message->seen & bit)
        return not_onnx(scan, "a field is given twice");
    message->seen |= bit;
    if (scan->depth + 1 == MAX_DEPTH)
        return xt_error(EXECTIME_ERROR_LIMIT, "it nests past the limit of %d levels at byte %zu",
                        MAX_DEPTH, scan->at);
    scan->messages[++scan->depth] = (open_message){field->descriptor, scan->at + (size_t)length, 0};
    return NULL;
}

static exectime_status *take_field(scanner *scan)
{
    uint64_t tag;
    XT_TRY(take_varint(scan, &tag));
    switch (tag >> 3 && tag <= UINT32_MAX ? tag & 7 : 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return take_varint(scan, &tag);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return take(scan, 8, true);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return take(scan, 4, true);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_delimited(scan, (unsigned)(tag >> 3));
    default:
        return not_onnx(scan, "no protobuf field begins");
    }
}

static exectime_status *scan_file(scanner *scan)
{
    scan->messages[0] = (open_message){&onnx__model_proto__descriptor, MAX_FILE_BYTES, 0};
    for (size_t fields = 0; fields <= MAX_FIELDS; fields++) {
        while (scan->depth && scan->at == scan->messages[scan->depth].end)
            scan->depth--;
        XT_TRY(fill(scan, scan->at + 1));
        if (!scan->depth && scan->at == scan->size)
            return NULL;
        XT_TRY(take_field(scan));
    }
    return xt_error(EXECTIME_ERROR_LIMIT, "it has more than the limit of %d fields", MAX_FIELDS);
}

static exectime_status *unpack(const scanner *scan, Onnx__ModelProto **proto)
{
    *proto = onnx__model_proto__unpack(NULL, scan->size, scan->bytes);
    if (*proto && (*proto)->graph)
        return NULL;
    const char *cause = *proto ? "it has no graph" : "its fields do not fit ONNX's schema";
    if (*proto)
        onnx__model_proto__free_unpacked(*proto, NULL);
    *proto = NULL;
    return xt_error(EXECTIME_ERROR_FORMAT, "not an ONNX model: %s",
                    scan->size ? cause : "the file is empty");
}

exectime_status *xt_onnx_load(const char *path, Onnx__ModelProto **proto)
{
    *proto = NULL;
    scanner scan = {.file = xt_is_standard_input(path) ? gzdopen(dup(STDIN_FILENO), "rb")
                                                       : gzopen(path, "rbe")};
    if (!scan.file)
        return xt_system_error(errno, "cannot open it");
    exectime_status *status = scan_file(&scan);
    gzclose(scan.file);
    if (!status)
        status = unpack(&scan, proto);
    free(scan.bytes);
    return status;
}
