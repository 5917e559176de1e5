/* Arrays that are made one by one and freed together. */
#ifndef XT_ARENA_H
#define XT_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* All zero is empty. */
typedef struct xt_arena {
    struct xt_arena_block *blocks;
    size_t spare; /* bytes left in the newest block */
} xt_arena;

/* Zeroed; NULL only without memory, even for a count of 0. */
void *xt_arena_array(xt_arena *arena, size_t count, size_t item_size);

#define XT_ARENA_NEW(arena, items, count)                                                          \
    ((items) = xt_arena_array(arena, count, sizeof(__typeof__(*(items)))), (items) != NULL)

void xt_arena_release(xt_arena *arena);

#endif
