/* Matrix products, recurrent layers and attention. Their work is in multiply-adds. */
#include "importers/pytorch/describe/call.h"

#include "libprofiler/base/saturate.h"

static int64_t from_end(const xt_torch_tensor *tensor, size_t back)
{
    return tensor->shape.dims[tensor->shape.rank - back];
}

/* Tensor cores load 16 bytes at a time. A matrix whose rows start anywhere else gets a kernel
 * that is several times slower. */
static bool has_aligned_rows(const xt_torch_tensor *matrix)
{
    size_t rank = matrix->shape.rank;
    if (rank < 2 || from_end(matrix, 1) < 2 || from_end(matrix, 2) < 2)
        return true;
    int64_t pitch = from_end(matrix, 1);
    if (matrix->strides)
        pitch = matrix->strides[matrix->strides[rank - 1] == 1 ? rank - 2 : rank - 1];
    return (uint64_t)pitch * xt_type_bits(matrix->shape.type) % 128 == 0;
}

static void finish_product(xt_torch_call *call, const xt_torch_tensor *left,
                           const xt_torch_tensor *right)
{
    xt_torch_tensor result = {.shape = call->outputs[0]};
    call->work = xt_multiply_count(xt_tensor_elements(&result.shape), (uint64_t)from_end(left, 1));
    if (!has_aligned_rows(left) || !has_aligned_rows(right) || !has_aligned_rows(&result))
        xt_torch_add_word(call, " unaligned");
}

void xt_torch_product(xt_torch_call *call)
{
    const xt_torch_tensor *left = xt_torch_tensor_named(call, "left", 1);
    const xt_torch_tensor *right = xt_torch_tensor_named(call, "right", 1);
    if (!left || !right)
        return;
    const xt_torch_tensor *longer = right->shape.rank > left->shape.rank ? right : left;
    const xt_torch_tensor *shorter = longer == left ? right : left;
    int64_t *dims = xt_torch_add_output(call, &longer->shape);
    for (size_t back = 3; back <= shorter->shape.rank; back++)
        if (from_end(shorter, back) != 1)
            dims[longer->shape.rank - back] = from_end(shorter, back);
    size_t rank = longer->shape.rank > 2 ? longer->shape.rank - 2 : 0;
    if (left->shape.rank > 1)
        dims[rank++] = from_end(left, 2);
    if (right->shape.rank > 1)
        dims[rank++] = from_end(right, 1);
    call->outputs[0].rank = rank;
    finish_product(call, left, right);
    /* A product of int8 or float8 has a wider result, whose type is not among the arguments. */
    if (left->bits <= 8)
        call->bytes = EXECTIME_UNKNOWN_BYTES;
}

void xt_torch_linear(xt_torch_call *call)
{
    const xt_torch_tensor *left = xt_torch_tensor_named(call, "left", 1);
    const xt_torch_tensor *weight = xt_torch_tensor_named(call, "right", 2);
    if (!left || !weight)
        return;
    xt_torch_add_output(call, &left->shape)[left->shape.rank - 1] = weight->shape.dims[0];
    finish_product(call, left, weight);
}

/* At each step of each sequence, every matrix of weights meets one vector. */
static uint64_t recurrent_work(const xt_torch_call *call, size_t first, size_t end)
{
    const xt_torch_tensor *input = xt_torch_tensor_named(call, "input", 2);
    if (!input || !from_end(input, 1))
        return 0;
    uint64_t weights = 0;
    for (size_t i = first; i < end && i < call->tensor_count; i++)
        if (call->tensors[i].shape.rank == 2)
            weights = xt_add_count(weights, xt_tensor_elements(&call->tensors[i].shape));
    return xt_multiply_count(xt_tensor_elements(&input->shape) / (uint64_t)from_end(input, 1),
                             weights);
}

/* All layers at once. Their states have rank 3, and their biases rank 1. */
void xt_torch_recurrence(xt_torch_call *call)
{
    call->work = recurrent_work(call, 1, SIZE_MAX);
    call->bytes = EXECTIME_UNKNOWN_BYTES;
}

/* One layer in one direction. Its two matrices follow the input. */
void xt_torch_recurrent_layer(xt_torch_call *call)
{
    const xt_torch_tensor *input = xt_torch_tensor_named(call, "input", 2);
    const xt_torch_tensor *weights = xt_torch_tensor_named(call, "state_weights", 2);
    if (!input || !weights)
        return;
    xt_torch_add_output(call, &input->shape)[input->shape.rank - 1] = from_end(weights, 1);
    call->work = recurrent_work(call, 1, 3);
}

/* Under a causal mask, query i meets the first i + 1 keys. Where the mask is aligned to the end
 * instead, the last query meets all of them. */
static uint64_t causal_scores(uint64_t queries, uint64_t keys, bool aligned_to_end)
{
    const uint64_t side = queries < keys ? queries : keys;
    const uint64_t rest = aligned_to_end ? keys - side : queries - side;
    return xt_add_count(xt_multiply_count(side, side + 1) / 2, xt_multiply_count(rest, side));
}

/* Each score takes part in `by_key` products over the keys' width and `by_value` over the values'.
 * Returns the query, or NULL. */
static const xt_torch_tensor *add_attention_work(xt_torch_call *call, uint64_t by_key,
                                                 uint64_t by_value)
{
    const xt_torch_tensor *query = xt_torch_tensor_named(call, "query", 2);
    const xt_torch_tensor *value = xt_torch_tensor_named(call, "value", 2);
    const xt_torch_tensor *by_time = xt_torch_tensor_named(call, "key_by_time", 3);
    const xt_torch_tensor *key = by_time ? by_time : xt_torch_tensor_named(call, "key", 2);
    if (!query || !key || !value || !from_end(query, 1))
        return NULL;
    uint64_t width = (uint64_t)from_end(query, 1);
    uint64_t queries = (uint64_t)from_end(query, by_time && query->shape.rank > 2 ? 3 : 2);
    uint64_t keys = (uint64_t)from_end(key, by_time ? 3 : 2);
    /* The efficient kernel's mask is a number, and 2 aligns it to the end as flash's is. */
    const int64_t causal = xt_torch_int_named(call, "causal_at_end", 0, 0)
                               ? 2
                               : xt_torch_int_named(call, "causal", 0, 0);
    if (causal)
        xt_torch_add_word(call, " causal");
    /* Sequences of different lengths may be packed end to end, with their bounds in a tensor. */
    if (!queries || xt_torch_tensor_named(call, "bounds", 1) ||
        xt_torch_lacks_value(call, "causal") || xt_torch_lacks_value(call, "causal_at_end"))
        return query;
    uint64_t scores = xt_multiply_count(xt_tensor_elements(&query->shape) / width / queries,
                                        causal ? causal_scores(queries, keys, causal == 2)
                                               : xt_multiply_count(queries, keys));
    call->work = xt_multiply_count(
        scores, xt_add_count(xt_multiply_count(width, by_key),
                             xt_multiply_count((uint64_t)from_end(value, 1), by_value)));
    return query;
}

void xt_torch_attention(xt_torch_call *call)
{
    const xt_torch_tensor *query = add_attention_work(call, 1, 1);
    if (query)
        xt_torch_add_output(call, &query->shape)[query->shape.rank - 1] =
            from_end(xt_torch_tensor_named(call, "value", 2), 1);
}

/* The scores again, and the gradients of the values, the scores, the queries and the keys. */
void xt_torch_attention_backward(xt_torch_call *call)
{
    const xt_torch_tensor *query = add_attention_work(call, 3, 2);
    /* The key and the value follow the query. */
    for (size_t i = 0; query && i < XT_TORCH_MAX_OUTPUTS; i++)
        xt_torch_add_output(call, &query[i].shape);
}
