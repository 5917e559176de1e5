#include "lowering.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ATTRIBUTES = 64 };

const Onnx__AttributeProto *find_attribute(struct lowering *lowering, const char *name,
                                           Onnx__AttributeProto__AttributeType type)
{
    for (size_t i = 0; i < lowering->proto->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = lowering->proto->attribute[i];
        if (attribute->name && strcmp(attribute->name, name) == 0 && attribute->type == type) {
            lowering->attributes_read |= UINT64_C(1) << i;
            return attribute;
        }
    }
    return NULL;
}

int64_t int_attribute(struct lowering *lowering, const char *name, int64_t otherwise)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(lowering, name, INT);
    return attribute ? attribute->i : otherwise;
}

static float float_attribute(struct lowering *lowering, const char *name, float otherwise)
{
    const Onnx__AttributeProto *attribute = ATTRIBUTE(lowering, name, FLOAT);
    return attribute ? attribute->f : otherwise;
}

/* `choices` is the rank, or one more where the axis may lie after the last dimension. */
static exectime_status *read_axis(struct lowering *lowering, int64_t otherwise, size_t choices,
                                  size_t *axis)
{
    int64_t given = int_attribute(lowering, "axis", otherwise);
    int64_t counted = given < 0 ? given + (int64_t)input(lowering, 0)->rank : given;
    REQUIRE(counted >= 0 && counted < (int64_t)choices, "its axis is missing or out of range");
    *axis = (size_t)counted;
    return NULL;
}

size_t input_value(const struct lowering *lowering, size_t number)
{
    return number < lowering->proto->n_input ? lowering->inputs[number] : NO_VALUE;
}

const exectime_tensor *input(const struct lowering *lowering, size_t number)
{
    size_t value = input_value(lowering, number);
    return value == NO_VALUE ? NULL : lowering->model->values[value].tensor;
}

const exectime_tensor *output(const struct lowering *lowering)
{
    return lowering->model->values[lowering->node->output].tensor;
}

exectime_status *expect_output(const struct lowering *lowering, const int64_t *dims, size_t rank)
{
    const exectime_tensor *declared = output(lowering);
    REQUIRE(declared->rank == rank, "its output is declared with %zu dimensions, but has %zu",
            declared->rank, rank);
    for (size_t i = 0; i < rank; i++)
        REQUIRE(declared->dims[i] == dims[i],
                "dimension %zu of its output is declared as %lld, but comes to %lld", i,
                (long long)declared->dims[i], (long long)dims[i]);
    return NULL;
}

struct kernel *add_kernel(struct lowering *lowering, enum kernel_kind kind, int count, size_t a)
{
    struct kernel *kernel = &lowering->node->kernels[lowering->node->kernel_count++];
    *kernel = (struct kernel){
        .kind = kind, .count = count, .values = {a, NO_VALUE, NO_VALUE, lowering->node->output}};
    return kernel;
}

/* Dimensions line up from the last. One that a tensor lacks is 1. */
static int64_t aligned_dim(const exectime_tensor *tensor, size_t axis, size_t rank)
{
    return tensor && axis + tensor->rank >= rank ? tensor->dims[axis + tensor->rank - rank] : 1;
}

exectime_status *add_broadcast(struct lowering *lowering, size_t a, const exectime_tensor *a_shape,
                               size_t b)
{
    const exectime_tensor *out = output(lowering);
    const exectime_tensor *b_shape = b == NO_VALUE ? NULL : lowering->model->values[b].tensor;
    REQUIRE(a_shape->rank <= out->rank, "an input has more dimensions than the output");
    struct kernel *kernel = add_kernel(lowering, KERNEL_ADD, elements(out), a);
    kernel->values[B] = b;
    struct broadcast *shape = &kernel->parameters.broadcast;
    *shape = (struct broadcast){.rank = 1, .dims = {1}};
    int a_left = elements(a_shape), b_left = b_shape ? elements(b_shape) : 1;
    for (size_t axis = 0; axis < out->rank; axis++) {
        int dim = (int)out->dims[axis], a_dim = (int)aligned_dim(a_shape, axis, out->rank);
        int b_dim = (int)aligned_dim(b_shape, axis, out->rank), last = shape->rank - 1;
        REQUIRE((a_dim == dim || a_dim == 1) && (b_dim == dim || b_dim == 1),
                "its inputs do not broadcast to its output");
        if (dim == 1)
            continue;
        /* Adjacent dimensions that broadcast alike become one dimension, so that inner loops are
         * long. */
        bool alike = (a_dim == 1) == !shape->a_steps[last] && (b_dim == 1) == !shape->b_steps[last];
        if (!alike && shape->dims[last] > 1) {
            REQUIRE(shape->rank < MAX_RANK, "it broadcasts over too many dimensions");
            shape->dims[last = shape->rank++] = 1;
        }
        shape->dims[last] *= dim;
        shape->a_steps[last] = a_dim == 1 ? 0 : (a_left /= dim);
        shape->b_steps[last] = b_dim == 1 ? 0 : (b_left /= dim);
    }
    return NULL;
}

static exectime_status *lower_add(struct lowering *lowering)
{
    const exectime_tensor *a = input(lowering, 0), *b = input(lowering, 1);
    size_t rank = a->rank > b->rank ? a->rank : b->rank;
    int64_t dims[MAX_DIMS];
    for (size_t axis = 0; axis < rank; axis++)
        dims[axis] = aligned_dim(aligned_dim(a, axis, rank) == 1 ? b : a, axis, rank);
    TRY(expect_output(lowering, dims, rank));
    return add_broadcast(lowering, input_value(lowering, 0), a, input_value(lowering, 1));
}

static exectime_status *add_clip(struct lowering *lowering, float low, float high)
{
    const exectime_tensor *x = input(lowering, 0);
    struct kernel *kernel =
        add_kernel(lowering, KERNEL_CLIP, elements(x), input_value(lowering, 0));
    kernel->parameters.bounds = (struct bounds){low, high};
    for (size_t bound = B; bound <= C; bound++) {
        const exectime_tensor *given = input(lowering, bound);
        REQUIRE(!given || elements(given) == 1, "its bounds are not scalars");
        kernel->values[bound] = input_value(lowering, bound);
    }
    return expect_output(lowering, x->dims, x->rank);
}

static exectime_status *lower_relu(struct lowering *lowering)
{
    return add_clip(lowering, 0, INFINITY);
}

static exectime_status *lower_clip(struct lowering *lowering)
{
    return add_clip(lowering, float_attribute(lowering, "min", -FLT_MAX),
                    float_attribute(lowering, "max", FLT_MAX));
}

static void add_copy(struct lowering *lowering, size_t number, struct rows rows)
{
    add_kernel(lowering, KERNEL_COPY, elements(input(lowering, number)),
               input_value(lowering, number))
        ->parameters.rows = rows;
}

static exectime_status *lower_concat(struct lowering *lowering)
{
    const exectime_tensor *out = output(lowering);
    size_t axis;
    TRY(read_axis(lowering, lowering->opset < 4 ? 1 : INT64_MAX, out->rank, &axis));
    int64_t offset = 0, step = elements_between(out, axis, out->rank);
    for (size_t i = 0; i < lowering->proto->n_input; i++) {
        const exectime_tensor *part = input(lowering, i);
        REQUIRE(part && part->rank == out->rank, "input %zu does not fit its output", i);
        for (size_t j = 0; j < out->rank; j++)
            REQUIRE(j == axis || part->dims[j] == out->dims[j], "input %zu does not fit its output",
                    i);
        int length = elements_between(part, axis, part->rank);
        add_copy(lowering, i, (struct rows){length, (int)step, (int)offset});
        offset += length;
    }
    REQUIRE(offset == step, "its inputs do not add up to its output");
    return NULL;
}

/* For the ops that change at most the shape, which the model has already worked out. */
static exectime_status *lower_copy(struct lowering *lowering)
{
    int count = elements(input(lowering, 0));
    REQUIRE(count == elements(output(lowering)), "its input and output differ in size");
    add_copy(lowering, 0, (struct rows){count, count, 0});
    return NULL;
}

static exectime_status *lower_reshape(struct lowering *lowering)
{
    int_attribute(lowering, "allowzero", 0);
    return lower_copy(lowering);
}

static exectime_status *lower_flatten(struct lowering *lowering)
{
    const exectime_tensor *x = input(lowering, 0);
    size_t axis;
    TRY(read_axis(lowering, 1, x->rank + 1, &axis));
    int64_t dims[] = {elements_between(x, 0, axis), elements_between(x, axis, x->rank)};
    TRY(expect_output(lowering, dims, 2));
    return lower_copy(lowering);
}

static exectime_status *lower_gemm(struct lowering *lowering)
{
    const exectime_tensor *a = input(lowering, 0), *b = input(lowering, 1), *c = input(lowering, 2);
    REQUIRE(a->rank == 2 && b->rank == 2, "its inputs are not matrices");
    struct product p = {.groups = 1,
                        .transpose_a = int_attribute(lowering, "transA", 0) != 0,
                        .transpose_b = int_attribute(lowering, "transB", 0) != 0,
                        .alpha = float_attribute(lowering, "alpha", 1),
                        .beta = float_attribute(lowering, "beta", 1)};
    int_attribute(lowering, "broadcast", 0); /* before opset 7, it switched broadcasting on */
    p.m = (int)a->dims[p.transpose_a];
    p.k = (int)a->dims[!p.transpose_a];
    p.n = (int)b->dims[!p.transpose_b];
    REQUIRE(b->dims[p.transpose_b] == p.k, "its matrices do not fit each other");
    TRY(expect_output(lowering, (int64_t[]){p.m, p.n}, 2));
    if (c)
        TRY(add_broadcast(lowering, input_value(lowering, 2), c, NO_VALUE));
    else
        p.beta = 0;
    struct kernel *kernel = add_kernel(lowering, KERNEL_PRODUCT, 1, input_value(lowering, 0));
    kernel->values[B] = input_value(lowering, 1);
    kernel->parameters.product = p;
    return NULL;
}

static exectime_status *lower_softmax(struct lowering *lowering)
{
    const exectime_tensor *x = input(lowering, 0);
    bool flattens = lowering->opset < 13; /* over all dimensions from the axis on */
    size_t axis;
    TRY(read_axis(lowering, flattens ? 1 : -1, x->rank, &axis));
    size_t end = flattens ? x->rank : axis + 1;
    struct reduction along = {elements_between(x, axis, end), elements_between(x, end, x->rank)};
    add_kernel(lowering, KERNEL_SOFTMAX, elements(x) / along.length, input_value(lowering, 0))
        ->parameters.reduction = along;
    return expect_output(lowering, x->dims, x->rank);
}

static const struct op_form {
    const char *name;
    exectime_status *(*lower)(struct lowering *lowering);
    size_t required_inputs, max_inputs;
} forms[] = {
    {"Add", lower_add, 2, 2},
    {"AveragePool", lower_average_pool, 1, 1},
    {"Clip", lower_clip, 1, 3},
    {"Concat", lower_concat, 1, SIZE_MAX},
    {"Constant", NULL, 0, 0},
    {"Conv", lower_conv, 2, 3},
    {"Flatten", lower_flatten, 1, 1},
    {"Gemm", lower_gemm, 2, 3},
    {"GlobalAveragePool", lower_global_average_pool, 1, 1},
    {"Identity", lower_copy, 1, 1},
    {"MaxPool", lower_max_pool, 1, 1},
    {"ReduceMean", lower_reduce_mean, 1, 2},
    {"Relu", lower_relu, 1, 1},
    {"Reshape", lower_reshape, 2, 2},
    {"Softmax", lower_softmax, 1, 1},
};

static const struct op_form *form_of(const Onnx__NodeProto *proto)
{
    if (!proto->op_type || !is_onnx_domain(proto->domain))
        return NULL;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (strcmp(forms[i].name, proto->op_type) == 0)
            return &forms[i];
    return NULL;
}

bool is_onnx_domain(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

bool can_lower(const Onnx__NodeProto *proto)
{
    return form_of(proto) != NULL;
}

static exectime_status *check_operands(const struct lowering *lowering, const struct op_form *form)
{
    size_t count = lowering->proto->n_input;
    REQUIRE(count <= form->max_inputs, "it has %zu inputs", count);
    for (size_t i = 0; i < form->required_inputs; i++)
        REQUIRE(input(lowering, i), "it lacks input %zu", i);
    /* The second input of these is a shape or axes, which no kernel reads. */
    bool data_only_first = form->lower == lower_reshape || form->lower == lower_reduce_mean;
    for (size_t i = 0; i < (data_only_first ? 1 : count); i++)
        REQUIRE(!input(lowering, i) || is_float(input(lowering, i)),
                "input %zu is %s, and only float is computed", i, input(lowering, i)->type);
    REQUIRE(is_float(output(lowering)), "its output is %s, and only float is computed",
            output(lowering)->type);
    return NULL;
}

exectime_status *lower(struct lowering *lowering)
{
    const Onnx__NodeProto *proto = lowering->proto;
    const struct op_form *form = form_of(proto);
    if (!form->lower)
        return NULL;
    TRY(check_operands(lowering, form));
    REQUIRE(proto->n_attribute <= MAX_ATTRIBUTES, "it has %zu attributes", proto->n_attribute);
    /* No op needs more kernels than one for each input, and one besides. */
    if (!(lowering->node->kernels = calloc(proto->n_input + 1, sizeof(struct kernel))))
        return NO_MEMORY();
    TRY(form->lower(lowering));
    for (size_t i = 0; i < proto->n_attribute; i++)
        REQUIRE(lowering->attributes_read >> i & 1, "its attribute '%s' is not supported",
                proto->attribute[i]->name ? proto->attribute[i]->name : "");
    return NULL;
}
