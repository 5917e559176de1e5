#include "importers/onnxruntime/event.h"

#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"
#include "libprofiler/model/op.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OP_SUFFIX "_kernel_time"

/* More would not fit in a shape. */
#define MAX_TENSORS 16384

typedef struct xt_ort_tensor_room {
    int64_t dims[XT_MAX_RANK];
    char type[XT_MAX_TYPE_BYTES + 1];
} tensor_room;

size_t xt_ort_node_name_length(const char *name)
{
    size_t length = strlen(name);
    if (length < strlen(OP_SUFFIX) || strcmp(name + length - strlen(OP_SUFFIX), OP_SUFFIX) != 0)
        return SIZE_MAX;
    return length - strlen(OP_SUFFIX);
}

/* ONNX Runtime writes sizes as strings of digits. */
static exectime_status *read_size(json_object *args, const char *key, uint64_t *size)
{
    json_object *value = xt_json_find(args, key);
    *size = 0;
    if (!value)
        return NULL;
    if (!json_object_is_type(value, json_type_string)) {
        int64_t number;
        XT_TRY(xt_json_get_integer(args, key, INT64_MAX, &number));
        *size = (uint64_t)number;
        return NULL;
    }
    const char *text = json_object_get_string(value);
    char *end;
    *size = strtoull(text, &end, 10);
    if (text[0] < '0' || text[0] > '9' || end != text + json_object_get_string_len(value))
        return xt_error(EXECTIME_ERROR_FORMAT, "%s is \"%.40s\", not a number of bytes", key, text);
    if (*size > INT64_MAX)
        return xt_error(EXECTIME_ERROR_LIMIT, "%s is past the limit of %" PRId64, key, INT64_MAX);
    return NULL;
}

/* ONNX's name for one of ONNX Runtime's: "Float8E5M2" is "float8e5m2", and "Int4x2" is "int4". */
static void translate_type(const char *given, char type[XT_MAX_TYPE_BYTES + 1])
{
    size_t length = 0;
    for (; given[length] && length < XT_MAX_TYPE_BYTES; length++) {
        char letter = given[length];
        if (letter >= 'A' && letter <= 'Z')
            letter = (char)(letter - 'A' + 'a');
        bool allowed = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
        type[length] = (char)(allowed ? letter : '_');
    }
    if (length > 2 && type[length - 2] == 'x' &&
        (type[length - 1] == '2' || type[length - 1] == '4'))
        length -= 2;
    type[length] = '\0';
}

static exectime_status *read_tensor(json_object *given, tensor_room *room, exectime_tensor *tensor)
{
    if (!json_object_is_type(given, json_type_object) || json_object_object_length(given) != 1)
        return xt_error(EXECTIME_ERROR_FORMAT, "expected a tensor, such as {\"float\":[1,8]}");
    struct json_object_iterator member = json_object_iter_begin(given);
    json_object *dims = json_object_iter_peek_value(&member);
    XT_TRY(xt_json_check_type(dims, "the list of dimensions", json_type_array));
    *tensor = (exectime_tensor){room->type, room->dims, json_object_array_length(dims)};
    if (tensor->rank > XT_MAX_RANK)
        return xt_error(EXECTIME_ERROR_LIMIT, "its rank of %zu is past the limit of %d",
                        tensor->rank, XT_MAX_RANK);
    translate_type(json_object_iter_peek_name(&member), room->type);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        XT_TRY(xt_json_as_integer(json_object_array_get_idx(dims, axis), "a dimension", INT64_MAX,
                                  &room->dims[axis]));
    return NULL;
}

static exectime_status *read_tensors(json_object *list, const char *key, xt_ort_node *node,
                                     size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        XT_TRY(xt_error_within(read_tensor(json_object_array_get_idx(list, i),
                                           &node->rooms[first + i], &node->tensors[first + i]),
                               "%s[%zu]", key, i));
    return NULL;
}

static exectime_status *read_shapes(json_object *args, xt_ort_node *node)
{
    json_object *inputs = xt_json_find(args, "input_type_shape");
    json_object *outputs = xt_json_find(args, "output_type_shape");
    node->input_count = node->output_count = 0;
    node->has_shapes = inputs || outputs;
    if (!node->has_shapes)
        return NULL;
    XT_TRY(xt_json_check_type(inputs, "input_type_shape", json_type_array));
    XT_TRY(xt_json_check_type(outputs, "output_type_shape", json_type_array));
    node->input_count = json_object_array_length(inputs);
    node->output_count = json_object_array_length(outputs);
    size_t count = node->input_count + node->output_count;
    if (count > MAX_TENSORS)
        return xt_error(EXECTIME_ERROR_LIMIT, "its %zu tensors are past the limit of %d", count,
                        MAX_TENSORS);
    XT_TRY(XT_RESERVE(node->tensors, node->tensor_capacity, count + 1));
    XT_TRY(XT_RESERVE(node->rooms, node->room_capacity, count + 1));
    XT_TRY(read_tensors(inputs, "input_type_shape", node, 0, node->input_count));
    return read_tensors(outputs, "output_type_shape", node, node->input_count, node->output_count);
}

exectime_status *xt_ort_read_node(json_object *event, xt_ort_node *node)
{
    json_object *args;
    XT_TRY(xt_json_get(event, "args", json_type_object, &args));
    XT_TRY(xt_json_get_text(args, "op_name", &node->op));
    node->provider = XT_ORT_HOST;
    node->has_provider = xt_json_find(args, "provider");
    if (node->has_provider)
        XT_TRY(xt_json_get_text(args, "provider", &node->provider));
    json_object *pool = xt_json_find(xt_json_find(args, "thread_scheduling_stats"), "sub_threads");
    node->threads = json_object_is_type(pool, json_type_object)
                        ? (unsigned)json_object_object_length(pool) + 1
                        : 0;
    node->has_sizes = xt_json_find(args, "output_size");
    XT_TRY(read_size(args, "activation_size", &node->activation_size));
    XT_TRY(read_size(args, "parameter_size", &node->parameter_size));
    XT_TRY(read_size(args, "output_size", &node->output_size));
    return read_shapes(args, node);
}

bool xt_ort_node_failed(const xt_ort_node *node)
{
    static const char *const may_yield_no_tensor[] = {"SequenceConstruct",
                                                      "SequenceEmpty",
                                                      "SequenceErase",
                                                      "SequenceInsert",
                                                      "SequenceMap",
                                                      "SplitToSequence",
                                                      "ZipMap",
                                                      "Optional",
                                                      "OptionalGetElement",
                                                      "Identity",
                                                      "If",
                                                      "Loop",
                                                      "MemcpyFromHost",
                                                      "MemcpyToHost",
                                                      NULL};
    return node->has_shapes && !node->output_count && !xt_is_one_of(node->op, may_yield_no_tensor);
}

void xt_ort_node_release(xt_ort_node *node)
{
    free(node->tensors);
    free(node->rooms);
    *node = (xt_ort_node){0};
}
