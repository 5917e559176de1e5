#include "libprofiler/model/shape.h"

#include "libprofiler/base/error.h"

#include <stdlib.h>

#define MAX_DIGITS 19

/* In place of printf, which would be most of the cost of a query by shape. */
static char *put_dimension(char *end, int64_t dimension)
{
    char digits[MAX_DIGITS];
    size_t count = 0;
    do {
        digits[count++] = (char)('0' + dimension % 10);
        dimension /= 10;
    } while (dimension);
    while (count)
        *end++ = digits[--count];
    return end;
}

static char *put_tensors(char *end, const exectime_tensor *tensors, size_t count)
{
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        if (!tensors[i].type)
            continue;
        end = stpcpy(stpcpy(end, separator), tensors[i].type);
        separator = ",";
        *end++ = '[';
        for (size_t axis = 0; axis < tensors[i].rank; axis++) {
            if (axis)
                *end++ = ',';
            end = put_dimension(end, tensors[i].dims[axis]);
        }
        *end++ = ']';
    }
    return end;
}

exectime_status *xt_shape_format(const exectime_op *op, char **shape)
{
    size_t room = sizeof "-> " + (op->variant ? strlen(op->variant) : 0);
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        if (tensor->type)
            room += strlen(tensor->type) + sizeof ",[]" + tensor->rank * (MAX_DIGITS + 1);
    }
    char *end = *shape = malloc(room);
    if (!end)
        return xt_no_memory();
    if (xt_op_has_shape(op)) {
        end = stpcpy(put_tensors(end, op->inputs, op->input_count), "->");
        end = put_tensors(end, op->outputs, op->output_count);
        if (op->variant && op->variant[0])
            end = stpcpy(stpcpy(end, " "), op->variant);
    }
    *end = '\0';
    return NULL;
}

/* Types are cut out of a copy of the text, in place. */
typedef struct parser {
    char *at;
    exectime_tensor *next_tensor;
    int64_t *next_dimension;
} parser;

static bool skip(parser *text, char expected)
{
    if (*text->at != expected)
        return false;
    text->at++;
    return true;
}

static bool parse_dimension(parser *text)
{
    size_t length = strspn(text->at, "0123456789");
    if (!length || length > MAX_DIGITS || (length > 1 && text->at[0] == '0'))
        return false;
    uint64_t value = strtoull(text->at, &text->at, 10);
    *text->next_dimension++ = (int64_t)value;
    return value <= INT64_MAX;
}

static bool parse_tensor(parser *text)
{
    exectime_tensor tensor = {.type = text->at, .dims = text->next_dimension};
    size_t length = xt_type_name_length(text->at);
    text->at += length;
    if (!length || length > XT_MAX_TYPE_BYTES || !skip(text, '['))
        return false;
    text->at[-1] = '\0';
    for (; !skip(text, ']'); tensor.rank++)
        if (tensor.rank == XT_MAX_RANK || (tensor.rank && !skip(text, ',')) ||
            !parse_dimension(text))
            return false;
    *text->next_tensor++ = tensor;
    return true;
}

static bool parse_tensors(parser *text, const exectime_tensor **tensors, size_t *count)
{
    *tensors = text->next_tensor;
    if (!xt_type_name_length(text->at))
        return true;
    do {
        if (!parse_tensor(text))
            return false;
        ++*count;
    } while (skip(text, ','));
    return true;
}

static bool parse_shape(parser *text, exectime_op *op)
{
    if (!*text->at)
        return true;
    if (!parse_tensors(text, &op->inputs, &op->input_count) || !skip(text, '-') ||
        !skip(text, '>') || !parse_tensors(text, &op->outputs, &op->output_count))
        return false;
    if (!skip(text, ' '))
        return !*text->at;
    op->variant = text->at;
    return *text->at;
}

exectime_status *xt_shape_parse(const char *shape, exectime_op **op)
{
    size_t length = 0;
    size_t brackets = 0;
    size_t commas = 0;
    for (; shape[length]; length++) {
        brackets += shape[length] == '[';
        commas += shape[length] == ',';
    }
    size_t most_dimensions = brackets + commas;
    *op = calloc(1, sizeof **op + brackets * sizeof(exectime_tensor) +
                        most_dimensions * sizeof(int64_t) + length + 1);
    if (!*op)
        return xt_no_memory();
    (*op)->struct_size = sizeof **op;
    parser text = {.next_tensor = (exectime_tensor *)(*op + 1)};
    text.next_dimension = (int64_t *)(text.next_tensor + brackets);
    char *copy = text.at = memcpy(text.next_dimension + most_dimensions, shape, length + 1);
    if (parse_shape(&text, *op))
        return NULL;
    size_t place = (size_t)(text.at - copy) + 1;
    free(*op);
    *op = NULL;
    return xt_error(EXECTIME_ERROR_FORMAT,
                    "the shape is not like \"float[1,8]->float[1,8] variant\" at byte %zu", place);
}
