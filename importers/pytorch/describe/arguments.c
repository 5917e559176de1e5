#include "importers/pytorch/describe/call.h"

#include "libprofiler/base/saturate.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const char *parse_int(const char *at, int64_t *value)
{
    if (strncmp(at, "True", 4) == 0 || strncmp(at, "False", 5) == 0) {
        *value = *at == 'T';
        return at + (*value ? 4 : 5);
    }
    char *end;
    errno = 0;
    *value = strtoll(at, &end, 10);
    return end == at || errno ? NULL : end;
}

xt_torch_ints xt_torch_parse_ints(const char *value)
{
    xt_torch_ints ints = {0};
    for (const char *at = value ? value : ""; *(at += strspn(at, "[], "));) {
        if (ints.count == XT_TORCH_MAX_LIST || !(at = parse_int(at, &ints.at[ints.count++])) ||
            !strchr("], ", *at))
            return (xt_torch_ints){0};
    }
    return ints;
}

static size_t position_of(const xt_torch_call *call, const char *name)
{
    size_t length = strlen(name);
    size_t position = 0;
    for (const char *at = call->signature; at; at = strchr(at, ' ')) {
        at += *at == ' ';
        if (strncmp(at, name, length) == 0 && strchr(" =", at[length]))
            return position;
        position = *at == '|' ? EXECTIME_PYTORCH_EXTRA : position + 1;
    }
    return SIZE_MAX;
}

xt_torch_ints xt_torch_ints_named(const xt_torch_call *call, const char *name)
{
    size_t position = position_of(call, name);
    for (size_t i = 0; i < call->argument_count; i++)
        if (call->arguments[i].position == position)
            return xt_torch_parse_ints(call->arguments[i].value);
    return (xt_torch_ints){0};
}

int64_t xt_torch_int_named(const xt_torch_call *call, const char *name, size_t axis,
                           int64_t fallback)
{
    xt_torch_ints ints = xt_torch_ints_named(call, name);
    return ints.count ? ints.at[axis < ints.count ? axis : 0] : fallback;
}

bool xt_torch_lacks_value(const xt_torch_call *call, const char *name)
{
    size_t position = position_of(call, name);
    for (size_t i = 0; i < call->argument_count; i++)
        if (call->arguments[i].position == position)
            return !xt_torch_parse_ints(call->arguments[i].value).count;
    return false;
}

const xt_torch_tensor *xt_torch_tensor_named(const xt_torch_call *call, const char *name,
                                             size_t least_rank)
{
    size_t position = position_of(call, name);
    for (size_t i = 0; i < call->tensor_count; i++)
        if (call->tensors[i].position == position)
            return call->tensors[i].shape.rank >= least_rank ? &call->tensors[i] : NULL;
    return NULL;
}

int64_t *xt_torch_add_output(xt_torch_call *call, const exectime_tensor *like)
{
    int64_t *dims = call->output_dims[call->output_count];
    for (size_t i = 0; i < like->rank; i++)
        dims[i] = like->dims[i];
    call->outputs[call->output_count++] = (exectime_tensor){like->type, dims, like->rank};
    return dims;
}

void xt_torch_add_word(xt_torch_call *call, const char *format, ...)
{
    size_t length = strlen(call->variant);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->variant + length, sizeof call->variant - length, format, arguments);
    va_end(arguments);
}

void xt_torch_add_ints(xt_torch_call *call, const char *name, int length, const int64_t *ints,
                       size_t count)
{
    xt_torch_add_word(call, " %.*s", length, name);
    for (size_t i = 0; i < count; i++)
        xt_torch_add_word(call, "%c%" PRId64, i ? ',' : '=', ints[i]);
}

/* The axes longer than 1, from the largest stride to the smallest. The others' strides say
 * nothing, and differ between equal tensors. */
static size_t order_axes(const xt_torch_tensor *tensor, size_t *order)
{
    size_t count = 0;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++) {
        if (tensor->shape.dims[axis] < 2)
            continue;
        size_t place = count++;
        for (; place && tensor->strides[order[place - 1]] < tensor->strides[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    return count;
}

uint64_t xt_torch_stored_bytes(const xt_torch_tensor *tensor)
{
    uint64_t bits = tensor->bits;
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        if (!tensor->strides || tensor->strides[axis] || !tensor->shape.dims[axis])
            bits = xt_multiply_count(bits, (uint64_t)tensor->shape.dims[axis]);
    return tensor->bits && bits < INT64_MAX ? (bits + 7) / 8 : EXECTIME_UNKNOWN_BYTES;
}

bool xt_torch_is_dense(const xt_torch_tensor *tensor)
{
    if (!tensor->strides || !xt_tensor_elements(&tensor->shape))
        return true;
    size_t order[XT_MAX_RANK];
    uint64_t expected = 1;
    for (size_t i = order_axes(tensor, order); i--;) {
        if ((uint64_t)tensor->strides[order[i]] != expected)
            return false;
        expected *= (uint64_t)tensor->shape.dims[order[i]];
    }
    return true;
}

const char *xt_torch_layout(const xt_torch_tensor *tensor)
{
    if (!tensor->strides || !xt_tensor_elements(&tensor->shape))
        return NULL;
    size_t order[XT_MAX_RANK];
    size_t count = order_axes(tensor, order);
    if (!count)
        return NULL;
    size_t innermost = order[count - 1];
    if (!tensor->strides[innermost])
        return "expanded";
    size_t reversals = 0;
    for (size_t i = 1; i < count; i++)
        reversals += order[i] < order[i - 1];
    bool dense = xt_torch_is_dense(tensor);
    if (!reversals)
        return dense ? NULL : "strided";
    size_t rank = tensor->shape.rank;
    if (rank >= 4 && innermost == 1 && reversals == 1)
        return dense ? "channels-last" : "channels-last-strided";
    if (innermost == rank - 2)
        return dense ? "transposed" : "transposed-strided";
    return dense ? "permuted" : "permuted-strided";
}
