#include "store/estimate/neighbourhood.h"

#include "libprofiler/base/error.h"
#include "store/estimate/other_ops.h"
#include "store/estimate/shape_view.h"
#include "store/estimate/times.h"

#include <math.h>

/* Squared distances: at which a neighbour counts a quarter in the trend, and past which an op's own
 * entries are joined by other ops'. */
#define QUARTER_WEIGHT 9.0
#define FAR 12.0

/* An entry that lacks what the query's work is counted from, a window or the filters, may hold the
 * elements that stood in for it. */
static bool has_like_work(const xt_shape_point *point, const exectime_op *op)
{
    bool tells_less = point->input_count < op->input_count || (op->variant && !point->has_variant);
    return point->entry->work && !(tells_less && point->entry->work == point->elements);
}

/* Work and elements are different measures, so a fit uses only one of them. */
static bool can_use_work(const xt_neighbours *nearest, const exectime_op *op)
{
    bool is_counted = op->work != xt_largest_tensor_elements(op);
    for (size_t i = 0; op->work && i < nearest->count; i++) {
        const xt_neighbour *each = &nearest->items[i];
        if (is_counted && !each->other_op ? has_like_work(each->point, op)
                                          : each->point->entry->work > 0)
            return true;
    }
    return false;
}

static void add_member(xt_neighbourhood *near, const xt_neighbour *member, xt_asking how)
{
    const xt_entry *entry = member->point->entry;
    size_t place = near->count++;
    near->members[place] = *member;
    near->distances[place] = xt_in_units(member->distance);
    double closeness =
        (QUARTER_WEIGHT + near->distances[0]) / (QUARTER_WEIGHT + near->distances[place]);
    xt_observation *seen = &near->observations[place];
    *seen = xt_observe(near->has_work ? entry->work : 0, entry->size, member->point->elements);
    how.self_time |= member->other_op != 0;
    seen->ns = fmax(xt_median_ns(&entry->stats, how), 1);
    seen->weight = closeness * closeness;
    near->samples = xt_add_count(near->samples, entry->stats.count);
    near->on_device |= entry->stats.host_ns != entry->stats.total_ns;
}

exectime_status *xt_gather_neighbourhood(const xt_shape_index *index, const xt_device_law *device,
                                         const exectime_op *op, xt_asking how,
                                         xt_neighbourhood *near)
{
    xt_shape_view view;
    xt_neighbours *nearest = &view.nearest;
    if (index) {
        XT_TRY(xt_shape_view_choose(index, op, &view));
        near->found_itself = !view.is_whole && !nearest->items[0].distance;
        near->has_work = can_use_work(nearest, op);
        if (xt_in_units(nearest->items[0].distance) > FAR &&
            xt_shows_the_device(nearest->items[0].point))
            xt_offer_other_ops(device, op, near->has_work ? view.work : 0, &view.features, nearest);
    } else {
        view = (xt_shape_view){.features = xt_features_of(op),
                               .size = op->size,
                               .work = op->work,
                               .elements = xt_largest_tensor_elements(op)};
        xt_offer_other_ops(device, op, op->work, &view.features, nearest);
        near->has_work = can_use_work(nearest, op);
    }
    bool any_has_work = false;
    for (size_t i = 0; i < nearest->count; i++)
        any_has_work |= nearest->items[i].point->entry->work > 0;
    near->has_work &= any_has_work;
    near->query = view.features;
    near->asked = xt_observe(near->has_work ? view.work : 0, view.size, view.elements);
    for (size_t i = 0; i < nearest->count; i++)
        if (!near->has_work || nearest->items[i].point->entry->work)
            add_member(near, &nearest->items[i], how);
    return NULL;
}
