/* A histogram of fixed size that counts a time in a step or two: a hash table of its buckets. */
#ifndef XT_SHARD_CELLS_H
#define XT_SHARD_CELLS_H

#include "store/histogram.h"

#include <stdbool.h>
#include <string.h>

/* A count above, and one more than the bucket's index in the low 12 bits. Zero is empty. */
typedef uint32_t xt_cell;
#define XT_CELL_INDEX_BITS 12
#define XT_CELL_INDEX_MASK ((1U << XT_CELL_INDEX_BITS) - 1)
#define XT_MAX_CELL_COUNT (UINT32_MAX >> XT_CELL_INDEX_BITS)

/* `size` is a power of two. Returns whether the cells must be emptied before the next time. */
static inline bool xt_cells_count(xt_cell *cells, uint32_t size, uint32_t *used, uint32_t index)
{
    for (uint32_t at = index;; at++) {
        xt_cell *cell = &cells[at % size];
        if (__builtin_expect((*cell & XT_CELL_INDEX_MASK) == index + 1, true)) {
            *cell += 1U << XT_CELL_INDEX_BITS;
            return false;
        }
        if (!*cell) {
            *cell = 1U << XT_CELL_INDEX_BITS | (index + 1);
            return ++*used >= size - size / 16;
        }
    }
}

/* Fills `room`. From the cell of the least index, they are nearly in order already. */
static inline xt_histogram xt_cells_sort(const xt_cell *cells, uint32_t size, uint32_t used,
                                         uint32_t least, xt_bucket *room)
{
    for (uint32_t length = 0, at = least; length < used; at++) {
        xt_cell cell = cells[at % size];
        if (!cell)
            continue;
        xt_bucket bucket = {(cell & XT_CELL_INDEX_MASK) - 1, cell >> XT_CELL_INDEX_BITS};
        uint32_t place = length++;
        for (; place && room[place - 1].index > bucket.index; place--)
            room[place] = room[place - 1];
        room[place] = bucket;
    }
    return (xt_histogram){room, used, 0};
}

#endif
