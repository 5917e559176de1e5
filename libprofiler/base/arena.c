#include "libprofiler/base/arena.h"

#include <stdint.h>
#include <stdlib.h>

#define BLOCK_BYTES 4096

typedef struct xt_arena_block {
    struct xt_arena_block *next;
    max_align_t room[];
} xt_arena_block;

void *xt_arena_array(xt_arena *arena, size_t count, size_t item_size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, item_size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    size_t alignment = _Alignof(max_align_t);
    bytes = (bytes + alignment - 1) / alignment * alignment;
    if (!arena->blocks || bytes > arena->spare) {
        size_t room = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        xt_arena_block *block = calloc(1, sizeof *block + room);
        if (!block)
            return NULL;
        block->next = arena->blocks;
        *arena = (xt_arena){block, room};
    }
    arena->spare -= bytes;
    return (char *)arena->blocks->room + arena->spare;
}

void xt_arena_release(xt_arena *arena)
{
    while (arena->blocks) {
        xt_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    arena->spare = 0;
}
