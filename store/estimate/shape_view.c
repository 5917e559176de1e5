#include "store/estimate/shape_view.h"

#include "libprofiler/model/op.h"

#include <string.h>

#define MOST_LEFT_OUT 3

/* How much nearer, in squared distance, leaving inputs out must bring an entry. */
#define MARGIN (6 * XT_FEATURE_UNIT * XT_FEATURE_UNIT)

static void look(const xt_shape_index *index, const exectime_op *op, xt_shape_view *view)
{
    view->features = xt_features_of(op);
    view->size = op->size;
    view->elements = xt_largest_tensor_elements(op);
    xt_shape_index_search(index, &view->features, &view->nearest);
}

/* `inputs` are the op's, of which at least two are present and none is absent. */
static void leave_out_largest(exectime_op *op, exectime_tensor *inputs)
{
    size_t largest = 1;
    for (size_t i = 2; i < op->input_count; i++)
        if (xt_tensor_elements(&inputs[i]) > xt_tensor_elements(&inputs[largest]))
            largest = i;
    uint64_t bytes = xt_tensor_bytes(&inputs[largest]);
    op->size -= bytes < op->size ? bytes : 0;
    op->input_count--;
    memmove(&inputs[largest], &inputs[largest + 1], (op->input_count - largest) * sizeof *inputs);
}

static void try_fewer_inputs(const xt_shape_index *index, const exectime_op *op,
                             xt_shape_view *view)
{
    exectime_tensor inputs[XT_MAX_COUNTED_INPUTS];
    exectime_op less = *op;
    less.inputs = inputs;
    less.input_count = 0;
    for (size_t i = 0; i < op->input_count; i++)
        if (op->inputs[i].type)
            inputs[less.input_count++] = op->inputs[i];
    int32_t to_beat = view->nearest.items[0].distance - MARGIN;
    for (size_t left_out = 0; left_out < MOST_LEFT_OUT && less.input_count > 1; left_out++) {
        leave_out_largest(&less, inputs);
        if (!index->has_input_count[less.input_count])
            continue;
        xt_shape_view other;
        look(index, &less, &other);
        const xt_neighbour *nearest = &other.nearest.items[0];
        /* A profile that lacks the weights lacks the attributes too. */
        if (less.variant && !nearest->point->has_variant) {
            exectime_op bare = less;
            bare.variant = NULL;
            look(index, &bare, &other);
        }
        if (nearest->distance < to_beat && nearest->point->input_count == less.input_count) {
            to_beat = nearest->distance;
            *view = other;
            view->is_whole = false;
        }
    }
}

void xt_shape_view_choose(const xt_shape_index *index, const exectime_op *op, xt_shape_view *view)
{
    look(index, op, view);
    view->is_whole = true;
    if (op->input_count <= XT_MAX_COUNTED_INPUTS && view->nearest.items[0].distance > MARGIN)
        try_fewer_inputs(index, op, view);
}
