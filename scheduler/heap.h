/* A priority queue of the numbers below some count, whose keys can change. */
#ifndef XT_HEAP_H
#define XT_HEAP_H

#include "libprofiler/base/arena.h"

#include <stdint.h>

typedef struct xt_heap {
    size_t count;
    size_t *items;
    size_t *slots; /* by number: its index in `items` plus one, or 0 if it is not queued */
    int64_t *keys; /* by number */
} xt_heap;

/* False without memory. */
bool xt_heap_init(xt_heap *heap, xt_arena *arena, size_t limit);

/* Queues a number, or changes its key. */
void xt_heap_set(xt_heap *heap, size_t number, int64_t key);

/* Takes the number with the lowest key; the lowest number among equals. */
size_t xt_heap_pop(xt_heap *heap);

#endif
