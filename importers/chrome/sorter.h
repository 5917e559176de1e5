/* Sorts any number of items of one size in a megabyte of memory. Those past it wait in a temporary
 * file. */
#ifndef XT_SORTER_H
#define XT_SORTER_H

#include "libprofiler/base/scratch.h"

/* Set the first two, and leave the rest zero. */
typedef struct xt_sorter {
    size_t item_size;
    int (*compare)(const void *a, const void *b);

    char *items;
    size_t count;
    size_t capacity;
    xt_scratch scratch;           /* sorted pieces of `capacity` items; the last may be shorter */
    struct xt_sorter_piece *heap; /* while reading: the pieces, by their next item */
    size_t piece_count;
    size_t share; /* how many of `items` each piece has for its own */
    size_t given; /* how many items have been read */
} xt_sorter;

exectime_status *xt_sorter_add(xt_sorter *sorter, const void *item);

/* Goes to the first item. Nothing may be added afterwards. */
exectime_status *xt_sorter_start(xt_sorter *sorter);

/* An item is valid until the next call. NULL after the last. */
exectime_status *xt_sorter_next(xt_sorter *sorter, const void **item);

void xt_sorter_release(xt_sorter *sorter);

/* For compare functions: returns from one if the two differ. */
#define XT_ORDER_BY(a, b)                                                                          \
    do {                                                                                           \
        if ((a) != (b))                                                                            \
            return (a) < (b) ? -1 : 1;                                                             \
    } while (0)

#endif
