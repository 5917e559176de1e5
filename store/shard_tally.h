/* The samples of one key or layer in a shard. A tally has a fixed size, and is quick to add to. */
#ifndef XT_SHARD_TALLY_H
#define XT_SHARD_TALLY_H

#include "store/stats.h"

#include <stdbool.h>

/* Cells are a hash table of a histogram's buckets, with linear probing. The low 12 bits are the
 * bucket's index plus one, and the others its count. Zero is empty. */
typedef uint32_t xt_cell;
#define XT_CELL_INDEX_BITS 12
#define XT_CELL_INDEX_MASK ((1U << XT_CELL_INDEX_BITS) - 1)
#define XT_CELL_ONE (1U << XT_CELL_INDEX_BITS)
#define XT_MAX_CELL_COUNT (UINT32_MAX >> XT_CELL_INDEX_BITS)

/* Room for four powers of two, so that outliers seldom fill a tally. The host's times vary more. */
#define XT_TIME_CELLS 256
#define XT_HOST_CELLS 512

typedef struct xt_tally {
    uint32_t count;
    uint32_t max_count; /* 0 while the tally is empty */
    int64_t total_ns;
    int64_t min_ns;
    int64_t max_ns;
    int64_t nested_ns;
    int64_t host_excess_ns; /* the host's time minus the total */
    uint64_t work;          /* these three are a layer's */
    uint64_t bytes;
    uint64_t missed_calls;
    const void *key;
    struct xt_tally *next_filled;
    bool entry_is_added; /* but there was no memory for its layer */
    uint32_t cells_used;
    uint32_t host_cells_used;
    xt_cell *host_cells; /* NULL until a key has a sample from a device */
    xt_cell cells[XT_TIME_CELLS];
    xt_dated_sample recent[]; /* a key's: a ring, by the count */
} xt_tally;

/* Whether the tally, which may be NULL, can take one more sample in this bucket as it is. */
static inline bool xt_tally_has_room(const xt_tally *tally, uint32_t bucket)
{
    return tally && !((tally->cells[bucket % XT_TIME_CELLS] ^ (bucket + 1)) & XT_CELL_INDEX_MASK) &&
           tally->count < tally->max_count;
}

static inline void xt_tally_add(xt_tally *tally, const xt_sample *sample, uint32_t bucket)
{
    tally->cells[bucket % XT_TIME_CELLS] += XT_CELL_ONE;
    tally->count++;
    tally->total_ns += sample->ns;
    tally->nested_ns += sample->ns - sample->self_ns;
    tally->host_excess_ns += sample->host_ns - sample->ns;
    if (__builtin_expect(sample->ns < tally->min_ns, false))
        tally->min_ns = sample->ns;
    if (__builtin_expect(sample->ns > tally->max_ns, false))
        tally->max_ns = sample->ns;
}

#endif
