#include "importers/pytorch/ops.h"

#include "importers/chrome/events.h"
#include "importers/pytorch/describe/call.h"
#include "importers/reader/words.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/json_get.h"

#include <inttypes.h>
#include <stdio.h>

static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static json_object *element(json_object *array, size_t index)
{
    return index < length_of(array) ? json_object_array_get_idx(array, index) : NULL;
}

static const char *text_at(json_object *array, size_t index)
{
    json_object *value = element(array, index);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

/* PyTorch writes -1 for what it does not know, so the sign is the description's to judge. */
static exectime_status *add_numbers(xt_pytorch_inputs *room, json_object *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_object *value = element(list, i);
        int64_t *number = &room->numbers[room->number_count++];
        if (json_object_is_type(value, json_type_int))
            *number = json_object_get_int64(value);
        else
            XT_TRY(xt_json_as_integer(value, "a dimension or a stride", INT64_MAX, number));
    }
    return NULL;
}

/* Its pointers are set later, as the numbers may yet move. Till then, `strides` is a flag. */
static exectime_status *add_input(xt_pytorch_inputs *room, exectime_pytorch_input input,
                                  json_object *dims, json_object *strides)
{
    static const int64_t some;
    input.rank = length_of(dims);
    input.strides = input.rank && length_of(strides) == input.rank ? &some : NULL;
    XT_TRY(XT_RESERVE(room->inputs, room->capacity, room->count + 1));
    XT_TRY(
        XT_RESERVE(room->numbers, room->number_capacity, room->number_count + 2 * input.rank + 1));
    room->inputs[room->count++] = input;
    XT_TRY(add_numbers(room, dims, input.rank));
    return add_numbers(room, strides, input.strides ? input.rank : 0);
}

static exectime_status *read_inputs(xt_pytorch_inputs *room, json_object *args)
{
    json_object *all_dims = xt_json_find(args, "Input Dims");
    json_object *all_strides = xt_json_find(args, "Input Strides");
    json_object *types = xt_json_find(args, "Input type");
    json_object *values = xt_json_find(args, "Concrete Inputs");
    room->count = room->number_count = 0;
    for (size_t i = 0; i < length_of(all_dims); i++) {
        exectime_pytorch_input input = {i, text_at(types, i), .value = text_at(values, i)};
        json_object *dims = element(all_dims, i);
        json_object *strides = element(all_strides, i);
        bool is_list = json_object_is_type(element(dims, 0), json_type_array);
        if (!is_list)
            XT_TRY(add_input(room, input, dims, strides));
        for (size_t member = 0; is_list && member < length_of(dims); member++)
            XT_TRY(add_input(room, input, element(dims, member), element(strides, member)));
    }
    const int64_t *numbers = room->numbers;
    for (size_t i = 0; i < room->count; i++) {
        exectime_pytorch_input *input = &room->inputs[i];
        input->dims = numbers;
        numbers += input->rank;
        input->strides = input->strides ? numbers : NULL;
        numbers += input->strides ? input->rank : 0;
    }
    return NULL;
}

static exectime_status *sign(xt_chrome_catalog *catalog, const char *name,
                             const xt_pytorch_inputs *room)
{
    XT_TRY(xt_chrome_catalog_sign_text(catalog, name));
    for (size_t i = 0; i < room->count; i++) {
        const exectime_pytorch_input *input = &room->inputs[i];
        const size_t numbers = input->strides ? 2 * input->rank : input->rank;
        const uint32_t counts[] = {(uint32_t)input->position, (uint32_t)input->rank,
                                   (uint32_t)numbers};
        XT_TRY(xt_chrome_catalog_sign(catalog, counts, sizeof counts));
        XT_TRY(xt_chrome_catalog_sign_text(catalog, input->type));
        XT_TRY(xt_chrome_catalog_sign_text(catalog, input->value));
        XT_TRY(xt_chrome_catalog_sign(catalog, input->dims, numbers * sizeof *input->dims));
    }
    return NULL;
}

static void repair(const char *given, char name[XT_MAX_NAME_BYTES + 1])
{
    snprintf(name, XT_MAX_NAME_BYTES + 1, "%s", given);
    xt_name_repair(name);
    if (!name[0])
        stpcpy(name, "(no name)");
}

/* The shapes of a model's weights do not change with its inputs, its precision or its device. */
static exectime_status *note_weight(xt_chrome_catalog *catalog, const exectime_op *op)
{
    const bool is_table = strcmp(op->name, "aten::embedding") == 0;
    if (op->input_count < 2 ||
        !(is_table ||
          xt_is_one_of(op->name, (const char *[]){"aten::linear", "aten::convolution", NULL})))
        return NULL;
    const exectime_tensor *weight = &op->inputs[!is_table];
    char text[(XT_MAX_RANK + 1) * 21];
    char *end = stpcpy(text, op->name);
    for (size_t axis = 0; axis < weight->rank; axis++)
        end += snprintf(end, (size_t)(text + sizeof text - end), " %" PRId64, weight->dims[axis]);
    return xt_chrome_catalog_note_part(catalog, text);
}

exectime_status *xt_pytorch_read_op(xt_chrome_catalog *catalog, xt_pytorch_inputs *room,
                                    json_object *event, const xt_trace_op **op)
{
    const char *given;
    const char *label;
    XT_TRY(xt_json_get_text(event, "name", &given));
    json_object *args = xt_json_find(event, "args");
    XT_TRY(read_inputs(room, args));
    char collective[128];
    char group[24];
    if (strcmp(given, XT_TORCH_ANY_COLLECTIVE) == 0) {
        const char *kind = xt_chrome_text(args, "Collective name");
        snprintf(collective, sizeof collective, XT_TORCH_COLLECTIVE "%s", kind);
        given = kind[0] ? collective : given;
        /* Its other numbers, such as a sequence number, do not change its cost. */
        for (size_t i = 0; i < room->count; i++)
            room->inputs[i].value = "";
        snprintf(group, sizeof group, "%" PRIu64, xt_chrome_id(args, "Group size"));
        if (kind[0])
            XT_TRY(add_input(
                room, (exectime_pytorch_input){EXECTIME_PYTORCH_EXTRA, "Scalar", .value = group},
                NULL, NULL));
    }
    XT_TRY(sign(catalog, given, room));
    *op = xt_chrome_catalog_recall(catalog, &label);
    if (*op)
        return NULL;
    char name[XT_MAX_NAME_BYTES + 1];
    repair(given, name);
    exectime_op *described;
    XT_TRY(exectime_pytorch_op_new(name, room->inputs, room->count, &described));
    exectime_status *status = xt_chrome_catalog_add_op(catalog, described, op, &label);
    if (!status)
        status = note_weight(catalog, described);
    exectime_op_free(described);
    return status;
}

exectime_status *xt_pytorch_plain_op(xt_chrome_catalog *catalog, const char *name, uint64_t size,
                                     const xt_trace_op **op)
{
    const char *label;
    XT_TRY(xt_chrome_catalog_sign_text(catalog, name));
    XT_TRY(xt_chrome_catalog_sign(catalog, &size, sizeof size));
    *op = xt_chrome_catalog_recall(catalog, &label);
    if (*op)
        return NULL;
    char repaired[XT_MAX_NAME_BYTES + 1];
    repair(name, repaired);
    return xt_chrome_catalog_add_op(
        catalog, &(exectime_op){sizeof(exectime_op), repaired, .size = size}, op, &label);
}

void xt_pytorch_inputs_release(xt_pytorch_inputs *room)
{
    free(room->inputs);
    free(room->numbers);
}
