#include "store/estimate/size_index.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#define LEAF_SIZES 128
#define HINT_SLOTS_PER_SIZE 4

typedef struct slot {
    xt_size_point point;    /* stale while it has no samples */
    const xt_entry *latest; /* of the entries of this size, the one that ran last */
    xt_stats *merged;       /* of them all, once there are two */
} slot;

/* The sizes have an array of their own, for the search. */
typedef struct xt_size_leaf {
    uint64_t
        first_size; /* a copy, so that the search stays in one array; the first leaf needs none */
    size_t count;
    uint64_t *sizes; /* rising */
    slot *slots;
    size_t size_capacity;
    size_t slot_capacity;
} leaf;

typedef struct place {
    leaf *leaf;
    size_t at;
} place;

static inline size_t hint_slot(const xt_search_hints *hints, uint64_t size)
{
    return (xt_bucket_index((int64_t)size) - hints->first_bucket) >> hints->shift;
}

/* A slot's search runs from the last size of an earlier slot to the last of its own. All windows
 * are as long as the longest, so that the search's branches stay predictable. */
static exectime_status *build_hints(xt_search_hints *hints, const uint64_t *sizes, size_t count)
{
    hints->first_bucket = xt_bucket_index((int64_t)sizes[0]);
    while (hint_slot(hints, sizes[count - 1]) >= HINT_SLOTS_PER_SIZE * count)
        hints->shift++;
    size_t slot_count = hint_slot(hints, sizes[count - 1]) + 1;
    hints->starts = calloc(slot_count, sizeof *hints->starts);
    if (!hints->starts)
        return xt_no_memory();
    for (size_t i = 0, last = 0; i < slot_count; i++) {
        hints->starts[i] = last;
        while (last + 1 < count && hint_slot(hints, sizes[last + 1]) == i)
            last++;
        if (last - hints->starts[i] >= hints->window)
            hints->window = last - hints->starts[i] + 1;
    }
    size_t last_start = count - hints->window;
    for (size_t i = slot_count; i-- && hints->starts[i] > last_start;)
        hints->starts[i] = last_start;
    return NULL;
}

/* The last size that is not above `size`, else the first. Branches here would be mispredicted, and
 * three loads at once take no longer than one. */
static inline place find_size(const xt_size_index *index, uint64_t size)
{
    leaf *found = index->leaves;
    for (size_t length = index->leaf_count; length > 1; length -= length / 2)
        found += found[length / 2].first_size <= size ? length / 2 : 0;
    const uint64_t *first = found->sizes;
    size_t length = found->count;
    if (index->hints.window) {
        uint64_t within = size < first[0] ? first[0] : size;
        within = within > first[length - 1] ? first[length - 1] : within;
        first += index->hints.starts[hint_slot(&index->hints, within)];
        length = index->hints.window;
    }
    for (size_t step; (step = length / 4); length -= 3 * step)
        first += step * ((size_t)(first[step] <= size) + (first[2 * step] <= size) +
                         (first[3 * step] <= size));
    size_t at = (size_t)(first - found->sizes);
    for (size_t i = 1; i < length; i++)
        at += first[i] <= size;
    return (place){found, at};
}

static exectime_status *reserve(leaf *run, size_t count)
{
    XT_TRY(XT_RESERVE(run->sizes, run->size_capacity, count));
    return XT_RESERVE(run->slots, run->slot_capacity, count);
}

static exectime_status *insert_leaf(xt_size_index *index, size_t number, size_t room)
{
    XT_TRY(XT_RESERVE(index->leaves, index->leaf_capacity, index->leaf_count + 1));
    leaf *added = &index->leaves[number];
    memmove(added + 1, added, (index->leaf_count++ - number) * sizeof *added);
    *added = (leaf){0};
    return reserve(added, room);
}

static exectime_status *split_leaf(xt_size_index *index, size_t number)
{
    XT_TRY(insert_leaf(index, number + 1, LEAF_SIZES));
    leaf *lower = &index->leaves[number];
    leaf *upper = lower + 1;
    upper->count = lower->count / 2;
    lower->count -= upper->count;
    memcpy(upper->sizes, lower->sizes + lower->count, upper->count * sizeof *upper->sizes);
    memcpy(upper->slots, lower->slots + lower->count, upper->count * sizeof *upper->slots);
    upper->first_size = upper->sizes[0];
    return NULL;
}

static exectime_status *insert_size(xt_size_index *index, place before, const xt_entry *entry)
{
    leaf *run = before.leaf;
    size_t at = before.at + (run->count && run->sizes[before.at] < entry->size);
    XT_TRY(reserve(run, run->count + 1));
    size_t after = run->count++ - at;
    memmove(&run->sizes[at + 1], &run->sizes[at], after * sizeof *run->sizes);
    memmove(&run->slots[at + 1], &run->slots[at], after * sizeof *run->slots);
    run->sizes[at] = entry->size;
    run->slots[at] = (slot){.latest = entry};
    index->size_count++;
    return NULL;
}

static bool ran_later(const xt_entry *a, const xt_entry *b)
{
    int64_t a_us = xt_recent_last_us(&a->stats.recent);
    int64_t b_us = xt_recent_last_us(&b->stats.recent);
    return a_us != b_us ? a_us > b_us : strcmp(a->shape, b->shape) > 0;
}

/* Shapes of one size may run at different times, so their recent samples together mean nothing. */
static exectime_status *merge_undated(xt_stats *into, xt_stats from)
{
    from.recent = (xt_recent){0};
    return xt_stats_merge(into, &from);
}

static exectime_status *add_to_size(slot *own, const xt_entry *entry, const xt_stats *stats)
{
    own->point.times.samples = 0;
    if (!own->merged) {
        if (own->latest == entry)
            return NULL;
        own->merged = calloc(1, sizeof *own->merged);
        XT_TRY(own->merged ? merge_undated(own->merged, own->latest->stats) : xt_no_memory());
    }
    if (ran_later(entry, own->latest))
        own->latest = entry;
    return merge_undated(own->merged, *stats);
}

exectime_status *xt_size_index_add(xt_size_index *index, const xt_entry *entry,
                                   const xt_stats *stats)
{
    if (!index->leaf_count) {
        XT_TRY(insert_leaf(index, 0, 1));
        return insert_size(index, (place){index->leaves, 0}, entry);
    }
    place found = find_size(index, entry->size);
    if (found.leaf->sizes[found.at] == entry->size)
        return add_to_size(&found.leaf->slots[found.at], entry, stats);
    if (found.leaf->count == LEAF_SIZES) {
        XT_TRY(split_leaf(index, (size_t)(found.leaf - index->leaves)));
        found = find_size(index, entry->size);
    }
    return insert_size(index, found, entry);
}

exectime_status *xt_size_index_build(xt_size_index *index, const xt_series *series)
{
    for (const xt_entry *entry = series->entries; entry; entry = entry->hh.next)
        XT_TRY(xt_size_index_add(index, entry, &entry->stats));
    return NULL;
}

static inline const xt_size_point *point_at(place where)
{
    slot *own = &where.leaf->slots[where.at];
    if (!own->point.times.samples) {
        const xt_stats *latest = &own->latest->stats;
        own->point = (xt_size_point){own->latest->size,
                                     xt_times_of(own->merged ? own->merged : latest, latest)};
    }
    return &own->point;
}

/* The point of the next size, or NULL after the last. */
static inline const xt_size_point *point_after(const xt_size_index *index, place where)
{
    if (where.at + 1 < where.leaf->count)
        return point_at((place){where.leaf, where.at + 1});
    bool is_last = where.leaf + 1 == index->leaves + index->leaf_count;
    return is_last ? NULL : point_at((place){where.leaf + 1, 0});
}

const xt_entry *xt_size_index_entry_near(const xt_size_index *index, uint64_t size)
{
    place found = find_size(index, size);
    return found.leaf->slots[found.at].latest;
}

exectime_status *xt_size_index_copy(xt_size_index *copy, xt_size_index *from)
{
    if (!from->size_count)
        return NULL;
    XT_TRY(insert_leaf(copy, 0, from->size_count));
    leaf *all = copy->leaves;
    for (leaf *run = from->leaves; run < from->leaves + from->leaf_count; run++)
        for (size_t at = 0; at < run->count; at++) {
            all->sizes[all->count] = run->sizes[at];
            all->slots[all->count++] = (slot){.point = *point_at((place){run, at})};
        }
    copy->size_count = all->count;
    return build_hints(&copy->hints, all->sizes, all->count);
}

/* The nearest size that is well parted from the one at an end, or NULL. */
static const xt_size_point *inner_point(const xt_size_index *index, uint64_t end, bool is_largest)
{
    uint64_t gap = xt_least_size_gap(end);
    if (!is_largest)
        return point_after(index, find_size(index, end + gap - 1));
    bool exists = end - index->leaves->sizes[0] >= gap;
    return exists ? point_at(find_size(index, end - gap)) : NULL;
}

void xt_size_index_expect(xt_size_index *index, uint64_t size, exectime_estimate *estimate)
{
    if (!index->size_count) {
        *estimate = (exectime_estimate){.struct_size = sizeof *estimate};
        return;
    }
    place found = find_size(index, size);
    const xt_size_point *point = point_at(found);
    const xt_size_point *above = point->size < size ? point_after(index, found) : NULL;
    if (above) {
        xt_size_rule_between(point, above, size, estimate);
    } else if (point->size == size) {
        xt_times_answer(&point->times, EXECTIME_BASIS_MEASURED, estimate);
    } else {
        xt_size_rule_outside(point, inner_point(index, point->size, point->size < size), size,
                             estimate);
        if (index->size_count == 1)
            estimate->basis = EXECTIME_BASIS_SINGLE;
    }
}

void xt_size_index_release(xt_size_index *index)
{
    for (size_t i = 0; i < index->leaf_count; i++) {
        leaf *run = &index->leaves[i];
        for (size_t at = 0; at < run->count; at++) {
            if (run->slots[at].merged)
                xt_stats_release(run->slots[at].merged);
            free(run->slots[at].merged);
        }
        free(run->sizes);
        free(run->slots);
    }
    free(index->leaves);
    free(index->hints.starts);
    *index = (xt_size_index){0};
}
