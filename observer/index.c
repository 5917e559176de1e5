#include "observer/index.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY 64

/* Open addressing, at most a quarter full. */
typedef struct xt_index_table {
    struct xt_index_table *outgrown; /* kept, since a thread may still be searching it */
    size_t capacity;
    _Atomic(xt_indexed *) places[];
} xt_index_table;

/* Word by word: the wide loads of memcmp would stall on a description that was just written. */
static inline bool is_same(const xt_indexed *a, const xt_indexed *b)
{
    if (a->hash != b->hash || a->length != b->length)
        return false;
    uint64_t difference = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < a->length; i++)
        difference |= a->words[i] ^ b->words[i];
    return !difference;
}

static inline xt_indexed *search(xt_index_table *table, const xt_indexed *sought, size_t *at)
{
    for (*at = sought->hash;; ++*at) {
        *at &= table->capacity - 1;
        xt_indexed *item = atomic_load_explicit(&table->places[*at], memory_order_acquire);
        if (!item || is_same(item, sought))
            return item;
    }
}

void *xt_index_find(const xt_index *index, const xt_description *description)
{
    xt_index_table *table = atomic_load_explicit(&index->table, memory_order_acquire);
    xt_indexed sought = {description->words, (uint32_t)description->length,
                         (uint32_t)description->hash};
    size_t at;
    return table && sought.words ? search(table, &sought, &at) : NULL;
}

void *xt_indexed_new(const xt_description *description, size_t size)
{
    size_t start = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint64_t *block =
        description->words ? calloc(start + description->length, sizeof(uint64_t)) : NULL;
    if (!block)
        return NULL;
    memcpy(block + start, description->words, description->length * sizeof(uint64_t));
    *(xt_indexed *)block =
        (xt_indexed){block + start, (uint32_t)description->length, (uint32_t)description->hash};
    return block;
}

static xt_index_table *grow(xt_index_table *outgrown)
{
    size_t capacity = outgrown ? 2 * outgrown->capacity : FIRST_CAPACITY;
    xt_index_table *table = calloc(1, sizeof *table + capacity * sizeof table->places[0]);
    if (!table)
        return NULL;
    table->outgrown = outgrown;
    table->capacity = capacity;
    for (size_t i = 0, at; outgrown && i < outgrown->capacity; i++) {
        xt_indexed *item = outgrown->places[i];
        if (item && !search(table, item, &at))
            atomic_init(&table->places[at], item);
    }
    return table;
}

void *xt_index_add(xt_index *index, void *item)
{
    xt_index_table *table = index->table;
    if (!table || 4 * index->count >= table->capacity) {
        table = grow(table);
        if (!table)
            return NULL;
        index->table = table;
    }
    size_t at;
    xt_indexed *earlier = search(table, item, &at);
    if (earlier)
        return earlier;
    table->places[at] = item;
    index->count++;
    return item;
}

void xt_index_release(xt_index *index)
{
    xt_index_table *table = index->table;
    for (size_t i = 0; table && i < table->capacity; i++)
        free(table->places[i]);
    for (xt_index_table *outgrown; table; table = outgrown) {
        outgrown = table->outgrown;
        free(table);
    }
}
