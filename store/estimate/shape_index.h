/* Finding the entries of a series whose shapes are nearest to a query's. The index holds no times,
 * so new samples cost it nothing. */
#ifndef XT_SHAPE_INDEX_H
#define XT_SHAPE_INDEX_H

#include "store/estimate/shape_features.h"
#include "store/table.h"

#define XT_MAX_NEIGHBOURS 20
#define XT_MAX_COUNTED_INPUTS 32

typedef struct xt_shape_point {
    xt_features features;
    uint16_t input_count; /* a shape's text is too short to overflow it */
    bool has_variant;
    uint64_t elements; /* of its largest tensor */
    const xt_entry *entry;
} xt_shape_point;

/* An entry with no shape has only its size to place it. */
exectime_status *xt_shape_point_of(const xt_entry *entry, xt_shape_point *point);

typedef struct xt_neighbour {
    const xt_shape_point *point; /* valid until the index is next updated */
    int32_t distance;            /* squared */
    int32_t unlikeness;          /* the part of that which is for being another op */
    const xt_series *other_op;   /* NULL for an entry of the query's own op */
} xt_neighbour;

/* Nearest first, and in the order of their keys where they are equally near. */
typedef struct xt_neighbours {
    xt_neighbour items[XT_MAX_NEIGHBOURS];
    size_t count;
} xt_neighbours;

void xt_neighbours_offer(xt_neighbours *nearest, xt_neighbour found);

/* All zero is empty. A k-d tree covers the first points; those added since are scanned. */
typedef struct xt_shape_index {
    xt_shape_point *points;
    size_t count;
    size_t capacity;
    size_t count_in_tree;
    struct xt_shape_box *boxes;
    size_t box_capacity;
    bool has_input_count[XT_MAX_COUNTED_INPUTS];
    uint64_t scanned;          /* points outside the tree that queries have had to look at */
    const xt_entry *last_seen; /* a series only ever gains entries, at the end of its list */
} xt_shape_index;

/* Call it before each search. It takes in the series' new entries that have a shape. */
exectime_status *xt_shape_index_update(xt_shape_index *index, const xt_series *series);

void xt_shape_index_search(const xt_shape_index *index, const xt_features *query,
                           xt_neighbours *nearest);

void xt_shape_index_release(xt_shape_index *index);

#endif
