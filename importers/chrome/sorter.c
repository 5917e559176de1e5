#include "importers/chrome/sorter.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_BYTES (1024 * 1024)

typedef struct xt_sorter_piece {
    uint64_t offset; /* of its items that are still in the file */
    uint64_t end;
    char *room;
    const char *next; /* its items in hand */
    const char *last;
} piece;

static void sort_items(xt_sorter *sorter)
{
    if (sorter->count)
        qsort(sorter->items, sorter->count, sorter->item_size, sorter->compare);
}

static exectime_status *write_piece(xt_sorter *sorter)
{
    sort_items(sorter);
    size_t length = sorter->count * sorter->item_size;
    sorter->count = 0;
    return xt_scratch_append(&sorter->scratch, sorter->items, length);
}

exectime_status *xt_sorter_add(xt_sorter *sorter, const void *item)
{
    if (sorter->count == sorter->capacity)
        XT_TRY(2 * sorter->capacity * sorter->item_size > MEMORY_BYTES
                   ? write_piece(sorter)
                   : xt_array_reserve(&sorter->items, &sorter->capacity, sorter->count + 1,
                                      sorter->item_size));
    memcpy(sorter->items + sorter->count++ * sorter->item_size, item, sorter->item_size);
    return NULL;
}

static exectime_status *refill(const xt_sorter *sorter, piece *part)
{
    size_t length = sorter->share * sorter->item_size;
    if (part->end - part->offset < length)
        length = (size_t)(part->end - part->offset);
    part->next = part->room;
    part->last = part->room + length - sorter->item_size;
    part->offset += length;
    return xt_scratch_read(&sorter->scratch, part->offset - length, part->room, length);
}

static void sift_down(xt_sorter *sorter, size_t at)
{
    piece *heap = sorter->heap;
    for (size_t child; (child = 2 * at + 1) < sorter->piece_count; at = child) {
        child += child + 1 < sorter->piece_count &&
                 sorter->compare(heap[child + 1].next, heap[child].next) < 0;
        if (sorter->compare(heap[at].next, heap[child].next) <= 0)
            return;
        piece moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

exectime_status *xt_sorter_start(xt_sorter *sorter)
{
    sorter->given = 0;
    if (!sorter->scratch.size) {
        sort_items(sorter);
        return NULL;
    }
    XT_TRY(write_piece(sorter));
    const uint64_t size = sorter->scratch.size;
    const size_t piece_bytes = sorter->capacity * sorter->item_size;
    const size_t count = (size_t)((size + piece_bytes - 1) / piece_bytes);
    sorter->share = sorter->capacity / count + 1;
    const size_t share_bytes = sorter->share * sorter->item_size;
    free(sorter->items);
    free(sorter->heap);
    sorter->items = calloc(count, share_bytes);
    sorter->heap = calloc(count, sizeof(piece));
    if (!sorter->items || !sorter->heap)
        return xt_no_memory();
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)i * piece_bytes;
        sorter->heap[i] = (piece){.offset = offset,
                                  .end = i + 1 < count ? offset + piece_bytes : size,
                                  .room = sorter->items + i * share_bytes};
        XT_TRY(refill(sorter, &sorter->heap[i]));
    }
    sorter->piece_count = count;
    for (size_t i = count; i-- > 0;)
        sift_down(sorter, i);
    return NULL;
}

static exectime_status *drop_first(xt_sorter *sorter)
{
    piece *first = sorter->heap;
    if (first->next != first->last)
        first->next += sorter->item_size;
    else if (first->offset < first->end)
        XT_TRY(refill(sorter, first));
    else
        *first = sorter->heap[--sorter->piece_count];
    sift_down(sorter, 0);
    return NULL;
}

exectime_status *xt_sorter_next(xt_sorter *sorter, const void **item)
{
    if (!sorter->scratch.size) {
        bool more = sorter->given < sorter->count;
        *item = more ? sorter->items + sorter->given++ * sorter->item_size : NULL;
        return NULL;
    }
    if (sorter->given++ && sorter->piece_count)
        XT_TRY(drop_first(sorter));
    *item = sorter->piece_count ? sorter->heap->next : NULL;
    return NULL;
}

void xt_sorter_release(xt_sorter *sorter)
{
    free(sorter->items);
    free(sorter->heap);
    xt_scratch_release(&sorter->scratch);
    *sorter = (xt_sorter){.item_size = sorter->item_size, .compare = sorter->compare};
}
