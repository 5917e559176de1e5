#include "libprofiler/base/array.h"

#include "libprofiler/base/error.h"

#include <stdlib.h>
#include <string.h>

exectime_status *xt_array_reserve(void *items_pointer, size_t *capacity, size_t needed,
                                  size_t item_size)
{
    if (needed <= *capacity)
        return NULL;
    size_t grown = needed > *capacity * 2 ? needed : *capacity * 2;
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    size_t bytes;
    items = __builtin_mul_overflow(grown, item_size, &bytes) ? NULL : realloc(items, bytes);
    if (!items)
        return xt_no_memory();
    memset(items + *capacity * item_size, 0, (grown - *capacity) * item_size);
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return NULL;
}
