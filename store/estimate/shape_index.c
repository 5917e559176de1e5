#include "store/estimate/shape_index.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/model/shape.h"

#define LEAF_POINTS 16

/* Building the tree costs about as much as scanning all points this many times. */
#define SCANS_PER_BUILD 32

/* Each level halves the range of one 16-bit coordinate. */
#define MAX_DEPTH (XT_FEATURE_COUNT * 16)

/* The bounds of a run of points. */
typedef struct xt_shape_box {
    xt_features low;
    xt_features high;
    size_t first;
    size_t end;
    size_t halves; /* the place of the first of its two halves; 0 for a leaf */
} xt_shape_box;

static int16_t clamp(int16_t value, int16_t low, int16_t high)
{
    int16_t raised = (int16_t)(value < low ? low : value);
    return (int16_t)(raised > high ? high : raised);
}

static xt_shape_box enclose(const xt_shape_point *points, size_t first, size_t end)
{
    xt_shape_box box = {points[first].features, points[first].features, first, end, 0};
    for (size_t i = first + 1; i < end; i++)
        for (size_t axis = 0; axis < XT_FEATURE_COUNT; axis++) {
            int16_t at = points[i].features.at[axis];
            box.low.at[axis] = clamp(at, INT16_MIN, box.low.at[axis]);
            box.high.at[axis] = clamp(at, box.high.at[axis], INT16_MAX);
        }
    return box;
}

/* Splits the points at the middle of the longest side, and returns where the upper ones begin:
 * at `end` if all coincide. */
static size_t partition(xt_shape_point *points, const xt_shape_box *box)
{
    size_t axis = 0;
    for (size_t i = 1; i < XT_FEATURE_COUNT; i++)
        if (box->high.at[i] - box->low.at[i] > box->high.at[axis] - box->low.at[axis])
            axis = i;
    int middle = box->low.at[axis] + (box->high.at[axis] - box->low.at[axis]) / 2;
    size_t upper = box->end;
    for (size_t i = box->first; i < upper;) {
        if (points[i].features.at[axis] <= middle) {
            i++;
        } else {
            xt_shape_point moved = points[i];
            points[i] = points[--upper];
            points[upper] = moved;
        }
    }
    return upper;
}

static exectime_status *build_tree(xt_shape_index *index)
{
    index->count_in_tree = 0;
    index->scanned = 0;
    XT_TRY(XT_RESERVE(index->boxes, index->box_capacity, 1));
    index->boxes[0] = enclose(index->points, 0, index->count);
    for (size_t i = 0, count = 1; i < count; i++) {
        XT_TRY(XT_RESERVE(index->boxes, index->box_capacity, count + 2));
        xt_shape_box *box = &index->boxes[i];
        size_t upper =
            box->end - box->first > LEAF_POINTS ? partition(index->points, box) : box->end;
        if (upper == box->end)
            continue;
        box->halves = count;
        index->boxes[count++] = enclose(index->points, box->first, upper);
        index->boxes[count++] = enclose(index->points, upper, box->end);
    }
    index->count_in_tree = index->count;
    return NULL;
}

exectime_status *xt_shape_point_of(const xt_entry *entry, xt_shape_point *point)
{
    exectime_op *parsed = NULL;
    if (entry->shape[0])
        XT_TRY(xt_shape_parse(entry->shape, &parsed));
    exectime_op op = parsed ? *parsed : (exectime_op){0};
    op.size = entry->size;
    *point = (xt_shape_point){xt_features_of(&op), (uint16_t)op.input_count, op.variant != NULL,
                              xt_largest_tensor_elements(&op), entry};
    free(parsed);
    return NULL;
}

static exectime_status *add_point(xt_shape_index *index, const xt_entry *entry)
{
    XT_TRY(XT_RESERVE(index->points, index->capacity, index->count + 1));
    XT_TRY(xt_shape_point_of(entry, &index->points[index->count]));
    size_t input_count = index->points[index->count++].input_count;
    if (input_count < XT_MAX_COUNTED_INPUTS)
        index->has_input_count[input_count] = true;
    return NULL;
}

exectime_status *xt_shape_index_update(xt_shape_index *index, const xt_series *series)
{
    const xt_entry *entry = index->last_seen ? index->last_seen->hh.next : series->entries;
    for (; entry; entry = entry->hh.next) {
        if (entry->shape[0])
            XT_TRY(add_point(index, entry));
        index->last_seen = entry;
    }
    /* Building once scans have cost as much suits one query, many, and a series that is growing. */
    index->scanned += index->count - index->count_in_tree;
    return index->scanned > (uint64_t)index->count * SCANS_PER_BUILD ? build_tree(index) : NULL;
}

void xt_shape_index_release(xt_shape_index *index)
{
    free(index->points);
    free(index->boxes);
    *index = (xt_shape_index){0};
}

static inline bool is_nearer(const xt_neighbour *a, const xt_neighbour *b)
{
    if (a->distance != b->distance)
        return a->distance < b->distance;
    const xt_entry *left = a->point->entry;
    const xt_entry *right = b->point->entry;
    return left->size != right->size ? left->size < right->size
                                     : strcmp(left->shape, right->shape) < 0;
}

/* No point farther than this can be among the nearest. */
static int32_t reach(const xt_neighbours *nearest)
{
    return nearest->count < XT_MAX_NEIGHBOURS ? INT32_MAX
                                              : nearest->items[XT_MAX_NEIGHBOURS - 1].distance;
}

void xt_neighbours_offer(xt_neighbours *nearest, xt_neighbour found)
{
    if (nearest->count < XT_MAX_NEIGHBOURS)
        nearest->count++;
    else if (!is_nearer(&found, &nearest->items[XT_MAX_NEIGHBOURS - 1]))
        return;
    size_t place = nearest->count - 1;
    for (; place && is_nearer(&found, &nearest->items[place - 1]); place--)
        nearest->items[place] = nearest->items[place - 1];
    nearest->items[place] = found;
}

static void scan(const xt_shape_point *points, size_t first, size_t end, const xt_features *query,
                 xt_neighbours *nearest)
{
    const xt_features held = *query; /* a copy can stay in registers */
    for (size_t i = first; i < end; i++) {
        int32_t distance = xt_features_distance(&points[i].features, &held);
        if (distance <= reach(nearest))
            xt_neighbours_offer(nearest, (xt_neighbour){.point = &points[i], .distance = distance});
    }
}

typedef struct visit {
    const xt_shape_box *box;
    int32_t distance; /* no point in the box is nearer */
} visit;

static visit approach(const xt_shape_box *box, const xt_features *query)
{
    xt_features closest;
    for (size_t axis = 0; axis < XT_FEATURE_COUNT; axis++)
        closest.at[axis] = clamp(query->at[axis], box->low.at[axis], box->high.at[axis]);
    return (visit){box, xt_features_distance(&closest, query)};
}

void xt_shape_index_search(const xt_shape_index *index, const xt_features *query,
                           xt_neighbours *nearest)
{
    nearest->count = 0;
    visit stack[MAX_DEPTH + 1];
    size_t depth = 0;
    if (index->count_in_tree)
        stack[depth++] = (visit){index->boxes, 0};
    while (depth) {
        visit next = stack[--depth];
        if (next.distance > reach(nearest))
            continue;
        if (!next.box->halves) {
            scan(index->points, next.box->first, next.box->end, query, nearest);
            continue;
        }
        visit lower = approach(&index->boxes[next.box->halves], query);
        visit upper = approach(&index->boxes[next.box->halves + 1], query);
        stack[depth++] = lower.distance > upper.distance ? lower : upper;
        stack[depth++] = lower.distance > upper.distance ? upper : lower;
    }
    scan(index->points, index->count_in_tree, index->count, query, nearest);
}
