#include "importers/onnx/dims.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DIMS 1024
#define DIGITS "0123456789"

typedef Onnx__TensorShapeProto__Dimension declared_dim;

struct xt_onnx_dim {
    const char *name; /* its text may go on past `length` */
    size_t length;
    int64_t value; /* -1 while it is not set */
    bool of_input;
};

const Onnx__TensorShapeProto *xt_onnx_declared_shape(const Onnx__TypeProto *type)
{
    bool is_tensor = type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return is_tensor && type->tensor_type ? type->tensor_type->shape : NULL;
}

static struct xt_onnx_dim *find(const xt_onnx_dims *dims, const char *name, size_t length)
{
    for (size_t i = 0; i < dims->count; i++)
        if (dims->items[i].length == length && memcmp(dims->items[i].name, name, length) == 0)
            return &dims->items[i];
    return NULL;
}

static int64_t value_of(const xt_onnx_dims *dims, const char *name, size_t length)
{
    const struct xt_onnx_dim *dim = find(dims, name, length);
    return dim ? dim->value : -1;
}

/* -1 unless the text is digits alone. */
static int64_t read_number(const char *text, size_t length)
{
    errno = 0;
    int64_t number = length && strspn(text, DIGITS) == length ? strtoll(text, NULL, 10) : -1;
    return errno ? -1 : number;
}

/* Moves to the next name or number of an expression, and returns its length. */
static size_t next_term(const char **at)
{
    *at += strspn(*at, " ");
    return strcspn(*at, " +-*");
}

static int64_t evaluate(const xt_onnx_dims *dims, const char *at)
{
    int64_t sum = 0;
    for (int64_t product = 1;;) {
        size_t length = next_term(&at);
        int64_t term = read_number(at, length);
        term = term < 0 ? value_of(dims, at, length) : term;
        if (term < 0 || __builtin_mul_overflow(product, term, &product))
            return -1;
        at += length;
        at += strspn(at, " ");
        char sign = *at++;
        if (sign == '*')
            continue;
        if (__builtin_add_overflow(sum, product, &sum) || (sign && sign != '+' && sign != '-'))
            return -1;
        if (!sign)
            return sum < 0 ? -1 : sum;
        product = sign == '-' ? -1 : 1;
    }
}

static bool is_fixed(const declared_dim *dim)
{
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
           dim->dim_value >= 0;
}

/* Some exporters write one placeholder for dimensions that have nothing to do with each other. */
static const char *name_of(const char *tensor, size_t axis, const declared_dim *dim,
                           char room[XT_MAX_NAME_BYTES])
{
    if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM &&
        dim->dim_param[0] && strcmp(dim->dim_param, "?") != 0 &&
        strcmp(dim->dim_param, "None") != 0 && strcmp(dim->dim_param, "-1") != 0)
        return dim->dim_param;
    snprintf(room, XT_MAX_NAME_BYTES, "%s:%zu", tensor, axis);
    return room;
}

int64_t xt_onnx_dims_extent(const xt_onnx_dims *dims, const char *tensor, size_t axis,
                            const declared_dim *declared)
{
    if (is_fixed(declared))
        return declared->dim_value;
    char room[XT_MAX_NAME_BYTES];
    const char *name = name_of(tensor, axis, declared, room);
    int64_t value = value_of(dims, name, strlen(name));
    /* Optimum names a decoder's mask for one new token, though it takes any number of them. */
    if (value < 0 && strcmp(name, "past_sequence_length + 1") == 0)
        value = evaluate(dims, "past_sequence_length + sequence_length");
    return value >= 0 || name == room ? value : evaluate(dims, name);
}

static exectime_status *add(xt_onnx_dims *dims, struct xt_onnx_dim dim)
{
    if (dims->count == MAX_DIMS)
        return xt_error(EXECTIME_ERROR_LIMIT,
                        "there are more than the limit of %d dimensions to set", MAX_DIMS);
    dims->items[dims->count++] = dim;
    return NULL;
}

static exectime_status *add_given(xt_onnx_dims *dims, const char *text)
{
    const char *equals = text ? strrchr(text, '=') : NULL;
    int64_t value = equals && equals > text ? read_number(equals + 1, strlen(equals + 1)) : -1;
    if (value < 0)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a dimension is set as NAME=N, not as \"%.200s\"",
                        text ? text : "");
    struct xt_onnx_dim dim = {text, (size_t)(equals - text), value, false};
    if (find(dims, dim.name, dim.length))
        return xt_error(EXECTIME_ERROR_ARGUMENT, "the dimension \"%.*s\" is set twice",
                        (int)dim.length, text);
    return add(dims, dim);
}

static exectime_status *note_name(xt_onnx_dims *dims, const char *name, size_t length,
                                  xt_arena *arena)
{
    struct xt_onnx_dim *known = find(dims, name, length);
    if (known) {
        known->of_input = true;
        return NULL;
    }
    char *copy;
    if (!XT_ARENA_NEW(arena, copy, length + 1))
        return xt_no_memory();
    return add(dims, (struct xt_onnx_dim){memcpy(copy, name, length), length, -1, true});
}

/* A sum or a product asks for its terms, unless it was set as a whole. */
static exectime_status *note_open(xt_onnx_dims *dims, const char *name, xt_arena *arena)
{
    if (!strpbrk(name, "+*") || strpbrk(name, "(/:") || strstr(name, "**") ||
        find(dims, name, strlen(name)))
        return note_name(dims, name, strlen(name), arena);
    for (const char *at = name; *at;) {
        size_t length = next_term(&at);
        if (length && read_number(at, length) < 0)
            XT_TRY(note_name(dims, at, length, arena));
        at += length ? length : *at != '\0';
    }
    return NULL;
}

static bool has_default(const Onnx__GraphProto *graph, const char *input)
{
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (graph->initializer[i]->name && strcmp(graph->initializer[i]->name, input) == 0)
            return true;
    return false;
}

static exectime_status *note_input(xt_onnx_dims *dims, const Onnx__GraphProto *graph,
                                   const Onnx__ValueInfoProto *input, xt_arena *arena)
{
    const Onnx__TensorShapeProto *shape = xt_onnx_declared_shape(input->type);
    for (size_t axis = 0; shape && input->name && axis < shape->n_dim; axis++) {
        char room[XT_MAX_NAME_BYTES];
        if (!is_fixed(shape->dim[axis]) && !has_default(graph, input->name))
            XT_TRY(note_open(dims, name_of(input->name, axis, shape->dim[axis], room), arena));
    }
    return NULL;
}

/* Returns how many it listed. */
static size_t list(const xt_onnx_dims *dims, bool unset_only, char *text, size_t size)
{
    size_t count = 0;
    text[0] = '\0';
    for (const struct xt_onnx_dim *dim = dims->items; dim < dims->items + dims->count; dim++) {
        if (!dim->of_input || (unset_only && dim->value >= 0))
            continue;
        size_t used = strlen(text);
        const char *quote = strcspn(dim->name, " ()*[]$") < dim->length ? "'" : "";
        snprintf(text + used, size - used, " --dim %s%.*s%s=N", quote, (int)dim->length, dim->name,
                 quote);
        count++;
    }
    return count;
}

/* Such as ", as in ids[1,s53]", since a name like that says nothing by itself. */
static void show_open_input(const xt_onnx_dims *dims, const Onnx__GraphProto *graph, char *text,
                            size_t size)
{
    bool is_open = false;
    for (size_t i = 0; !is_open && i < graph->n_input; i++) {
        const char *input = graph->input[i]->name;
        const Onnx__TensorShapeProto *shape = xt_onnx_declared_shape(graph->input[i]->type);
        if (!shape || !input || has_default(graph, input))
            continue;
        snprintf(text, size, ", as in %.200s", input);
        for (size_t axis = 0; axis < shape->n_dim; axis++) {
            char room[XT_MAX_NAME_BYTES];
            int64_t extent = xt_onnx_dims_extent(dims, input, axis, shape->dim[axis]);
            snprintf(room, sizeof room, "%" PRId64, extent);
            is_open |= extent < 0;
            size_t used = strlen(text);
            snprintf(text + used, size - used, "%c%.64s%s", axis ? ',' : '[',
                     extent < 0 ? name_of(input, axis, shape->dim[axis], room) : room,
                     axis + 1 == shape->n_dim ? "]" : "");
        }
    }
    if (!is_open)
        text[0] = '\0';
}

exectime_status *xt_onnx_dims_read(xt_onnx_dims *dims, const exectime_onnx_options *options,
                                   const Onnx__GraphProto *graph, xt_arena *arena)
{
    if (options->dim_count && !options->dims)
        return xt_null_argument("exectime_onnx_options.dims");
    if (!XT_ARENA_NEW(arena, dims->items, MAX_DIMS))
        return xt_no_memory();
    for (size_t i = 0; i < options->dim_count; i++)
        XT_TRY(add_given(dims, options->dims[i]));
    for (size_t i = 0; i < graph->n_input; i++)
        XT_TRY(note_input(dims, graph, graph->input[i], arena));
    char names[4096];
    for (const struct xt_onnx_dim *dim = dims->items; dim < dims->items + dims->count; dim++)
        if (!dim->of_input)
            return xt_error(
                EXECTIME_ERROR_ARGUMENT, "its inputs have no dimension \"%.*s\": %s%s",
                (int)dim->length, dim->name,
                list(dims, false, names, sizeof names) ? "it takes" : "they are all fixed", names);
    if (!list(dims, true, names, sizeof names))
        return NULL;
    char example[512];
    show_open_input(dims, graph, example, sizeof example);
    return xt_error(EXECTIME_ERROR_FORMAT, "its inputs have dimensions that are not set%s: add%s",
                    example, names);
}
