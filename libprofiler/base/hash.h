/* uthash, set up never to exit. Include this in place of <uthash.h>. */
#ifndef XT_HASH_H
#define XT_HASH_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After HASH_ADD*: false if there was no memory to add the item. */
#define XT_HASH_ADDED(item) ((item)->hh.tbl != NULL)

/* After HASH_ADD*: the item, or else NULL once it has been passed to free(). */
#define XT_HASH_KEEP(item) (XT_HASH_ADDED(item) ? (item) : (free(item), NULL))

/* Empties a table and passes each item to `free_item`. */
#define XT_HASH_FREE(head, free_item)                                                              \
    do {                                                                                           \
        __typeof__(head) xt_item = (head);                                                         \
        HASH_CLEAR(hh, head);                                                                      \
        while (xt_item) {                                                                          \
            __typeof__(head) xt_next = xt_item->hh.next;                                           \
            free_item(xt_item);                                                                    \
            xt_item = xt_next;                                                                     \
        }                                                                                          \
    } while (0)

#endif
