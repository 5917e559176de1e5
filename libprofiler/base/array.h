/* Growing arrays that report a lack of memory. */
#ifndef XT_ARRAY_H
#define XT_ARRAY_H

#include <exectime/status.h>

#include <stddef.h>

#define XT_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Makes room for `needed` items in the array whose pointer is at `items_pointer`. New room is
 * zeroed. On failure the array is as it was. */
exectime_status *xt_array_reserve(void *items_pointer, size_t *capacity, size_t needed,
                                  size_t item_size);

#define XT_RESERVE(items, capacity, needed)                                                        \
    xt_array_reserve(&(items), &(capacity), (needed), sizeof(__typeof__(*(items))))

#endif
