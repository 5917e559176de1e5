/* Lowering ReduceMean, which PyTorch's default exporter writes for a global pool. */
#include "lowering.h"

#include <string.h>

struct axes {
    int64_t values[MAX_DIMS];
    size_t count;
};

static exectime_status *copy_axes(const void *values, size_t count, struct axes *axes)
{
    REQUIRE(count <= MAX_DIMS, "it has %zu axes", count);
    axes->count = count;
    if (count)
        memcpy(axes->values, values, count * sizeof *axes->values);
    return NULL;
}

static exectime_status *copy_tensor(const Onnx__TensorProto *tensor, struct axes *axes)
{
    REQUIRE(tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__INT64 && !tensor->n_external_data,
            "its axes are not int64 numbers within the model's file");
    return tensor->has_raw_data
               ? copy_axes(tensor->raw_data.data, tensor->raw_data.len / sizeof(int64_t), axes)
               : copy_axes(tensor->int64_data, tensor->n_int64_data, axes);
}

/* Before opset 18 they are an attribute, and since then a constant input. */
static exectime_status *read_axes(struct lowering *lowering, struct axes *axes)
{
    const Onnx__AttributeProto *listed = ATTRIBUTE(lowering, "axes", INTS);
    if (!input(lowering, 1))
        return listed ? copy_axes(listed->ints, listed->n_ints, axes) : NULL;
    const Onnx__GraphProto *graph = lowering->graph;
    const char *name = lowering->proto->input[1];
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (graph->initializer[i]->name && strcmp(graph->initializer[i]->name, name) == 0)
            return copy_tensor(graph->initializer[i], axes);
    for (size_t i = 0; i < graph->n_node; i++) {
        struct lowering writer = {.proto = graph->node[i]};
        if (!writer.proto->n_output || strcmp(writer.proto->output[0], name) != 0 ||
            writer.proto->n_attribute != 1)
            continue;
        const Onnx__AttributeProto *tensor = ATTRIBUTE(&writer, "value", TENSOR);
        if (tensor && tensor->t)
            return copy_tensor(tensor->t, axes);
        if ((listed = ATTRIBUTE(&writer, "value_ints", INTS)))
            return copy_axes(listed->ints, listed->n_ints, axes);
    }
    return FAIL(UNSUPPORTED, "its axes are not constant");
}

exectime_status *lower_reduce_mean(struct lowering *lowering)
{
    const exectime_tensor *x = input(lowering, 0);
    struct axes axes = {0};
    TRY(read_axes(lowering, &axes));
    bool keeps_dims = int_attribute(lowering, "keepdims", 1);
    bool reduces_all = !int_attribute(lowering, "noop_with_empty_axes", 0) && !axes.count;
    bool reduced[MAX_DIMS] = {false};
    for (size_t i = 0; i < axes.count; i++) {
        int64_t axis = axes.values[i] < 0 ? axes.values[i] + (int64_t)x->rank : axes.values[i];
        REQUIRE(axis >= 0 && axis < (int64_t)x->rank, "an axis is out of range");
        reduced[axis] = true;
    }

    int64_t dims[MAX_DIMS];
    size_t rank = 0;
    struct reduction along = {1, 1};
    for (size_t axis = 0; axis < x->rank; axis++) {
        bool goes = reduces_all || reduced[axis];
        int dim = (int)x->dims[axis];
        REQUIRE(!goes || dim == 1 || along.step == 1, "its axes are not neighbours");
        if (goes)
            along.length *= dim;
        else if (along.length > 1)
            along.step *= dim;
        if (!goes || keeps_dims)
            dims[rank++] = goes ? 1 : dim;
    }
    add_kernel(lowering, KERNEL_MEAN, elements(x) / along.length, input_value(lowering, 0))
        ->parameters.reduction = along;
    return expect_output(lowering, dims, rank);
}
