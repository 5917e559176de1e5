/* A series' sizes in order, with the times of each. Adding to it and asking it take logarithmic
 * time, in any alternation: a size's times are worked out only when a query needs them. */
#ifndef XT_SIZE_INDEX_H
#define XT_SIZE_INDEX_H

#include "store/estimate/size_rule.h"
#include "store/table.h"

/* Narrows the search for a size to `window` sizes, by its logarithm. */
typedef struct xt_search_hints {
    size_t window; /* 0 if there are no hints */
    uint32_t first_bucket;
    unsigned shift;
    size_t *starts; /* by a size's histogram bucket, less the first and shifted */
} xt_search_hints;

/* All zero is empty. */
typedef struct xt_size_index {
    struct xt_size_leaf *leaves; /* each a run of sizes, and never empty */
    size_t leaf_count;
    size_t leaf_capacity;
    size_t size_count;
    xt_search_hints hints;
} xt_size_index;

/* These two fill an empty index. A copy is quicker to ask, needs neither the series nor its lock,
 * and cannot be added to. After any failure, an index is only fit to be released. */
exectime_status *xt_size_index_build(xt_size_index *index, const xt_series *series);
exectime_status *xt_size_index_copy(xt_size_index *copy, xt_size_index *from);

/* Follows an addition of `stats` to the entry. */
exectime_status *xt_size_index_add(xt_size_index *index, const xt_entry *entry,
                                   const xt_stats *stats);

/* Sets every field of the estimate. */
void xt_size_index_expect(xt_size_index *index, uint64_t size, exectime_estimate *estimate);

/* An entry of that size, or else of the next below or the smallest. There must be one. */
const xt_entry *xt_size_index_entry_near(const xt_size_index *index, uint64_t size);

void xt_size_index_release(xt_size_index *index);

#endif
