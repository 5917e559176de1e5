#include "store/estimate/shape_view.h"

#include "libprofiler/base/error.h"
#include "libprofiler/model/shape.h"

#include <math.h>
#include <string.h>

#define MOST_LEFT_OUT 3

/* How much nearer, in squared distance, leaving inputs out must bring an entry. */
#define MARGIN (6 * XT_FEATURE_UNIT * XT_FEATURE_UNIT)

static void look(const xt_shape_index *index, const exectime_op *op, xt_shape_view *view)
{
    view->features = xt_features_of(op);
    view->size = op->size;
    view->work = op->work;
    view->elements = xt_largest_tensor_elements(op);
    xt_shape_index_search(index, &view->features, &view->nearest);
}

/* `inputs` are the op's, of which at least two are present and none is absent. */
static exectime_tensor leave_out_largest(exectime_op *op, exectime_tensor *inputs)
{
    size_t largest = 1;
    for (size_t i = 2; i < op->input_count; i++)
        if (xt_tensor_elements(&inputs[i]) > xt_tensor_elements(&inputs[largest]))
            largest = i;
    exectime_tensor left_out = inputs[largest];
    uint64_t bytes = xt_tensor_bytes(&left_out);
    op->size -= bytes < op->size ? bytes : 0;
    op->input_count--;
    memmove(&inputs[largest], &inputs[largest + 1], (op->input_count - largest) * sizeof *inputs);
    return left_out;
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

static bool tells_more(const xt_shape_point *point, const exectime_op *op)
{
    return point->input_count >= op->input_count &&
           point->input_count <= op->input_count + MOST_LEFT_OUT &&
           (point->has_variant || point->input_count > op->input_count);
}

/* The most similar entry that tells more, if it is much nearer than any is to the op as it stands.
 */
static const xt_shape_point *find_fuller(const xt_shape_index *index, const exectime_op *op,
                                         const xt_shape_view *view)
{
    const xt_shape_point *best = NULL;
    double least = view->nearest.items[0].distance - MARGIN;
    for (const xt_shape_point *point = index->points; point < index->points + index->count;
         point++) {
        if (!tells_more(point, op))
            continue;
        double distance = xt_features_distance_in_profile(&point->features, &view->features);
        if (op->work > view->elements && point->entry->work) {
            double gap = log((double)point->entry->work / (double)op->work) * XT_FEATURE_UNIT;
            distance += gap * gap;
        }
        distance += (double)(point->input_count - op->input_count) * XT_FEATURE_UNIT;
        if (distance < least ||
            (best && distance == least && strcmp(point->entry->shape, best->entry->shape) < 0)) {
            least = distance;
            best = point;
        }
    }
    return best;
}

/* The op takes the entry's variant, and its largest inputs after the first. Work that could not be
 * counted without them is the entry's, in proportion to the results. */
static exectime_status *try_filling_in(const xt_shape_index *index, const exectime_op *op,
                                       xt_shape_view *view)
{
    const xt_shape_point *point = find_fuller(index, op, view);
    if (!point || point->input_count > XT_MAX_COUNTED_INPUTS)
        return NULL;
    exectime_op *like;
    XT_TRY(xt_shape_parse(point->entry->shape, &like));
    exectime_tensor inputs[XT_MAX_COUNTED_INPUTS];
    exectime_tensor spare[XT_MAX_COUNTED_INPUTS];
    exectime_op more = *op;
    more.inputs = memcpy(inputs, op->inputs, op->input_count * sizeof *inputs);
    more.variant = like->variant;
    like->inputs = memcpy(spare, like->inputs, like->input_count * sizeof *spare);
    while (more.input_count < point->input_count) {
        inputs[more.input_count] = leave_out_largest(like, spare);
        more.size = xt_add_count(more.size, xt_tensor_bytes(&inputs[more.input_count++]));
    }
    if ((!op->work || op->work == view->elements) && op->output_count && like->output_count &&
        point->entry->work > point->elements)
        more.work = (uint64_t)xt_ns_from_double((double)point->entry->work *
                                                (double)xt_tensor_elements(op->outputs) /
                                                fmax((double)xt_tensor_elements(like->outputs), 1));
    look(index, &more, view);
    view->is_whole = false;
    free(like);
    return NULL;
}

exectime_status *xt_shape_view_choose(const xt_shape_index *index, const exectime_op *op,
                                      xt_shape_view *view)
{
    look(index, op, view);
    view->is_whole = true;
    if (op->input_count > XT_MAX_COUNTED_INPUTS || view->nearest.items[0].distance <= MARGIN)
        return NULL;
    try_fewer_inputs(index, op, view);
    bool may_be_bare = view->is_whole && op->input_count && !(op->variant && op->variant[0]) &&
                       tells_more(view->nearest.items[0].point, op);
    return may_be_bare ? try_filling_in(index, op, view) : NULL;
}
