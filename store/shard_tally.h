/* The samples of one key or layer in a shard, in a fixed room that takes a few steps to add to. */
#ifndef XT_SHARD_TALLY_H
#define XT_SHARD_TALLY_H

#include "store/stats.h"

#include <stdbool.h>

/* Cells are a hash table of a histogram's buckets. Each has a count above, and one more than the
 * bucket's index in the low 12 bits. Zero is empty. */
typedef uint32_t xt_cell;
#define XT_CELL_INDEX_BITS 12
#define XT_CELL_INDEX_MASK ((1U << XT_CELL_INDEX_BITS) - 1)
#define XT_MAX_CELL_COUNT (UINT32_MAX >> XT_CELL_INDEX_BITS)

/* `size` is a power of two. Returns whether the cells must be emptied before the next time. */
static inline bool xt_cells_count(xt_cell *cells, uint32_t size, uint32_t *used, uint32_t index)
{
    for (uint32_t at = index;; at++) {
        xt_cell *cell = &cells[at % size];
        if (__builtin_expect((*cell & XT_CELL_INDEX_MASK) == index + 1, true)) {
            *cell += 1U << XT_CELL_INDEX_BITS;
            return false;
        }
        if (!*cell) {
            *cell = 1U << XT_CELL_INDEX_BITS | (index + 1);
            return ++*used >= size - size / 16;
        }
    }
}

/* Fills `room`. From the cell of the least index, they are nearly in order already. */
static inline xt_histogram xt_cells_sort(const xt_cell *cells, uint32_t size, uint32_t used,
                                         uint32_t least, xt_bucket *room)
{
    for (uint32_t length = 0, at = least; length < used; at++) {
        xt_cell cell = cells[at % size];
        if (!cell)
            continue;
        xt_bucket bucket = {(cell & XT_CELL_INDEX_MASK) - 1, cell >> XT_CELL_INDEX_BITS};
        uint32_t place = length++;
        for (; place && room[place - 1].index > bucket.index; place--)
            room[place] = room[place - 1];
        room[place] = bucket;
    }
    return (xt_histogram){room, used, 0};
}

/* Room for four powers of two, so that outliers seldom make a warm shard empty itself. The host's
 * times are spread more widely. */
#define XT_TIME_CELLS 256
#define XT_HOST_CELLS 512

/* A tally is emptied after a longer time, so its totals cannot overflow. */
#define XT_MAX_USUAL_NS (INT64_C(1) << 42)

typedef struct xt_tally {
    int64_t usual_ns; /* yet to be added to the total, the self time and the host's time */
    xt_stats totals;  /* without histograms */
    uint64_t work;    /* these two are a layer's */
    uint64_t bytes;
    const void *key;
    struct xt_tally *next_filled;
    bool entry_is_added; /* but there was no memory for its layer */
    uint32_t cells_used;
    uint32_t host_cells_used;
    xt_cell *host_cells; /* NULL until a key has a sample from a device */
    xt_cell cells[XT_TIME_CELLS];
    xt_dated_sample recent[]; /* a key's: a ring, by the count */
} xt_tally;

/* A usual sample is of the host's clock, with nothing nested in it, and in a bucket that the tally,
 * which may be NULL, has already. */
static inline bool xt_tally_takes_usual(const xt_tally *tally, uint32_t index)
{
    return __builtin_expect(
        tally && (tally->cells[index % XT_TIME_CELLS] & XT_CELL_INDEX_MASK) == index + 1 &&
            tally->totals.count < XT_MAX_CELL_COUNT - 1,
        true);
}

static inline void xt_tally_add_usual(xt_tally *tally, int64_t ns, uint32_t index)
{
    xt_stats *totals = &tally->totals;
    tally->cells[index % XT_TIME_CELLS] += 1U << XT_CELL_INDEX_BITS;
    totals->count++;
    tally->usual_ns += ns;
    if (__builtin_expect(ns < totals->min_ns, false))
        totals->min_ns = ns;
    if (__builtin_expect(ns > totals->max_ns, false))
        totals->max_ns = ns;
}

static inline void xt_tally_add_usual_to_key(xt_tally *tally, int64_t ns, uint32_t index,
                                             int64_t when_us)
{
    tally->recent[tally->totals.count % XT_RECENT_SAMPLES] = xt_date_sample(when_us, index);
    xt_tally_add_usual(tally, ns, index);
}

#endif
