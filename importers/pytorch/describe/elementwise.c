/* Ops whose cost is the memory that they pass over. Their work is in elements. */
#include "importers/pytorch/describe/call.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/saturate.h"

static bool is_floating(const char *type)
{
    return strstr(type, "float") || strcmp(type, "double") == 0;
}

/* PyTorch's promotion: fractions over whole numbers, then tensors over scalars, then width. */
static unsigned precedence(const exectime_tensor *tensor)
{
    unsigned category = is_floating(tensor->type) ? 2 : strcmp(tensor->type, "bool") != 0;
    return category << 16 | (unsigned)(tensor->rank > 0) << 8 | xt_type_bits(tensor->type);
}

static void add_broadcast_output(xt_torch_call *call)
{
    const exectime_tensor *longest = &call->tensors[0].shape;
    const exectime_tensor *widest = longest;
    for (size_t i = 1; i < call->tensor_count; i++) {
        const exectime_tensor *tensor = &call->tensors[i].shape;
        longest = tensor->rank > longest->rank ? tensor : longest;
        widest = precedence(tensor) > precedence(widest) ? tensor : widest;
    }
    int64_t *dims = xt_torch_add_output(call, longest);
    /* A Python float arrives as a double of rank 0. */
    bool from_python = !widest->rank && longest->rank && strcmp(widest->type, "double") == 0;
    call->outputs[0].type = from_python ? "float" : widest->type;
    for (size_t i = 0; i < call->tensor_count; i++) {
        const exectime_tensor *tensor = &call->tensors[i].shape;
        for (size_t axis = 0; axis < tensor->rank; axis++)
            if (tensor->dims[axis] != 1)
                dims[longest->rank - tensor->rank + axis] = tensor->dims[axis];
    }
}

static bool same_strides(const xt_torch_tensor *a, const xt_torch_tensor *b)
{
    if (!a->strides || !b->strides)
        return true;
    for (size_t back = 1; back <= a->shape.rank && back <= b->shape.rank; back++)
        if (a->shape.dims[a->shape.rank - back] > 1 &&
            a->strides[a->shape.rank - back] != b->strides[b->shape.rank - back])
            return false;
    return true;
}

/* A kernel is vectorized only if all its tensors are laid out alike, without gaps. */
static void add_kernel_kind(xt_torch_call *call, const exectime_tensor *result)
{
    const xt_torch_tensor *first = NULL;
    bool broadcast = false;
    bool strided = false;
    for (size_t i = 0; i < call->tensor_count; i++) {
        const xt_torch_tensor *tensor = &call->tensors[i];
        if (!tensor->shape.rank)
            continue;
        if (xt_tensor_elements(&tensor->shape) != xt_tensor_elements(result)) {
            broadcast = true;
            continue;
        }
        first = first ? first : tensor;
        strided |= !xt_torch_is_dense(tensor) || !same_strides(first, tensor);
    }
    if (strided || broadcast)
        xt_torch_add_word(call, strided ? " strided" : " broadcast");
}

void xt_torch_elementwise(xt_torch_call *call)
{
    add_broadcast_output(call);
    add_kernel_kind(call, &call->outputs[0]);
    call->work = xt_tensor_elements(&call->outputs[0]);
}

/* Small whole powers and roots have kernels of their own. */
void xt_torch_power(xt_torch_call *call)
{
    static const char *const special[] = {"2", "3", "-1", "-2", "0.5", "-0.5"};
    xt_torch_elementwise(call);
    const char *exponent = call->argument_count > 1 ? call->arguments[1].value : NULL;
    for (size_t i = 0; exponent && i < XT_LENGTH(special); i++) {
        size_t length = strlen(special[i]);
        if (strncmp(exponent, special[i], length) == 0 &&
            (!exponent[length] || strcmp(exponent + length, ".") == 0))
            xt_torch_add_word(call, " exponent=%s", special[i]);
    }
}

void xt_torch_comparison(xt_torch_call *call)
{
    xt_torch_elementwise(call);
    call->outputs[0].type = "bool";
}

/* Its first input is the destination, so it has no other output. */
void xt_torch_copy(xt_torch_call *call)
{
    add_kernel_kind(call, &call->tensors[0].shape);
    xt_torch_fill(call);
}

void xt_torch_fill(xt_torch_call *call)
{
    call->work = xt_tensor_elements(&call->tensors[0].shape);
}

void xt_torch_like_first(xt_torch_call *call)
{
    xt_torch_add_output(call, &call->tensors[0].shape);
    call->work = xt_tensor_elements(&call->outputs[0]);
}

/* Counted from the front. False if the tensor has no such axis. */
static bool resolve_axis(const exectime_tensor *tensor, int64_t given, size_t *axis)
{
    int64_t rank = (int64_t)tensor->rank;
    if (given < -rank || given >= rank)
        return false;
    *axis = (size_t)(given < 0 ? given + rank : given);
    return true;
}

/* Marks the axes that the op runs along (all, if it names none), and says in the variant whether
 * they include the one along which memory runs. */
static void mark_axes(xt_torch_call *call, bool *marked)
{
    const xt_torch_tensor *input = &call->tensors[0];
    xt_torch_ints given = xt_torch_ints_named(call, "axes");
    for (size_t i = 0, axis; i < given.count; i++)
        if (resolve_axis(&input->shape, given.at[i], &axis))
            marked[axis] = true;
    int64_t axes[XT_MAX_RANK];
    size_t count = 0;
    size_t innermost = SIZE_MAX;
    for (size_t axis = 0; axis < input->shape.rank; axis++) {
        marked[axis] |= !given.count;
        if (marked[axis])
            axes[count++] = (int64_t)axis;
        if (input->shape.dims[axis] > 1 && (innermost == SIZE_MAX || !input->strides ||
                                            input->strides[axis] < input->strides[innermost]))
            innermost = axis;
    }
    if (innermost != SIZE_MAX && !marked[innermost])
        xt_torch_add_word(call, " across");
    if (count && count < input->shape.rank)
        xt_torch_add_ints(call, "axes", (int)strlen("axes"), axes, count);
}

void xt_torch_along_axis(xt_torch_call *call)
{
    bool marked[XT_MAX_RANK] = {false};
    mark_axes(call, marked);
    xt_torch_like_first(call);
}

void xt_torch_reduction(xt_torch_call *call)
{
    bool marked[XT_MAX_RANK] = {false};
    mark_axes(call, marked);
    const exectime_tensor *input = &call->tensors[0].shape;
    bool keep = xt_torch_int_named(call, "keep", 0, 0);
    int64_t *dims = xt_torch_add_output(call, input);
    size_t rank = 0;
    for (size_t axis = 0; axis < input->rank; axis++)
        if (!marked[axis] || keep)
            dims[rank++] = marked[axis] ? 1 : input->dims[axis];
    call->outputs[0].rank = rank;
    call->work = xt_tensor_elements(input);
}

void xt_torch_concatenation(xt_torch_call *call)
{
    /* An empty cache is joined as a tensor of rank 1, whatever the others' rank. */
    const exectime_tensor *like = &call->tensors[0].shape;
    for (size_t i = 1; i < call->tensor_count; i++)
        like = call->tensors[i].shape.rank > like->rank ? &call->tensors[i].shape : like;
    size_t axis;
    if (!resolve_axis(like, xt_torch_int_named(call, "axis", 0, 0), &axis))
        return;
    uint64_t extent = 0;
    bool dense = true;
    for (size_t i = 0; i < call->tensor_count; i++) {
        if (call->tensors[i].shape.rank == like->rank)
            extent = xt_add_count(extent, (uint64_t)call->tensors[i].shape.dims[axis]);
        dense &= xt_torch_is_dense(&call->tensors[i]);
    }
    xt_torch_add_output(call, like)[axis] = (int64_t)extent;
    call->work = xt_tensor_elements(&call->outputs[0]);
    if (!dense)
        xt_torch_add_word(call, " strided");
}

/* An op that reads only this many elements of its first tensor, which may be a huge table. */
static void look_up(xt_torch_call *call, uint64_t elements)
{
    call->work = elements;
    const int64_t count = (int64_t)elements;
    call->bytes =
        xt_torch_stored_bytes(&(xt_torch_tensor){{NULL, &count, 1}, .bits = call->tensors[0].bits});
    for (size_t i = 1; i < call->tensor_count; i++)
        call->bytes = xt_add_count(call->bytes, xt_torch_stored_bytes(&call->tensors[i]));
    call->bytes = xt_add_count(call->bytes, xt_tensor_bytes(&call->outputs[0]));
}

void xt_torch_gather(xt_torch_call *call)
{
    const xt_torch_tensor *index = xt_torch_tensor_named(call, "index", 0);
    if (!index)
        return;
    xt_torch_add_output(call, &index->shape);
    call->outputs[0].type = call->tensors[0].shape.type;
    look_up(call, xt_tensor_elements(&call->outputs[0]));
}

void xt_torch_selection(xt_torch_call *call)
{
    const exectime_tensor *input = &call->tensors[0].shape;
    const xt_torch_tensor *index = xt_torch_tensor_named(call, "index", 0);
    size_t axis;
    if (!index || !resolve_axis(input, xt_torch_int_named(call, "axis", 0, 0), &axis))
        return;
    xt_torch_add_output(call, input)[axis] = (int64_t)xt_tensor_elements(&index->shape);
    look_up(call, xt_tensor_elements(&call->outputs[0]));
}

void xt_torch_embedding(xt_torch_call *call)
{
    const xt_torch_tensor *table = xt_torch_tensor_named(call, "input", 2);
    const xt_torch_tensor *index = xt_torch_tensor_named(call, "index", 0);
    if (!table || !index || index->shape.rank == XT_MAX_RANK)
        return;
    xt_torch_add_output(call, &index->shape)[index->shape.rank] = table->shape.dims[1];
    call->outputs[0].type = table->shape.type;
    call->outputs[0].rank++;
    look_up(call, xt_tensor_elements(&call->outputs[0]));
}

void xt_torch_embedding_bag(xt_torch_call *call)
{
    const xt_torch_tensor *table = xt_torch_tensor_named(call, "input", 2);
    const xt_torch_tensor *index = xt_torch_tensor_named(call, "index", 1);
    const xt_torch_tensor *offsets = xt_torch_tensor_named(call, "offsets", 1);
    if (!table || !index || !offsets)
        return;
    const int64_t bags = offsets->shape.dims[0];
    xt_torch_add_output(call, &table->shape)[0] =
        bags - (bags && xt_torch_int_named(call, "last_offset", 0, 0));
    look_up(call,
            xt_multiply_count(xt_tensor_elements(&index->shape), (uint64_t)table->shape.dims[1]));
}
