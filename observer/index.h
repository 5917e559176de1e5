/* Items by their description. Nothing is ever removed, so finding needs no lock. */
#ifndef XT_INDEX_H
#define XT_INDEX_H

#include "observer/description.h"

#include <stdatomic.h>

/* The first member of an item. */
typedef struct xt_indexed {
    const uint64_t *words;
    uint32_t length;
    uint32_t hash;
} xt_indexed;

/* All zero is empty. */
typedef struct xt_index {
    _Atomic(struct xt_index_table *) table;
    atomic_size_t count;
} xt_index;

/* NULL if absent. */
void *xt_index_find(const xt_index *index, const xt_description *description);

/* A zeroed item of that size, for free() or to be added. NULL without memory. */
void *xt_indexed_new(const xt_description *description, size_t size);

/* Calls must not overlap. Returns the item, or the one that already had its description, or NULL
 * without memory. An item that is not returned stays the caller's. */
void *xt_index_add(xt_index *index, void *item);

/* Frees the items too. */
void xt_index_release(xt_index *index);

#endif
