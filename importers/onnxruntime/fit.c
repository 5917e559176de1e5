#include "importers/onnxruntime/fit.h"

#include "importers/reader/words.h"
#include "libprofiler/base/saturate.h"
#include "libprofiler/model/op.h"

/* An event lists tensors only: no absent input, no sequence and no prepacked weight. */
typedef struct listed {
    const exectime_tensor *next;
    size_t left;
    bool lenient;
} listed;

static bool same_tensor(const exectime_tensor *a, const exectime_tensor *b)
{
    return a->rank == b->rank && strcmp(a->type, b->type) == 0 &&
           (!a->rank || memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0);
}

/* ONNX Runtime holds only a graph's inputs and constants to their declared shapes. */
static bool may_differ(const xt_onnx_value *value, const exectime_tensor *ran)
{
    if (!value->tensor.type)
        return value->optional;
    return strcmp(value->tensor.type, ran->type) == 0 &&
           (value->weight ? value->output || (value->input && value->tensor.rank == ran->rank)
                          : value->output || value->nested || !value->input);
}

/* Takes the next tensor if it can be the value's. */
static bool take(listed *list, const xt_onnx_value *value, exectime_tensor *tensor)
{
    if (!list->left)
        return false;
    bool same = !value->known || (value->tensor.type && same_tensor(&value->tensor, list->next));
    if (!same && !(list->lenient && may_differ(value, list->next)))
        return false;
    *tensor = *list->next++;
    list->left--;
    return true;
}

static bool is_tensor(const xt_onnx_value *value)
{
    return value && (value->tensor.type || !value->known || value->optional);
}

static bool reads_tensor(const xt_onnx_node *node, size_t place)
{
    static const char *const on_sequences[] = {"SequenceAt",
                                               "SequenceErase",
                                               "SequenceInsert",
                                               "SequenceLength",
                                               "SequenceMap",
                                               "ConcatFromSequence",
                                               NULL};
    return is_tensor(node->inputs[place]) && (place || !xt_is_one_of(node->op_type, on_sequences));
}

static bool fit_inputs(const xt_onnx_node *node, listed list, exectime_tensor *tensors)
{
    size_t activations = 0;
    for (size_t i = 0; i < node->input_count; i++)
        activations += reads_tensor(node, i) && !node->inputs[i]->weight;
    for (size_t i = 0; i < node->input_count; i++) {
        const xt_onnx_value *value = node->inputs[i];
        if (!reads_tensor(node, i))
            continue;
        if (value->weight) {
            if (list.left > activations)
                take(&list, value, &tensors[i]);
            continue;
        }
        activations--;
        /* With no shape and nothing listed, it was a sequence, a map or an empty optional. */
        if (!take(&list, value, &tensors[i]) && value->tensor.type)
            return false;
    }
    return !list.left;
}

static bool fit_outputs(const xt_onnx_node *node, listed list, exectime_tensor *tensors)
{
    for (size_t i = 0; i < node->output_count; i++) {
        const xt_onnx_value *value = node->outputs[i];
        if (is_tensor(value) && !take(&list, value, &tensors[i]) && value->tensor.type &&
            (value->read || value->output))
            return false;
    }
    return !list.left;
}

static int64_t from_end(const exectime_tensor *tensor, size_t place)
{
    return place < tensor->rank ? tensor->dims[tensor->rank - 1 - place] : 1;
}

/* A prepacked matrix is in no event, so check that it leads from the input to the output. */
static bool matrix_fits(const xt_onnx_node *node, const exectime_tensor *tensors)
{
    static const char *const products[] = {"Gemm", "FusedGemm", "MatMul", NULL};
    if (!xt_is_one_of(node->op_type, products) || node->input_count < 2 || !node->output_count)
        return true;
    const exectime_tensor *matrix = &tensors[1];
    const exectime_tensor *output = &tensors[node->input_count];
    if (matrix->rank != 2 || !tensors->type || !output->type)
        return true;
    for (size_t inner = 0; inner < 2; inner++)
        if (matrix->dims[1 - inner] == from_end(output, 0) &&
            (matrix->dims[inner] == from_end(tensors, 0) ||
             matrix->dims[inner] == from_end(tensors, 1)))
            return true;
    return false;
}

/* Old releases give sizes alone. */
static bool output_size_fits(const xt_onnx_node *node, uint64_t size)
{
    uint64_t needed = 0;
    bool exact = true;
    for (size_t i = 0; i < node->output_count; i++) {
        const xt_onnx_value *value = node->outputs[i];
        if (value && xt_type_bits(value->tensor.type) && (value->read || value->output))
            needed = xt_add_count(needed, xt_tensor_bytes(&value->tensor));
        else if (value)
            exact = false;
    }
    return exact ? size == needed : size >= needed;
}

static const xt_onnx_value *value_at(const xt_onnx_node *node, size_t place)
{
    return place < node->input_count ? node->inputs[place]
                                     : node->outputs[place - node->input_count];
}

bool xt_ort_fit(const xt_onnx_node *node, const xt_ort_node *ran, bool lenient,
                exectime_tensor *tensors)
{
    for (size_t i = 0; i < node->input_count + node->output_count; i++)
        tensors[i] = value_at(node, i) ? value_at(node, i)->tensor : (exectime_tensor){0};
    if (!ran->has_shapes)
        return !ran->has_sizes || output_size_fits(node, ran->output_size);
    return fit_inputs(node, (listed){ran->tensors, ran->input_count, lenient}, tensors) &&
           fit_outputs(node, (listed){ran->tensors + ran->input_count, ran->output_count, lenient},
                       tensors + node->input_count) &&
           matrix_fits(node, tensors);
}

bool xt_ort_has_all_shapes(const xt_onnx_node *node)
{
    for (size_t i = 0; i < node->input_count + node->output_count; i++)
        if (!xt_onnx_is_left_out(value_at(node, i)) && !value_at(node, i)->known)
            return false;
    return true;
}
